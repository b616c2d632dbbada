from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from orunbase.outbox import subscriptions
from orunbase.outbox.admin.showing import MENU_ENTRY, EndpointFilter, endpoints_of
from orunbase.outbox.endpoints import MANAGE
from orunbase.outbox.models import Subscription
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin
from orunbase.ui.lists import OrganizationFilter
from orunbase.ui.operations import Operation


class Unsubscribe(Operation[Subscription]):
    label, action, is_dangerous = "Remove", MANAGE, True

    def prepare(self) -> None:
        self.go_on_to(self.target.endpoint)

    def explanation(self) -> str:
        return f"{self.target.endpoint} no longer subscribes to `{self.target}`."

    def perform(self) -> str:
        subscriptions.delete(self.access, self.target)
        return f"The subscription to {self.target} is removed."


@admin.register(Subscription)
class SubscriptionAdmin(TenantAdmin[Subscription]):
    tab = menu.Tab(MENU_ENTRY, 2)
    title, view_action, organization_path = "Subscriptions", MANAGE, "endpoint__organization"
    empty_text, has_detail = "No subscription. A webhook gets only the events that it subscribes to.", False
    list_display = ("events", "events_of", "webhook", "standing")
    list_filter = (OrganizationFilter, EndpointFilter)
    search_fields, search_help_text = ("event_type",), "Event"
    ordering, prefetch = ("event_type", "id"), ("endpoint__organization", "project__organization")
    operations = {"delete": Unsubscribe}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Subscription]:
        """By its endpoint. Its own project only narrows the events, and gives that project's admins no say."""
        return Subscription.objects.filter(endpoint__in=endpoints_of(request)).prefetch_related(*self.prefetch)

    def events(self, subscription: Subscription) -> Any:
        return cells.code(subscription.event_type)

    def events_of(self, subscription: Subscription) -> Any:
        return subscription.project or subscription.endpoint.organization

    def webhook(self, subscription: Subscription) -> Any:
        return cells.link(subscription.endpoint)

    @admin.display(description="State")
    def standing(self, subscription: Subscription) -> Any:
        return cells.status("active" if subscription.enabled else "paused")
