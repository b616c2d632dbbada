"""What the board's address asks for: its filters, and a page of each of its tables."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from django.http import Http404

from orunbase.core import keyset, search
from orunbase.ui import cells
from state.records.board import Agent, heartbeat_of
from state.records.models import Record

PER_PAGE = 50
FILTERS = ("q", "organization", "repository", "status", "heartbeat")
TABLES = ("agents", "claims")
Row = TypeVar("Row")


class BoardQuery:
    def __init__(self, query: Mapping[str, Any]) -> None:
        self.chosen: dict[str, str] = {name: value for name in FILTERS if (value := query.get(name, "").strip())}
        self._cursors = {name: query.get(name, "") for name in TABLES}
        self._words = self.chosen.get("q", "").casefold().split()[: search.MAX_WORDS]

    def url(self, **changes: str) -> str:
        return cells.url_of(Record, "board", **{name: each for name, each in (self.chosen | changes).items() if each})

    def keeps(self, agent: Agent | None, repos: set[str], *texts: str) -> bool:
        """Whether the filters leave a row of this agent, which has these repositories and texts of its own."""
        has: dict[str, set[Any]] = {
            "repository": repos,
            "status": {agent and agent.status},
            "heartbeat": {heartbeat_of(agent)},
        }
        text = " ".join([*texts, *(agent.texts if agent else ())]).casefold() if self._words else ""
        is_chosen = all(self.chosen[name] in values for name, values in has.items() if name in self.chosen)
        return is_chosen and all(word in text for word in self._words)

    def page(self, table: str, rows: list[Row], order: Callable[[Row], list[str]]) -> tuple[list[Row], dict[str, Any]]:
        """The rows from the table's cursor on, and its section's note and buttons."""
        rows = sorted(rows, key=order)
        try:
            start = min(bisect_left(rows, keyset.decoded(self._cursors[table]), key=order), max(len(rows) - 1, 0))
        except ValueError:
            raise Http404 from None
        end = min(start + PER_PAGE, len(rows))
        beside = [("Previous", start - PER_PAGE)] * (start > 0) + [("Next", end)] * (end < len(rows))
        buttons = [
            cells.button(self.url(**self._cursors | {table: keyset.encoded(order(rows[at])) if at > 0 else ""}), label)
            for label, at in beside
        ]
        return rows[start:end], {
            "note": f"{start + 1:,} to {end:,} of {len(rows):,}." * bool(buttons),
            "buttons": buttons,
        }
