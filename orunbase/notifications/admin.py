from typing import Any

from django.conf import settings
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from orunbase.accounts.access import Access
from orunbase.accounts.models import Organization
from orunbase.notifications import mails, showing
from orunbase.notifications.models import Mail
from orunbase.outbox.models import Status
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin
from orunbase.ui.lists import OrganizationFilter, ProjectFilter, filter_by
from orunbase.ui.operations import Operation
from orunbase.ui.visitor import Visitor


class EventsProjectFilter(ProjectFilter):
    column = "event__project"


class Resend(Operation[Mail]):
    label, action = "Send again", mails.RESEND

    @classmethod
    def applies_to(cls, target: Mail) -> bool:
        return mails.may_be_resent(target)

    def explanation(self) -> str:
        return f"The mail about {self.target.event.action} goes to {self.target.address}, if they still have access."

    def perform(self) -> str:
        mails.resend(self.access, self.target)
        return "It is on its way again."


@admin.register(Mail)
class MailAdmin(TenantAdmin[Mail]):
    tab = menu.Tab(menu.ACTIVITY, 9)
    title, view_action, organization_path = "Mail", mails.READ, "event__organization"
    empty_text, has_detail, is_long = "No mail has been sent.", False, True
    list_display = ("when", "to", "standing", "about", "where")
    list_filter = (OrganizationFilter, EventsProjectFilter, filter_by("status", Status.choices))
    search_fields, search_help_text = ("address", "=id"), "Address"
    ordering, prefetch = ("-created_at", "-id"), ("event__organization", "event__project__organization")
    operations = {"resend": Resend}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Mail]:
        """Only operators see resets and tests, which belong to no organization."""
        if Visitor.of(request).user.is_operator:
            return Mail.objects.filter(event__organization__deleted_at=None).prefetch_related(*self.prefetch)
        return super().get_queryset(request)

    def access_to(self, request: HttpRequest, row: Mail) -> Access:
        if row.event.organization_id is None:
            return Access(Visitor.of(request).actor, Organization(), role="")
        return super().access_to(request, row)

    def note(self, request: HttpRequest) -> str:
        return "" if settings.EMAIL_HOST else showing.NO_SERVER

    def when(self, mail: Mail) -> Any:
        return mail.created_at

    def to(self, mail: Mail) -> str:
        return mail.address

    def about(self, mail: Mail) -> Any:
        return cells.code(mail.event.action)

    def where(self, mail: Mail) -> Any:
        return mail.event.project or mail.event.organization

    @admin.display(description="Status")
    def standing(self, mail: Mail) -> Any:
        return showing.standing(mail)
