"""Lists that are paged by cursor and never count their rows, and the filters above them."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from django.contrib.admin import SimpleListFilter
from django.contrib.admin.views.main import ALL_VAR, ChangeList
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet
from django.http import Http404, HttpRequest

from orunbase.accounts.models import Project
from orunbase.core import keyset, search
from orunbase.ui.visitor import Visitor

AFTER, BEFORE = "after", "before"
SEARCHED_AT_ONCE = 2000  # rows, for each page of a list that grows with every run
SEARCHED_IN_A_PART = 20_000  # for each request of "Search all", whose script asks for one part after another


def is_set(column: str) -> ExpressionWrapper[Any]:
    """For an admin's `ordering`: the rows where this column is null come first."""
    return ExpressionWrapper(Q(**{f"{column}__isnull": False}), BooleanField())


def _with_named_order(rows: QuerySet[Any], ordering: Iterable[Any]) -> tuple[QuerySet[Any], list[str]]:
    """A cursor is read from a row's attributes, so each expression becomes one."""
    named = {each if isinstance(each, str) else f"sort_{number}": each for number, each in enumerate(ordering)}
    return rows.annotate(**{name: each for name, each in named.items() if not isinstance(each, str)}), list(named)


def first_matches(model_admin: Any, request: HttpRequest, text: str, size: int) -> keyset.Page[Any]:
    """The top of what a list's own search shows."""
    rows, order = _with_named_order(model_admin.get_queryset(request), model_admin.ordering)
    matches, _ = model_admin.get_search_results(request, rows, text)
    within, stop = (model_admin.is_long and keyset.stretch(rows, order, None, SEARCHED_AT_ONCE)) or (Q(), None)
    found, has_more = keyset.page(matches.filter(within), order, None, size)
    if stop and not has_more:
        found += keyset.page(model_admin.found_by_index(request, matches), order, stop, size + 1).rows
    return keyset.Page(found[:size], has_more or len(found) > size)


class PagedList(ChangeList):
    model_admin: Any
    searched_at_once = 0  # if this page's search stopped short of the list's end

    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        """Only the order that an index serves."""
        return list(self.model_admin.get_ordering(request))

    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        """Only the declared filters. Django would filter by any column, a token's digest included."""
        given = super().get_filters_params(params)
        return {name: value for name, value in given.items() if self.model_admin.lookup_allowed(name, value)}

    @property
    def has_controls(self) -> bool:
        return bool(self.search_fields) or any(getattr(each, "is_shown", True) for each in self.filter_specs)

    @property
    def clear_url(self) -> str:
        kept = (each.used_parameters for each in self.filter_specs if getattr(each, "is_subject", False))
        return f"?{urlencode([pair for parameters in kept for pair in parameters.items()])}"

    def get_results(self, request: HttpRequest) -> None:
        rows, order = _with_named_order(self.queryset, self.get_ordering(request, self.queryset))
        is_backwards = BEFORE in request.GET
        cursor = request.GET.get(BEFORE if is_backwards else AFTER, "")
        try:
            key = keyset.checked_key(rows, order, keyset.decoded(cursor)) if cursor else None
        except ValueError:
            raise Http404 from None
        size = SEARCHED_IN_A_PART if self.show_all else SEARCHED_AT_ONCE
        within, stop = (not is_backwards and self._stretch(request, order, key, size)) or (Q(), None)
        walk = keyset.reverse(order) if is_backwards else order
        found, has_more = keyset.page(rows.filter(within), walk, key, self.list_per_page)
        if stop and not has_more:
            self.searched_at_once = size
            self.further_url = self.get_query_string({AFTER: keyset.encoded(stop)})
            if not self.show_all:
                self.all_url = self.get_query_string({ALL_VAR: ""})
                older = self.model_admin.found_by_index(request, rows)
                found += keyset.page(older, order, stop, self.list_per_page).rows
        self.result_list = found[::-1] if is_backwards else found
        self.is_past_the_end = bool(cursor) and not found
        has_previous, has_next = (has_more, True) if is_backwards else (bool(cursor), has_more)

        def link(side: str, row: Any) -> str:
            return self.get_query_string({side: keyset.encoded(keyset.key_of(row, order))}, [AFTER, BEFORE])

        self.first_url = self.get_query_string(remove=[AFTER, BEFORE]) if has_previous or self.is_past_the_end else ""
        # The way back from "Search all" may lead over any number of parts.
        self.previous_url = link(BEFORE, self.result_list[0]) if found and has_previous and not self.show_all else ""
        self.next_url = link(AFTER, self.result_list[-1]) if found and has_next else ""

    def _stretch(
        self, request: HttpRequest, order: keyset.Order, key: keyset.Key | None, size: int
    ) -> tuple[Q, keyset.Key] | None:
        """No index finds text, so a search of a long list reads only so many of the rows that its menus leave."""
        rows, has_text = self.root_queryset, bool(self.query.strip())
        filters: list[Any] = self.filter_specs
        for each in filters:
            if each.reads_each_row:
                has_text |= bool(each.value())
            else:
                rows = each.queryset(request, rows)
        return keyset.stretch(rows, order, key, size) if has_text and self.model_admin.is_long else None


class Filter(SimpleListFilter):
    """A menu of `options`, or with none a text box, whose value the row's `column` must equal. A box ignores case."""

    column = ""
    is_shown = True
    is_subject = False  # the list is of this one thing, so Clear keeps it
    reads_each_row = False  # as a search does, and so it stops where one would
    options: Iterable[tuple[str, Any]] = ()

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, Any]]:
        return self.options

    def suggestions(self) -> Iterable[str]:
        """What a text box offers."""
        return ()

    def has_output(self) -> bool:
        return True

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        value = (self.value() or "").strip()
        return self.narrowed(queryset, value) if value else queryset

    def narrowed(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        column = self.column or str(self.parameter_name)
        return rows.filter(**{column: value}) if self.lookup_choices else rows.filter(search.equals(column, value))


def filter_by(name: str, options: Iterable[tuple[str, Any]] = (), *, column: str = "") -> type[Filter]:
    attributes = {"title": name, "parameter_name": name, "options": options, "column": column}
    return type(f"{name.title()}Filter", (Filter,), attributes)


class _TenantFilter(Filter):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.is_shown = len(self.lookup_choices) > 1

    def narrowed(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rows.filter(**{self.column or str(self.parameter_name): value})


class OrganizationFilter(_TenantFilter):
    title = parameter_name = "organization"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, Any]]:
        self.column = model_admin.organization_path
        return Visitor.of(request).organizations(model_admin.view_action).values_list("id", "slug")


class ProjectFilter(_TenantFilter):
    title = parameter_name = "project"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, Any]]:
        projects = Visitor.of(request).projects(model_admin.view_action)
        return [(pk, f"{org}/{slug}") for pk, org, slug in projects.values_list("id", "organization__slug", "slug")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        """A project that is hidden from the visitor matches what one that does not exist would."""
        is_known = (self.value() or "").strip() in ("", *dict(self.lookup_choices))
        return super().queryset(request, queryset) if is_known else queryset.none()


class ReachesProjectFilter(ProjectFilter):
    """Also keeps the organization's own rows, such as its secrets, which reach every project."""

    def narrowed(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        organization = Project.objects.filter(pk=value).values("organization")
        return rows.filter(Q(project=value) | Q(project=None, organization__in=organization))
