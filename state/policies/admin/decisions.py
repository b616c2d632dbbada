"""Keys that jobs were served or refused, each explained by the rules of its time."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.fields.json import KT
from django.http import HttpRequest

from orunbase.accounts.access import Access
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin
from orunbase.ui.lists import OrganizationFilter, ProjectFilter, filter_by
from orunbase.ui.sections import Facts, Section, notices
from state.policies.admin import explaining
from state.policies.models import Decision
from state.policies.rulebooks import RBAC_ONLY, Rulebook

_OUTCOMES = [(Decision.SERVED, "served"), (Decision.REFUSED, "refused")]
_OTHER_REASONS = {
    "unknown-reference": "no rung has the key.",
    "version-unavailable": "the secret has no such version.",
    "protected-environment": "the environment is protected, and its gate had not admitted the job.",
    "lease_lost": "the caller did not hold the job's lease.",
    "validation_failed": "the job's references were not valid.",
    "internal_error": "the server could not read a policy or a value.",
}


@admin.register(Decision)
class DecisionAdmin(TenantAdmin[Decision]):
    tab = menu.Tab(menu.SECRETS, 2)
    title, view_action, is_long = "Decisions", "audit.read", True
    empty_text = "No job has asked for a secret yet."
    list_display = ("key", "outcome", "reason", "caller", "project", "environment", "when")
    list_filter = (OrganizationFilter, ProjectFilter, filter_by("outcome", _OUTCOMES, column="action"))
    search_fields = ("target", "actor_name", "=decision_id", "=request_id")
    search_help_text = "Key, caller, dec_… or req_…"
    ordering, prefetch = ("-id",), ("organization", "project__organization")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Decision]:
        entries = super().get_queryset(request).filter(action__in=Decision.ACTIONS)
        return entries.annotate(decision_id=KT("details__decision_id"))

    def key(self, decision: Decision) -> Any:
        return cells.link(decision, cells.code(decision.target))

    def outcome(self, decision: Decision) -> Any:
        is_served = decision.action == Decision.SERVED
        return cells.status("approved", "served") if is_served else cells.status("rejected", "refused")

    def reason(self, decision: Decision) -> Any:
        return cells.code(decision.details.get("reason") or decision.details.get("rule_id") or RBAC_ONLY)

    def caller(self, decision: Decision) -> Any:
        kind = decision.details.get("ref") or explaining.CALLERS.get(decision.actor_kind, "")
        return cells.lines([decision.actor_name, cells.subtle(kind)])

    def environment(self, decision: Decision) -> Any:
        return decision.details.get("environment")

    def when(self, decision: Decision) -> Any:
        return decision.created_at

    def heading(self, row: Decision) -> str:
        return f"{row.target} for {row.actor_name}"

    def detail(self, request: HttpRequest, row: Decision, access: Access) -> list[Section]:
        ids = {"Job": "job", "Run": "run", "Decision": "decision_id"}
        about = Facts("", self.columns_of(row) | {name: cells.code(row.details.get(ids[name])) for name in ids})
        if "facts" not in row.details:
            return [*notices([_without_policies(row)]), about]
        asked = row.details["facts"] | {"key": row.target}
        then, now = (
            Rulebook.after(row.details["policy_changes"]),
            Rulebook.current(access.organization.id, row.project_id),
        )
        summary, *reasons = explaining.explanation(then, asked, "It was {}.")
        since = []
        if list(now.changes) != list(then.changes):
            today = now.decide(asked)
            lead = f"The policies have changed since. Today it would be {'served' if today.allows else 'refused'}."
            since.append(("wary", cells.joined([lead, explaining.why(today)], " ")))
        return [summary, *notices(since), about, *reasons]


def _without_policies(decision: Decision) -> tuple[str, str]:
    if decision.action == Decision.SERVED:
        return "good", "It was served. No rule was in force, so roles alone decided."
    reason = decision.details.get("reason", "")
    return "bad", f"It was refused, though by no rule: {_OTHER_REASONS.get(reason, reason)}"
