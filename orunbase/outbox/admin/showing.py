"""What the three lists of webhooks share."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from orunbase.outbox.endpoints import MANAGE
from orunbase.outbox.models import Endpoint
from orunbase.ui import menu
from orunbase.ui.lists import Filter
from orunbase.ui.visitor import Visitor

MENU_ENTRY = menu.Entry(72, "Webhooks", "webhook")


def endpoints_of(request: HttpRequest) -> QuerySet[Endpoint]:
    return Visitor.of(request).narrow(Endpoint.objects.filter(deleted_at=None), MANAGE)


class EndpointFilter(Filter):
    title, parameter_name = "webhook", "endpoint"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(each.id, str(each)) for each in endpoints_of(request).only("name").order_by("name", "id")]

    def narrowed(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rows.filter(endpoint=value)
