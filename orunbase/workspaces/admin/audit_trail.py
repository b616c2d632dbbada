import json
from operator import itemgetter
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.forms.utils import pretty_name
from django.http import HttpRequest
from django.urls import reverse

from orunbase.accounts import audit
from orunbase.accounts.models import AuditEntry
from orunbase.core import search
from orunbase.core.text import DIGEST
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin
from orunbase.ui.lists import Filter, OrganizationFilter, ProjectFilter
from orunbase.ui.visitor import Visitor
from orunbase.workspaces.trail import about_run, with_actors_handle

# Any other subject is shown by its own word.
_SUBJECT_LABELS = {
    "api_key": "API keys",
    "login": "CLI logins",
    "state": "Runs and storage",
    "tfstate": "Terraform",
    "user": "Accounts",
}


class SubjectFilter(Filter):
    title = parameter_name = "subject"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        visitor = Visitor.of(request)
        readable = visitor.organizations(model_admin.view_action).values_list("id", flat=True)
        subjects = audit.subjects(None if visitor.user.is_operator else list(readable))
        return sorted(((each, _SUBJECT_LABELS.get(each, pretty_name(each))) for each in subjects), key=itemgetter(1))

    def narrowed(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rows.filter(action__startswith=f"{value}.")


@admin.register(AuditEntry)
class AuditAdmin(TenantAdmin[AuditEntry]):
    tab = menu.Tab(menu.ACTIVITY, 3)
    title, view_action, has_detail, is_long = "Audit trail", "audit.read", False, True
    empty_text = "Nothing has been changed yet."
    list_display = ("when", "who", "did", "to", "where", "particulars")
    list_filter = (OrganizationFilter, ProjectFilter, SubjectFilter)
    search_fields = ("action", "target", "actor_name", "actor_handle", "=actor_id", "=request_id")
    search_help_text = "Action, target, run, person, email or key"
    ordering, prefetch = ("-id",), ("organization", "project__organization")

    def get_queryset(self, request: HttpRequest) -> QuerySet[AuditEntry]:
        """Only operators see what concerns accounts and the server itself."""
        if Visitor.of(request).user.is_operator:
            return with_actors_handle(AuditEntry.objects.prefetch_related(*self.prefetch))
        return with_actors_handle(super().get_queryset(request))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[AuditEntry], search_term: str
    ) -> tuple[QuerySet[AuditEntry], bool]:
        words = search.words_in(self.search_fields, search_term)
        return queryset.filter(words | about_run(search_term) if words else words), False

    def when(self, entry: AuditEntry) -> Any:
        return entry.created_at

    def who(self, entry: Any) -> Any:
        handle = f"API key {entry.actor_handle}…" if entry.actor_kind == "service_principal" else entry.actor_handle
        if entry.actor_kind == "workflow":
            handle = "CI workflow"
        return cells.lines([entry.actor_name, handle not in (None, entry.actor_name) and cells.subtle(handle)])

    def did(self, entry: AuditEntry) -> Any:
        if "decision_id" in entry.details:
            return cells.anchor(reverse("admin:policies_decision_change", args=[entry.pk]), cells.code(entry.action))
        return cells.code(entry.action)

    def to(self, entry: AuditEntry) -> Any:
        return cells.short(entry.target) if DIGEST.fullmatch(entry.target) else entry.target

    def where(self, entry: AuditEntry) -> Any:
        return entry.project or entry.organization

    @admin.display(description="Details")
    def particulars(self, entry: AuditEntry) -> Any:
        details = {**entry.details, "request": entry.request_id}
        given = {name: value for name, value in details.items() if value not in (None, "", [])}
        return cells.folded(f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in given.items())
