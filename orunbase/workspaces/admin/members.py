from typing import Any
from urllib.parse import urlencode

from django import forms
from django.conf import settings
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from orunbase.accounts import invitations, inviters, members
from orunbase.accounts.access import Access
from orunbase.accounts.models import Invitation, Membership
from orunbase.accounts.policy import Role
from orunbase.ui import cells, menu
from orunbase.ui.admins import PANEL_ROWS, TenantAdmin
from orunbase.ui.lists import OrganizationFilter, filter_by, first_matches
from orunbase.ui.operations import Operation
from orunbase.ui.places import Place, PlaceField
from orunbase.ui.sections import Code, Table
from orunbase.workspaces.admin.roles import offer_owner_only_to_owners, role_field
from orunbase.workspaces.admin.signing_in import FACTOR_RELATIONS, factors_in_words


class Invite(Operation[Any]):
    label, action = "Add a person", invitations.ADD

    organization = PlaceField()
    email = forms.EmailField()
    role = role_field()

    def prepare(self) -> None:
        self.offer_places("organization", depth=1)
        offer_owner_only_to_owners(self)

    def explanation(self) -> str:
        how = "They get a link by mail, and you get one too." if settings.EMAIL_HOST else "You get a link to send them."
        return f"{how} With it they join, and choose a password if they have no account yet."

    def perform(self, organization: Place, email: str, role: str) -> list[Code]:
        had_one = organization.organization.invitations.filter(email=email.lower()).exists()
        code = invitations.create(self.visitor.access(organization.organization), email, role)
        self.go_on_to(organization.organization)
        url = f"{settings.PUBLIC_URL}{reverse('join')}?{urlencode({'code': code})}"
        note = f"It works once, for {invitations.LIFE.days} days, and is not shown again."
        note += " The link that was made for them earlier no longer works." * had_one
        title = f"If the mail to {email} does not arrive, send them this link"
        return [Code(title if settings.EMAIL_HOST else f"Send this link to {email}", url, note=note)]


class _OnMember(Operation[Membership]):
    @classmethod
    def is_allowed(cls, target: Membership, access: Access) -> bool:
        return super().is_allowed(target, access) and (target.role != Role.OWNER or access.allows(members.OWNER_WRITE))


class ChangeRole(_OnMember):
    label, action = "Change role", "organization.member.update"

    role = role_field()

    def prepare(self) -> None:
        self.start_from(role=self.target.role)
        offer_owner_only_to_owners(self)

    def explanation(self) -> str:
        text = f"{self.target.user.email} in {self.target.organization}. It holds from their next request."
        return text + " From then on it no longer follows their groups." * self.target.from_groups

    def perform(self, role: str) -> str:
        members.change_role(self.access, self.target.user, role)
        self.go_on_to(self.target.organization)
        return f"{self.target.user.email} now has the role {role}."


class Remove(_OnMember):
    label, action, is_dangerous = "Remove", "organization.member.remove", True

    def explanation(self) -> str:
        leaving = f"{self.target.user.email} leaves {self.target.organization} at once"
        text = f"{leaving}, and their project roles and unused invitations end. API keys that they made stay."
        return text + " Their groups bring them back at their next sign-in." * self.target.from_groups

    def perform(self) -> str:
        members.remove(self.access, self.target.user)
        if self.target.user == self.visitor.user:
            self.back_url = reverse("admin:index")
        return f"{self.target.user.email} is no longer a member."


class SignOut(_OnMember):
    label, action = "Sign out", "organization.member.sign_out"

    def explanation(self) -> str:
        return f"This ends every console session and CLI login of {self.target.user.email}. They can sign in again."

    def perform(self) -> str:
        members.sign_out(self.access, self.target.user)
        return f"{self.target.user.email} is signed out everywhere."


def _runs_of(membership: Membership) -> Any:
    query = {"organization": membership.organization_id, "person": membership.user_id}
    return cells.anchor(reverse("admin:runs_run_changelist", query=query), "Their runs")


@admin.register(Membership)
class MembershipAdmin(TenantAdmin[Membership]):
    tab = menu.Tab(menu.ORGANIZATIONS, 3)
    title, view_action, has_detail = "Members", "organization.member.list", False
    empty_text = "Nobody is a member yet."
    list_display = ("email", "name", "organization", "role", "second_factor", "joined")
    list_filter = (OrganizationFilter, filter_by("role", Role.choices))
    search_fields, search_help_text = ("user__email", "user__display_name"), "Email or name"
    ordering, prefetch = ("user__email", "id"), ("organization", *(f"user__{name}" for name in FACTOR_RELATIONS))
    addition, operations = Invite, {"role": ChangeRole, "sign_out": SignOut, "delete": Remove}

    def search_hits(self, request: HttpRequest, text: str) -> list[Table]:
        found, has_more = first_matches(self, request, text, PANEL_ROWS)
        rows = [
            [self.email(each), self.name(each), each.organization, self.role(each), _runs_of(each)] for each in found
        ]
        manage = cells.button(cells.url_of(Membership, q=text), "See all" if has_more else "Manage")
        return [Table("People", ["Email", "Name", "Organization", "Role", "Runs"], rows, buttons=[manage])]

    def email(self, membership: Membership) -> Any:
        user = membership.user
        return cells.joined([user.email, not user.is_active and cells.status("disabled")], " ")

    def name(self, membership: Membership) -> str:
        return membership.user.display_name

    def role(self, membership: Membership) -> Any:
        return cells.joined([membership.role, membership.from_groups and cells.subtle("from groups")], " ")

    def second_factor(self, membership: Membership) -> str:
        return factors_in_words(membership.user)

    def joined(self, membership: Membership) -> Any:
        return membership.created_at


class Withdraw(Operation[Invitation]):
    label, action, is_dangerous = "Withdraw", invitations.ADD, True

    def explanation(self) -> str:
        return f"The link that was made for {self.target.email} stops working."

    def perform(self) -> str:
        invitations.withdraw(self.access, self.target)
        return f"The link for {self.target.email} no longer works."


@admin.register(Invitation)
class InvitationAdmin(TenantAdmin[Invitation]):
    tab = menu.Tab(menu.ORGANIZATIONS, 4)
    title, view_action, has_detail = "Invitations", "organization.member.list", False
    empty_text = "No link is waiting to be used."
    list_display = ("email", "organization", "role", "invited_by", "expires")
    list_filter = (OrganizationFilter,)
    ordering, prefetch = ("-id",), ("organization",)
    addition, operations = Invite, {"delete": Withdraw}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Invitation]:
        return inviters.standing(super().get_queryset(request))

    def invited_by(self, invitation: Invitation) -> str:
        return invitation.inviter_name

    def expires(self, invitation: Invitation) -> Any:
        return invitation.expires_at
