from functools import reduce
from operator import or_
from typing import Any

import msgspec
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern

from orunbase.accounts.access import Access
from orunbase.core import search
from orunbase.core.columns import starts_with
from orunbase.ui import cells, menu
from orunbase.ui.admins import PANEL_ROWS, TenantAdmin
from orunbase.ui.lists import OrganizationFilter
from orunbase.ui.sections import Code, Facts, Section, Table
from orunbase.ui.site import render
from orunbase.ui.visitor import Visitor
from state.records.board import agents_named
from state.records.board_page import BoardPage, hits
from state.records.board_query import BoardQuery
from state.records.models import ByteCount, Record

ROOTS = ("claims", "heartbeats", "batches", "events", "archive")
# Indenting takes space by the square of the depth.
MAX_INDENTED_BRACKETS = 500


def _start_of_path(typed: str) -> str:
    """Empty unless the text begins at a top folder."""
    text = typed.strip().lstrip("/")
    return text if text.startswith(tuple(f"{root}/" for root in ROOTS)) else ""


def _folders(path: str, **filters: str) -> list[Any]:
    """A link to each folder that the path is in."""
    names = path.split("/")[:-1]
    return [
        cells.anchor(cells.url_of(Record, **filters, q=f"{'/'.join(names[: depth + 1])}/"), name)
        for depth, name in enumerate(names)
    ]


def _readable(data: str) -> str:
    if data.count("[") + data.count("{") > MAX_INDENTED_BRACKETS:
        return data
    try:
        return msgspec.json.format(data)
    except msgspec.DecodeError:  # a lone surrogate
        return data


@admin.register(Record)
class RecordAdmin(TenantAdmin[Record]):
    tab = menu.Tab(menu.Entry(50, "Agents", "smart_toy"))
    title, view_action = "Records", "state.record.read"
    empty_text = "No record yet. The Connect page has the lines that point `agent-coord` here."
    list_display = ("record", "organization", "version", "length", "updated_by", "updated")
    list_filter = (OrganizationFilter,)
    search_fields, search_help_text = ("path", "updated_by", "data"), "Path, writer or data"
    ordering, prefetch = ("organization_id", "path"), ("organization",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Record]:
        return super().get_queryset(request).filter(deleted=False).defer("data").annotate(byte_count=ByteCount("data"))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Record], search_term: str
    ) -> tuple[QuerySet[Record], bool]:
        if start := _start_of_path(search_term):
            # Case tells two folders apart, so it is ignored only where nothing starts as typed.
            if (below := queryset.filter(starts_with("path", start))).exists():
                return below, False
            return queryset.filter(
                starts_with("path", f"{start.partition('/')[0]}/"), search.holds("path", start)
            ), False
        for word in search_term.strip().lstrip("/").split()[: search.MAX_WORDS]:
            queryset = queryset.filter(reduce(or_, (search.holds(column, word) for column in self.search_fields)))
        return queryset, False

    def get_urls(self) -> list[URLPattern]:
        return [self.route("board/", self.board_view, "board"), *super().get_urls()]

    def tab_pages(self) -> dict[str, str]:
        return {"board": "Board"} | super().tab_pages()

    def search_hits(self, request: HttpRequest, text: str) -> list[Table]:
        return [hits(agents_named(self.get_queryset(request), text, PANEL_ROWS))]

    def note(self, request: HttpRequest) -> Any:
        filters = {"organization": chosen} if (chosen := request.GET.get("organization")) else {}
        if folders := _folders(_start_of_path(request.GET.get("q", ""))[:520], **filters):
            return cells.joined([cells.anchor(cells.url_of(Record, **filters), "All"), *folders], " / ")
        return cells.joined((_folders(f"{root}/", **filters)[0] for root in ROOTS), " · ")

    @admin.display(description="Path")
    def record(self, record: Record) -> Any:
        folders = _folders(record.path, organization=record.organization_id)
        return cells.joined([*folders, cells.link(record, record.path.rpartition("/")[2])], " / ")

    @admin.display(description="Size")
    def length(self, record: Any) -> str:
        return cells.size(record.byte_count)

    def updated(self, record: Record) -> Any:
        return record.updated_at

    def detail(self, request: HttpRequest, row: Record, access: Access) -> list[Section]:
        return [Facts("", self.columns_of(row)), Code("Data", _readable(row.data))]

    def board_view(self, request: HttpRequest) -> HttpResponse:
        self.require_view(request)
        query = BoardQuery(request.GET)
        board = BoardPage(query, self.get_queryset(request), Visitor.of(request).organizations(self.view_action))
        filters: dict[str, Any] = {"menus": board.menus(), "chosen": query.chosen}
        return render(request, "records/board.html", title="Board", sections=board.sections(), is_live=True, **filters)
