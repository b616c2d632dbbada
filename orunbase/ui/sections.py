"""The blocks that a page is made of. Each names the template that draws it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils.html import escape, strip_tags
from django.utils.safestring import SafeString

from orunbase.ui import cells

LONGEST_WHOLE_WORD = 28


@dataclass
class Section:
    title: str
    note: Any = field(default="", kw_only=True)
    buttons: Sequence[Any] = field(default=(), kw_only=True)
    half: bool = field(default=False, kw_only=True)  # may stand beside another

    template = ""


@dataclass
class Facts(Section):
    pairs: dict[str, Any]

    template = "console/sections/facts.html"

    def shown(self) -> list[tuple[str, str]]:
        return [(label, cells.show(value)) for label, value in self.pairs.items()]


def _cell(label: str, value: Any) -> str:
    """Only a long word may break, so that it pushes no column out of sight. A phone shows the label."""
    markup = cells.show(value)
    is_long = any(len(word) > LONGEST_WHOLE_WORD for word in re.sub("<[^>]*>", " ", markup).split())
    kind = ' class="long"' if is_long else ' class="nothing"' if markup == cells.NOTHING else ""
    return f'<td data-label="{label}"{kind}>{markup}</td>'


@dataclass
class Table(Section):
    headings: Sequence[str]
    rows: Iterable[Sequence[Any]]
    empty: Any = "None."

    template = "console/sections/table.html"

    def shown(self) -> list[SafeString]:
        """Joined here, as a template's loop over every cell would take most of a page's time."""
        labels = [escape(strip_tags(str(heading))) for heading in self.headings]
        return [SafeString(f"<tr>{''.join(map(_cell, labels, row))}</tr>") for row in self.rows]

    def empty_text(self) -> SafeString:
        return cells.prose(self.empty)


@dataclass
class Code(Section):
    """Text to copy."""

    text: str

    template = "console/sections/code.html"

    def shown(self) -> SafeString:
        """A browser drops a line break that opens a <pre>, and reads a bare CR as one."""
        return SafeString("\n" * self.text.startswith("\n") + escape(self.text).replace("\r", "&#13;"))


@dataclass
class Drawn(Section):
    """One with a template of its own."""

    template: str = field()
    values: dict[str, Any]


def notices(texts: Sequence[tuple[str, Any]]) -> list[Drawn]:
    """Each text follows its tone. With none there is no section."""
    return [Drawn("", "console/sections/notices.html", {"notices": texts})] if texts else []
