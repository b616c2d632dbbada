"""The answer that the page opens on, and the figures that it rests on."""

from datetime import date
from typing import NamedTuple

from django.utils.text import get_text_list

from orunbase.ui import cells
from orunbase.ui.sections import Drawn
from state.insights.admin import wording
from state.insights.admin.wording import BETTER, WORSE, Compared
from state.insights.days import Figures
from state.insights.periods import Period

FEWEST_RUNS = 5  # in each period, for a verdict


class Headline(NamedTuple):
    label: str
    compared: Compared
    detail: str


def _slowest(ms: int | None, what: str) -> str:
    return f"No {what} to go by" if ms is None else f"Median. 95% within {wording.time(ms)}"


def _verdict(rate: Compared, duration: Compared, wait: Compared, runs: int, days: int) -> tuple[str, str, str]:
    """Its tone, the answer and the reason."""
    against = f"Against the {days} days before"
    if runs < FEWEST_RUNS:
        reason = (
            f"A verdict needs {FEWEST_RUNS} runs that passed or failed in these {days} days, and in the {days} before."
        )
        return "idle", "It is too early to tell.", reason
    phrases = (
        (rate, "runs pass more often", "runs fail more often"),
        (duration, "runs are faster", "runs are slower"),
        (wait, "jobs wait less", "jobs wait longer"),
    )
    gains = get_text_list([better for each, better, _ in phrases if each.trend == BETTER], "and")
    losses = get_text_list([worse for each, _, worse in phrases if each.trend == WORSE], "and")
    if gains and losses:
        return "wary", "CI is better in part.", f"{against}, {gains}, but {losses}."
    if gains:
        return "good", "CI is getting better.", f"{against}, {gains}."
    if losses:
        return "bad", "CI is getting worse.", f"{against}, {losses}."
    return "idle", "CI is steady.", f"{against}, runs pass about as often and take about as long."


def section(now: Figures, before: Figures, flakes: tuple[int, int], period: Period, start: date) -> Drawn:
    has_sums = start <= period.before.first and before.days  # a sum over fewer days would seem to have grown
    rate = Compared(wording.SUCCESS, now.success_rate, before.success_rate)
    duration = Compared(wording.TIME, now.duration(), before.duration())
    wait = Compared(wording.TIME, now.wait(), before.wait())
    flaked = Compared(wording.FAULTS, flakes[0], flakes[1] if has_sums else None)
    saved = Compared(wording.TIME_SAVED, now.total("saved"), before.total("saved") if has_sums else None)
    memoized = cells.counted(now.total("memoized"), "memoized job")
    headlines = [
        Headline("Success rate", rate, f"{now.total('passed'):,} of {cells.counted(now.decided, 'run')} passed"),
        Headline("Run duration", duration, _slowest(now.duration(95), "run")),
        Headline("Time in the queue", wait, _slowest(now.wait(95), "job")),
        Headline("Flakes", flaked, "A job failed and passed on one commit"),
        Headline("Time saved", saved, f"{memoized}, {wording.percent(now.share_saved or 0)} of job time"),
    ]
    tone, answer, reason = _verdict(rate, duration, wait, min(now.decided, before.decided), period.days)
    return Drawn("", "insights/headlines.html", {"tone": tone, "answer": answer, "reason": reason, "all": headlines})
