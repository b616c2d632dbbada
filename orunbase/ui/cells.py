"""Values as the console shows them. Whatever is not already safe markup is escaped."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from django.contrib.admin.utils import quote
from django.db.models import Model
from django.urls import reverse
from django.utils.html import conditional_escape, format_html, format_html_join
from django.utils.safestring import SafeString

from orunbase.accounts.models import Organization, Project
from orunbase.core import clock
from orunbase.core.units import rounded_size

NOTHING = SafeString('<span class="ob-subtle">—</span>')

_TONES = {
    "good": ("✓", ("succeeded", "memoized", "live", "active", "current", "added", "approved", "verified", "success")),
    "bad": ("✕", ("failed", "timed_out", "dead", "rejected", "removed", "unreadable")),
    "busy": ("▶", ("running", "claimed", "changed")),
    "wary": ("!", ("stale", "locked", "skipped", "unverified", "unguarded", "retrying")),
    "over": ("⊘", ("canceled", "revoked", "expired", "disabled", "deleted", "superseded", "archived", "blocked")),
}
_LOOKS = {word: (tone, sign) for tone, (sign, words) in _TONES.items() for word in words}
_LOOKS |= dict.fromkeys(("expiring", "unused", "overdue"), _LOOKS["stale"])
_LOOKS |= {
    "awaiting_approval": ("wary", "◔"),
    "protected": ("good", "◆"),
    "frozen": ("busy", "❄"),
    "ahead": ("busy", "↑"),
}
_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


def url_of(target: Model | type[Model], page: str = "", **query: Any) -> str:
    """A model's list or `add` page, or a row's own page or one of its others.

    A row that is made again when it changes has a `lasting_key`.
    """
    name = f"admin:{target._meta.app_label}_{target._meta.model_name}"
    if isinstance(target, Model):
        path = reverse(f"{name}_{page or 'change'}", args=[quote(getattr(target, "lasting_key", target.pk))])
    else:
        path = reverse(f"{name}_{page or 'changelist'}")
    return f"{path}?{urlencode(query)}" if query else path


def anchor(url: str, text: Any) -> SafeString:
    return format_html('<a href="{}">{}</a>', url, text)


def link(row: Model, text: Any = None) -> SafeString:
    return anchor(url_of(row), row if text is None else text)


def button(url: str, text: str, tone: str = "") -> SafeString:
    return format_html('<a class="ob-button {}" href="{}">{}</a>', tone, url, text)


def look(word: str) -> tuple[str, str]:
    """A status's colour and its sign, so that it is never told by colour alone."""
    return _LOOKS.get(word, ("idle", "○"))


def status(word: str, text: str = "") -> SafeString:
    markup = '<span class="ob-status {}"><span aria-hidden="true">{}</span> {}</span>'
    return format_html(markup, *look(word), text or word.replace("_", " "))


def code(text: Any) -> SafeString:
    return format_html("<code>{}</code>", text) if text else NOTHING


def prose(text: str) -> SafeString:
    """A sentence whose `commands` are set as code."""
    return SafeString(re.sub("`([^`<>]+)`", r"<code>\1</code>", conditional_escape(text)))


def short(digest: str, length: int = 12) -> SafeString:
    shown = digest.removeprefix("sha256:")[:length]
    return format_html('<code title="{}">{}</code>', digest, shown) if digest else NOTHING


def subtle(text: Any) -> SafeString:
    return format_html('<span class="ob-subtle">{}</span>', text)


def joined(values: Iterable[Any], separator: str = ", ") -> SafeString:
    return format_html_join(separator, "{}", ((value,) for value in values if value)) or NOTHING


def lines(values: Iterable[Any]) -> SafeString:
    return format_html_join("", "<div>{}</div>", ((value,) for value in values if value)) or NOTHING


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def folded(parts: Iterable[str], summary: str = "Show") -> SafeString:
    text = "\n".join(parts)
    return format_html("<details><summary>{}</summary><pre>{}</pre></details>", summary, text) if text else NOTHING


def size(byte_count: int) -> str:
    return rounded_size(byte_count).replace(" ", "\xa0")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(span: timedelta, units: int = 2) -> str:
    seconds = span.total_seconds()
    parts: list[tuple[int, str]] = []
    if seconds < 10 and units > 1:
        return f"{max(seconds, 0):.1f}\xa0s"
    for unit, length in _UNITS:
        count, seconds = divmod(seconds, length)
        if count or parts:
            parts.append((int(count), unit))
    return " ".join(f"{count}\xa0{unit}" for count, unit in parts[:units] if count) or "0\xa0s"


def elapsed(started: datetime | None, finished: datetime | None) -> timedelta | None:
    return (finished or clock.now()) - started if started else None


def when(moment: datetime) -> SafeString:
    age = clock.now() - moment
    text = f"in {duration(-age, 1)}" if age < -timedelta(seconds=1) else f"{duration(abs(age), 1)} ago"
    markup = '<time datetime="{}" title="{}">{}</time>'
    return format_html(markup, clock.rfc3339(moment), f"{moment:%Y-%m-%d %H:%M:%S} UTC", text)


def show(value: Any) -> SafeString:
    match value:
        case None | "":
            return NOTHING
        case bool():
            return SafeString("Yes" if value else "No")
        case int():
            return SafeString(f"{value:,}")
        case datetime():
            return when(value)
        case timedelta():
            return SafeString(duration(value))
        case Project():
            return link(value, value.full_name)
        case Organization():
            return link(value)
    return conditional_escape(value)
