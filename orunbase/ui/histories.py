"""Paging through a row's versions, which are numbered with no gap."""

from typing import Any

from django.db.models import Model
from django.http import HttpRequest

from orunbase.ui import cells
from orunbase.ui.site import number_in


def newest_shown(request: HttpRequest, row: Model, last: int, size: int, first: int = 1) -> tuple[int, list[Any]]:
    """The number at the top of this page, and the buttons that lead to the pages beside it."""
    top = min(number_in(request, "top") or last, last)
    beside = [("Newer", top + size)] * (top < last) + [("Older", top - size)] * (top - size >= first)
    return top, [cells.button(cells.url_of(row, top=start), label) for label, start in beside]
