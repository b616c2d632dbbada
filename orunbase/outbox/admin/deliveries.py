import json
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from orunbase.accounts.access import Access
from orunbase.outbox import deliveries, formats
from orunbase.outbox.admin.showing import MENU_ENTRY, EndpointFilter, endpoints_of
from orunbase.outbox.endpoints import MANAGE
from orunbase.outbox.models import Delivery, Status
from orunbase.outbox.outcomes import Outcome
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin
from orunbase.ui.lists import OrganizationFilter, filter_by
from orunbase.ui.operations import Operation
from orunbase.ui.sections import Code, Facts, Section


class Replay(Operation[Delivery]):
    label, action = "Replay", MANAGE

    @classmethod
    def applies_to(cls, target: Delivery) -> bool:
        return not target.endpoint.disabled_at

    def explanation(self) -> str:
        return f"Sends this event to {self.target.endpoint} again, as a new delivery."

    def perform(self) -> str:
        self.go_on_to(deliveries.replay(self.access, self.target))
        return "It is sent again. This page shows what becomes of it."


@admin.register(Delivery)
class DeliveryAdmin(TenantAdmin[Delivery]):
    tab = menu.Tab(MENU_ENTRY, 3)
    title, view_action, organization_path = "Deliveries", MANAGE, "endpoint__organization"
    empty_text, is_live = "Nothing has been sent yet.", True
    list_display = ("event", "standing", "webhook", "tries", "outcome", "made")
    list_filter = (OrganizationFilter, EndpointFilter, filter_by("status", Status.choices))
    ordering, prefetch = ("-created_at", "-id"), ("endpoint__organization",)
    operations = {"replay": Replay}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Delivery]:
        return Delivery.objects.filter(endpoint__in=endpoints_of(request)).prefetch_related(*self.prefetch)

    def event(self, delivery: Delivery) -> Any:
        return cells.link(delivery, cells.code(delivery.event_type))

    @admin.display(description="State")
    def standing(self, delivery: Delivery) -> Any:
        return cells.status(delivery.status)

    def webhook(self, delivery: Delivery) -> Any:
        return cells.link(delivery.endpoint)

    def outcome(self, delivery: Delivery) -> str:
        return Outcome(delivery.failure, delivery.http_status).in_words()

    def made(self, delivery: Delivery) -> Any:
        return delivery.created_at

    def heading(self, row: Delivery) -> str:
        return f"Delivery of {row.event_type}"

    def live_version(self, row: Delivery) -> str:
        return f"{row.status} {row.tries} {row.updated_at.timestamp()}"

    def detail(self, request: HttpRequest, row: Delivery, access: Access) -> list[Section]:
        facts = {"State": self.standing(row), "Outcome": self.outcome(row), "Webhook": self.webhook(row)}
        facts |= {"Tries": row.tries, "Next try": row.next_retry_at, "Made": row.created_at, "Ended": row.completed_at}
        facts |= {"Id": cells.code(row.id), "Event": cells.code(row.event.event_id)}
        body = json.dumps(formats.known[row.endpoint.format].render(row), indent=2, ensure_ascii=False)
        return [Facts("", facts), Code("Body", body, note="As it would be sent now, with indents added.")]
