from typing import Any

from django.contrib import admin
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from orunbase.accounts.access import Access
from orunbase.core.errors import ApiError
from orunbase.outbox import credentials, endpoints, formats, guard
from orunbase.outbox.admin import changing
from orunbase.outbox.admin.showing import MENU_ENTRY, endpoints_of
from orunbase.outbox.models import Delivery, Endpoint, Status, Subscription
from orunbase.outbox.subscriptions import MAX_SUBSCRIPTIONS
from orunbase.ui import cells, menu
from orunbase.ui.admins import PANEL_ROWS, TenantAdmin, table_of
from orunbase.ui.lists import OrganizationFilter, ProjectFilter
from orunbase.ui.sections import Facts, Section, notices

LISTED_DELIVERIES = 20
_GAVE_UP = f"as {endpoints.MAX_FAILURES} deliveries in a row failed"


def _origin(endpoint: Endpoint) -> Any:
    try:
        return cells.code(guard.origin_of(credentials.of(endpoint).url))
    except ApiError as refusal:
        return cells.lines([cells.status("unreadable"), refusal.message])


def _warning(endpoint: Endpoint) -> list[tuple[str, str]]:
    if endpoint.disabled_reason == endpoints.REPEATED_FAILURES:
        return [("bad", f"It was disabled, {_GAVE_UP}. Mend the receiver, enable this, and replay what failed.")]
    why = f": {endpoint.disabled_reason}" if endpoint.disabled_reason else "."
    return [("wary", f"It is disabled{why}")] * bool(endpoint.disabled_at)


@admin.register(Endpoint)
class EndpointAdmin(TenantAdmin[Endpoint]):
    tab = menu.Tab(MENU_ENTRY, 1)
    title, view_action = "Webhooks", endpoints.MANAGE
    empty_text = "No webhook yet. Add one to tell a chat or a program what happens here."
    list_display = ("webhook", "standing", "events_of", "events", "format")
    list_filter = (OrganizationFilter, ProjectFilter)
    search_fields, search_help_text = ("name", "=id"), "Name or id"
    ordering, prefetch = ("name", "id"), ("organization", "project__organization", "subscriptions")
    addition = changing.Add
    operations = {
        "test": changing.SendTest,
        "subscribe": changing.Subscribe,
        "settings": changing.Change,
        "rotate": changing.RotateSecret,
        "disable": changing.Disable,
        "enable": changing.Enable,
        "delete": changing.Delete,
    }

    def get_queryset(self, request: HttpRequest) -> QuerySet[Endpoint]:
        retried = Delivery.objects.filter(endpoint=OuterRef("pk"), status=Status.RETRYING, due_at__isnull=False)
        return endpoints_of(request).annotate(is_retrying=Exists(retried)).prefetch_related(*self.prefetch)

    def webhook(self, endpoint: Endpoint) -> Any:
        return cells.link(endpoint)

    @admin.display(description="State")
    def standing(self, endpoint: Any) -> Any:
        is_failing = (endpoint.failures or endpoint.is_retrying) and not endpoint.disabled_at
        return cells.status("retrying", "failing") if is_failing else cells.status(endpoint.status)

    def events_of(self, endpoint: Endpoint) -> Any:
        return endpoint.project or endpoint.organization

    def events(self, endpoint: Endpoint) -> Any:
        patterns = sorted({each.event_type for each in endpoint.subscriptions.all() if each.enabled})
        more = len(patterns) > PANEL_ROWS and cells.subtle("and more")
        return cells.lines([*map(cells.code, patterns[:PANEL_ROWS]), more])

    def format(self, endpoint: Endpoint) -> str:
        known = formats.known.get(endpoint.format)
        return known.label if known else endpoint.format

    def home_notices(self, request: HttpRequest) -> list[tuple[str, Any]]:
        given_up = endpoints_of(request).filter(disabled_reason=endpoints.REPEATED_FAILURES).order_by("name", "id")
        text = "The webhook {} was disabled, {}."
        return [("wary", format_html(text, cells.link(each), _GAVE_UP)) for each in given_up[:PANEL_ROWS]]

    def detail(self, request: HttpRequest, row: Endpoint, access: Access) -> list[Section]:
        facts = {"State": self.standing(row), "Sends to": _origin(row), "Format": self.format(row)}
        facts |= {"Events of": self.events_of(row), "Description": row.description, "Id": cells.code(row.id)}
        facts |= {"Secret made": row.secret_rotated_at or row.created_at}
        return [
            *notices(_warning(row)),
            Facts("", facts),
            table_of(request, Subscription, "Subscriptions", MAX_SUBSCRIPTIONS, "webhook", endpoint=row.pk),
            table_of(request, Delivery, "Latest deliveries", LISTED_DELIVERIES, "webhook", endpoint=row.pk),
        ]
