"""A figure in words, and how it compares with the period before."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from django.utils.html import format_html
from django.utils.safestring import SafeString

from orunbase.ui import cells

NOTHING = "—"
BETTER, WORSE, STEADY = "better", "worse", "steady"
_TONES = {BETTER: "good", WORSE: "bad", STEADY: "idle"}


def time(ms: float | None) -> str:
    return NOTHING if ms is None else cells.duration(timedelta(milliseconds=ms))


def number(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.1f}".removesuffix(".0")


def percent(value: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if value is None:
        return NOTHING
    return f"{number(min(max(value, 0.1), 99.9) if 0 < value < 100 else value)}%"


class Scale(NamedTuple):
    words: Callable[[float | None], str]
    more_is_better: bool | None  # None if it may only follow the amount of work
    least_change: float  # that counts as one
    least_share: float = 0.1  # of the earlier figure, likewise


SUCCESS = Scale(percent, more_is_better=True, least_change=2, least_share=0)
FAILURE = SUCCESS._replace(more_is_better=False)
TIME = Scale(time, more_is_better=False, least_change=1000)
TIME_SAVED = TIME._replace(more_is_better=None)
FREQUENCY = Scale(number, more_is_better=None, least_change=0.05)  # under one deployment in 90 days
FAULTS = Scale(number, more_is_better=False, least_change=1)


class Compared(NamedTuple):
    scale: Scale
    now: float | None
    before: float | None

    @property
    def figure(self) -> str:
        return self.scale.words(self.now)

    @property
    def trend(self) -> str | None:
        if self.now is None or self.before is None:
            return None
        if abs(self.now - self.before) < max(self.scale.least_change, self.scale.least_share * self.before):
            return STEADY
        if self.scale.more_is_better is None:
            return "up" if self.now > self.before else "down"
        return BETTER if (self.now > self.before) == self.scale.more_is_better else WORSE

    @property
    def change(self) -> SafeString:
        """Empty with nothing to compare."""
        if self.now is None or self.before is None:
            return SafeString("")
        trend, before = self.trend or "", self.scale.words(self.before)
        sign = "" if trend == STEADY else "▲ " if self.now > self.before else "▼ "
        markup = '<span class="ob-trend {}"><span aria-hidden="true">{}</span>{}, was {}</span>'
        return format_html(markup, _TONES.get(trend, "busy"), sign, trend, before)

    def cell(self) -> SafeString:
        return cells.lines([self.figure, self.change])
