"""Finding a person's runs: those that they started, and the pipelines that their CI account set off."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from orunbase.accounts.access import Access
from orunbase.accounts.models import Membership
from orunbase.ui import cells
from orunbase.ui.lists import AFTER, BEFORE, Filter
from orunbase.ui.operations import Operation
from orunbase.ui.visitor import Visitor
from state.deployments import ci_accounts
from state.deployments.models import CiAccount
from state.deployments.starters import Pipeline
from state.runs.admin import lately
from state.runs.models import PERSON, Run

ME = "@me"
NO_ACCOUNT = "To see your pipelines too, have an admin open one of them and choose “Match to a member”."


def _memberships_of(request: HttpRequest, person: str) -> QuerySet[Membership]:
    """Another person's are known only to those who may list members."""
    visitor = Visitor.of(request)
    if person == ME:
        return Membership.objects.filter(user=visitor.actor.id)
    return visitor.narrow(Membership.objects.filter(user=person), "organization.member.list")


def accounts_of(request: HttpRequest, person: str = ME) -> QuerySet[CiAccount]:
    return CiAccount.objects.filter(membership__in=_memberships_of(request, person)).select_related("membership")


def tests_for(request: HttpRequest, person: str) -> list[Q]:
    """For `with_person`. An index serves each by itself. A CI account counts only in the organization that has it."""
    found = [Q(person=Visitor.of(request).actor.id if person == ME else person)]
    for account in accounts_of(request, person):
        # A login that has been renamed is still known by its provider's id.
        renamed = {run.ci_login for run in lately.runs(request) if run.pipeline and _is_of(account, run)}
        logins = sorted({*account.login.split(","), *filter(None, renamed)})
        found += (Q(organization=account.membership.organization_id, person=login) for login in logins)
    return found


def _is_of(account: CiAccount, run: Run) -> bool:
    return run.organization_id == account.membership.organization_id and ci_accounts.set_off(
        account, run.pipeline or {}
    )


def with_person(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.alias(person=PERSON)


def switch(request: HttpRequest) -> Any:
    """Between everyone's runs and the visitor's own, under the same filters."""
    is_mine = request.GET.get("person") == ME
    kept = {name: value for name, value in request.GET.items() if value and name not in ("person", AFTER, BEFORE)}
    choices = (("Everyone's", kept, not request.GET.get("person")), ("Mine", kept | {"person": ME}, is_mine))
    links = [
        format_html('<a href="?{}" aria-current="{}">{}</a>', urlencode(query), str(is_current).lower(), label)
        for label, query, is_current in choices
    ]
    hint = NO_ACCOUNT if is_mine and not accounts_of(request).exists() else ""
    return format_html('<nav class="ob-switch" aria-label="Whose runs">{}</nav> {}', cells.joined(links, ""), hint)


class SayWho(Operation[Run]):
    label, button, action = "Match to a member", "Save", ci_accounts.WRITE

    member = forms.ChoiceField()

    @classmethod
    def applies_to(cls, target: Run) -> bool:
        return False  # its link stands beside the login

    def prepare(self) -> None:
        members = self.target.organization.memberships.order_by("user__email").values_list("user__email", flat=True)
        self.fields["member"].choices = [("", "Choose…"), *((email, email) for email in members)]  # type: ignore[attr-defined]

    def explanation(self) -> str:
        if not self.target.ci_login:
            return "No CI account set this run off."
        return (
            f"Whose CI account is {self.target.proved('actor')}? They then find its runs under Mine, get mail when one "
            "fails, and count as the starter of its deployments, which they may not be allowed to approve."
        )

    def perform(self, member: str) -> str:
        if not (self.target.ci_login and self.target.pipeline):
            return self.explanation()
        ci_accounts.add(self.access, member, Pipeline(**self.target.pipeline))
        return f"{self.target.proved('actor')} is recorded as {member}."


def member_behind(run: Run, access: Access) -> Any:
    """The member whose CI account set it off, or for an admin, the way to record that."""
    if not run.ci_login:
        return None
    accounts = CiAccount.objects.filter(membership__organization=run.organization_id).select_related("membership__user")
    if access.allows("organization.member.list") and (
        names := [each.membership.user.name for each in accounts if _is_of(each, run)]
    ):
        return cells.subtle(", ".join(names))
    return SayWho.is_allowed(run, access) and cells.anchor(cells.url_of(run, "who"), SayWho.label)


class PersonFilter(Filter):
    title = parameter_name = "person"
    reads_each_row = True

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, Any]]:
        names = {
            run.ci_login or run.creator_id: run.proved("actor") or run.creator_name for run in lately.runs(request)
        }
        if (chosen := request.GET.get("person", ME).strip()) not in (ME, ""):
            member = _memberships_of(request, chosen).first()
            names.setdefault(chosen, member.user.name if member else chosen)
        return [(ME, "Mine"), *sorted(names.items(), key=lambda pair: pair[1].casefold())]

    def narrowed(self, rows: QuerySet[Run], value: str) -> QuerySet[Run]:
        return with_person(rows).filter(Q(*tests_for(self.request, value), _connector=Q.OR))
