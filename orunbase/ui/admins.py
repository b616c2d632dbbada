"""The base of every model's admin. It has no raw form: rows change only through operations."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar, Generic, TypeVar

from django.contrib import admin
from django.contrib.admin.utils import label_for_field, unquote
from django.db.models import Model, QuerySet
from django.forms.utils import pretty_name
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, path
from django.utils.text import capfirst
from unfold.admin import ModelAdmin

from orunbase.accounts import reach
from orunbase.accounts.access import Access, M
from orunbase.accounts.models import Organization
from orunbase.core import errors, search
from orunbase.ui import cells
from orunbase.ui.lists import PagedList, first_matches
from orunbase.ui.menu import Tab
from orunbase.ui.operations import Operation
from orunbase.ui.places import NOWHERE, named_in
from orunbase.ui.sections import Section, Table
from orunbase.ui.site import render
from orunbase.ui.visitor import Visitor

PANEL_ROWS = 6
Method = TypeVar("Method", bound=Callable[..., Any])


def row_page(method: Method) -> Method:
    """Serve `method(request, row, access)` at the row's URL, under the method's name."""
    method.is_row_page = True  # type: ignore[attr-defined]
    return method


def _at(row: Model, path: str) -> Any:
    return attrgetter(path.replace("__", "."))(row)


def _project_id_of(row: Model) -> str | None:
    path = reach.project_path(type(row))
    return _at(row, path) if path else None


class TenantAdmin(ModelAdmin, Generic[M]):
    """A column is the admin's method of that name, or else the row's attribute."""

    title: ClassVar[str]
    tab: ClassVar[Tab]
    view_action: ClassVar[str]
    organization_path: ClassVar[str] = "organization"
    empty_text: ClassVar[str]
    # Lists are paged by it, so it must be unique and never null.
    ordering: Sequence[Any]
    # Joins can make a database sort the whole table, so lists fetch related rows afterwards.
    prefetch: ClassVar[Sequence[Any]] = ()
    is_live: ClassVar[bool] = False
    is_long: ClassVar[bool] = False  # it grows with every run, so a search reads it a stretch at a time
    addition: ClassVar[type[Operation[Any]] | None] = None
    operations: ClassVar[dict[str, type[Operation[Any]]]] = {}
    has_detail: ClassVar[bool] = True  # or else the list has the operations' buttons

    actions = None
    list_per_page = 50
    list_select_related = ()  # or Django would join each relation that is a column, where `prefetch` is meant

    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        rows = self.model._default_manager.prefetch_related(*self.prefetch)
        return Visitor.of(request).narrow(rows, self.view_action, self.organization_path)

    def access_to(self, request: HttpRequest, row: M) -> Access:
        return Visitor.of(request).access(_at(row, self.organization_path), _project_id_of(row))

    def has_view_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return Visitor.of(request).may_anywhere(self.view_action)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.addition is not None and Visitor.of(request).may_anywhere(self.addition.action)

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup in (each.parameter_name for each in self.list_filter)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[M], search_term: str
    ) -> tuple[QuerySet[M], bool]:
        return queryset.filter(search.words_in(self.search_fields, search_term)), False

    def found_by_index(self, request: HttpRequest, matches: QuerySet[M]) -> QuerySet[M]:
        """Those of a long list's matches that are quick to find, and so are shown however far back they lie."""
        return matches.none()

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[PagedList]:
        return PagedList

    def tab_pages(self) -> dict[str, str]:
        """The label of each page that has a tab, by the page's name."""
        return {"changelist": self.title}

    def home_notices(self, request: HttpRequest) -> Sequence[tuple[str, Any]]:
        """What it warns of at the top of Home. Each text follows its tone."""
        return ()

    def home_panels(self, request: HttpRequest) -> Sequence[Section]:
        """What it shows on Home, where panels stand in the menu's order."""
        return ()

    def search_hits(self, request: HttpRequest, text: str) -> Sequence[Table]:
        """What it offers on the search page, for a text that has a word. A table with no rows is left out there."""
        return ()

    def listed_hits(self, request: HttpRequest, text: str, title: str, *without: str) -> Table:
        """For `search_hits`: the top of what its own list finds, and a button to the rest."""
        rows, has_more = first_matches(self, request, text, PANEL_ROWS)
        table = self.table(request, title, rows, "", without)
        table.buttons = [cells.button(cells.url_of(self.model, q=text), "See all")] * has_more
        return table

    def get_urls(self) -> list[URLPattern]:
        pages = {name: getattr(self, name) for name in dir(type(self)) if self._is_row_page(name)}
        pages |= {name: partial(self._operate, operation) for name, operation in self.operations.items()}
        pages |= {"change": self._detail_view} if self.has_detail else {}
        return [
            self.route("", self.changelist_view, "changelist"),
            *([self.route("add/", self.add_view, "add")] if self.addition else []),
            *(self.route(f"<object_id>/{name}/", partial(self._on_row, view), name) for name, view in pages.items()),
        ]

    def route(self, pattern: str, view: Callable[..., HttpResponseBase], name: str) -> URLPattern:
        guarded: Callable[..., HttpResponseBase] = self.admin_site.admin_view(view)
        return path(pattern, guarded, name=f"{self.opts.app_label}_{self.opts.model_name}_{name}")

    def _is_row_page(self, name: str) -> bool:
        return hasattr(getattr(type(self), name), "is_row_page")

    def _on_row(self, view: Callable[..., HttpResponseBase], request: HttpRequest, object_id: str) -> HttpResponseBase:
        row = self.get_object(request, unquote(object_id))
        if row is None:
            raise Http404
        Visitor.of(request).project_id = _project_id_of(row)
        return view(request, row, self.access_to(request, row))

    def require_view(self, request: HttpRequest) -> None:
        if not self.has_view_permission(request):
            raise errors.forbidden(f"None of your roles may see {self.title.lower()}. An owner can change that.")

    def changelist_view(self, request: HttpRequest, extra_context: None = None) -> HttpResponse:
        self.require_view(request)
        listing = self.get_changelist_instance(request)
        is_filtered = bool(listing.query or any(each.value() for each in listing.filter_specs))
        table = self.table(request, "", listing.result_list, "Nothing matches." if is_filtered else self.empty_text)
        if listing.searched_at_once:
            table.empty = "No match so far."
        elif listing.is_past_the_end and not listing.show_all:
            table.empty = "No more."
        buttons = self.add_button(request, request.GET, "primary")
        is_live = self.is_live and not listing.show_all  # an update would take it back to its first part
        context = {"listing": listing, "table": table, "is_filtered": is_filtered, "is_live": is_live}
        return render(
            request, "console/list.html", title=self.title, buttons=buttons, note=self.note(request), **context
        )

    def may_add(self, request: HttpRequest, query: Mapping[str, Any]) -> bool:
        """In the organization or project that the query names, or with none, anywhere."""
        if not (self.addition and self.has_add_permission(request)):
            return False
        place = self.addition.action and named_in(Visitor.of(request), query)
        return not place or Visitor.of(request).may(self.addition.action, place.organization, place.project)

    def add_button(self, request: HttpRequest, query: Mapping[str, Any], tone: str = "") -> list[Any]:
        if not (self.addition and self.may_add(request, query)):
            return []
        place = {name: query[name] for name in ("organization", "project") if query.get(name)}
        return [cells.button(cells.url_of(self.model, "add", **place), self.addition.label, tone)]

    def note(self, request: HttpRequest) -> Any:
        """What stands above the list."""
        return ""

    def table(
        self, request: HttpRequest, title: str, rows: Sequence[M], empty: str, without: Sequence[str] = ()
    ) -> Table:
        """These rows as the list shows them."""
        hidden = [*without, *(["organization"] if Visitor.of(request).has_one_organization else [])]
        columns = [name for name in self.list_display if name not in hidden]
        headings = [self._label(name) for name in columns]
        lines = [[self._cell(name, row) for name in columns] for row in rows]
        if not self.has_detail:
            buttons = [self.buttons(row, self.access_to(request, row)) for row in rows] if self.operations else []
            if any(buttons):
                headings.append("Actions")
                lines = [[*line, cells.joined(own, " ")] for line, own in zip(lines, buttons, strict=True)]
        return Table(title, headings, lines, empty)

    def columns_of(self, row: M) -> dict[str, Any]:
        return {self._label(name): self._cell(name, row) for name in self.list_display}

    def _label(self, column: str) -> str:
        """The admin's method comes before a field of the same name, which Django would prefer."""
        if method := getattr(self, column, None):
            return str(getattr(method, "short_description", pretty_name(column)))
        return capfirst(str(label_for_field(column, self.model)))

    def _cell(self, column: str, row: M) -> Any:
        return getattr(self, column, attrgetter(column))(row)

    def buttons(self, row: M, access: Access) -> list[Any]:
        return [
            cells.button(cells.url_of(row, name), operation.label_for(row), "danger" * operation.is_dangerous)
            for name, operation in self.operations.items()
            if operation.applies_to(row) and operation.is_allowed(row, access)
        ]

    def heading(self, row: M) -> str:
        return str(row)

    def crumbs(self, row: M | None = None) -> list[Any]:
        """The links to the list, and to the row if it has a page."""
        listing = cells.anchor(cells.url_of(self.model), self.title)
        return [listing, cells.link(row, self.heading(row))] if row and self.has_detail else [listing]

    def detail(self, request: HttpRequest, row: M, access: Access) -> Sequence[Section]:
        raise NotImplementedError

    def live_version(self, row: M) -> str | None:
        """A page that updates itself is drawn again only when this has changed."""
        return None

    def subpage(self, request: HttpRequest, row: M, title: str, *sections: Section, **context: Any) -> HttpResponse:
        return render(request, "console/page.html", title=title, crumbs=self.crumbs(row), sections=sections, **context)

    def _detail_view(self, request: HttpRequest, row: M, access: Access) -> HttpResponse:
        version = self.live_version(row)
        if version and version == request.headers.get("Console-Version"):
            return HttpResponse(status=204)
        page: dict[str, Any] = {
            "title": self.heading(row),
            "crumbs": self.crumbs(row)[:-1],
            "buttons": self.buttons(row, access),
        }
        return render(request, "console/page.html", sections=self.detail(request, row, access), version=version, **page)

    def require_addition(self, request: HttpRequest) -> type[Operation[Any]]:
        if named_in(Visitor.of(request), request.GET) is NOWHERE:
            raise Http404
        if not (self.addition and self.may_add(request, request.GET)):
            raise errors.forbidden("Your role may not do that here. An owner can change that.")
        return self.addition

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: None = None) -> HttpResponse:
        return self.require_addition(request)(request, cells.url_of(self.model)).respond(crumbs=self.crumbs())

    def _operate(self, operation: type[Operation[M]], request: HttpRequest, row: M, access: Access) -> HttpResponse:
        if not operation.is_allowed(row, access):
            raise errors.forbidden(f"Your role here, {access.role}, may not do that. An owner can change that.")
        back_url = cells.url_of(row if self.has_detail else self.model)
        return operation(request, back_url, target=row, access=access).respond(crumbs=self.crumbs(row))


class PersonalAdmin(TenantAdmin[M]):
    """No role counts here: `get_queryset` alone decides."""

    has_detail = False

    def access_to(self, request: HttpRequest, row: M) -> Access:
        return Access(Visitor.of(request).actor, Organization(), role="")


def table_of(request: HttpRequest, model: type[Model], title: str, limit: int, *without: str, **filters: Any) -> Table:
    """The top of a model's list under these of its filters, for another page. Buttons lead to the rest."""
    model_admin: Any = admin.site.get_model_admin(model)
    rows = model_admin.get_queryset(request).order_by(*model_admin.ordering)
    for each in model_admin.list_filter:
        if value := filters.get(each.parameter_name):
            rows = each(request, {}, model, model_admin).narrowed(rows, value)
    top = list(rows[: limit + 1])
    table: Table = model_admin.table(request, title, top[:limit], model_admin.empty_text, without)
    see_all = [cells.button(cells.url_of(model, **filters), "See all")] * (len(top) > limit)
    table.buttons = see_all + model_admin.add_button(request, filters)
    return table
