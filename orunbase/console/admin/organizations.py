from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, reverse

from orunbase.accounts import members, organizations
from orunbase.accounts.access import Access
from orunbase.accounts.models import Invitation, Membership, Organization, Project, Token, TokenKind
from orunbase.console.admin import quotas, retention
from orunbase.console.admin.slugs import preview, slug_field
from orunbase.console.admin.storage import usage_facts
from orunbase.core import errors
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin, table_of
from orunbase.ui.operations import Operation
from orunbase.ui.sections import Facts, Section
from orunbase.ui.visitor import Visitor
from orunbase.workspaces.admin.signing_in import ChangeSignInRules, rules_in_words
from state.runs.models import Run
from state.tfstate.models import State
from state.usage import totals

LISTED = 20
MANY = 2000


def _up_to_many(rows: QuerySet[Any]) -> int | str:
    count = rows.values("organization")[: MANY + 1].count()
    return f"More than {MANY:,}" if count > MANY else count


class CreateOrganization(Operation[Organization]):
    label = "Create an organization"

    name = forms.CharField()
    slug = slug_field()

    def explanation(self) -> str:
        return "The orun CLI calls it a workspace. You become its owner."

    def perform(self, name: str, slug: str) -> str:
        organizations.create_for(self.visitor.user, name=name, slug=slug)
        self.back_url = reverse("admin:index")  # where its checklist is
        return f"{name} is created. Its first steps are below."


class ChangeOrganization(Operation[Organization]):
    label, button, action = "Settings", "Save", "organization.update"

    name = forms.CharField()

    def prepare(self) -> None:
        self.start_from(name=self.target.name)

    def perform(self, name: str) -> str:
        if "name" in self.changed_data:
            organizations.rename(self.access, name)
        return "The settings are saved."


class HideChecklist(Operation[Organization]):
    label, action = "Hide the checklist", "organization.update"

    @classmethod
    def applies_to(cls, target: Organization) -> bool:
        return False  # its button is on the checklist

    def prepare(self) -> None:
        self.back_url = reverse("admin:index")

    def explanation(self) -> str:
        return f"It leaves Home for every admin of {self.target.name}. Links, Connect and Environments have its steps."

    def perform(self) -> str:
        organizations.hide_checklist(self.access)
        return "The checklist is hidden."


class Leave(Operation[Organization]):
    label, is_dangerous = "Leave", True

    @classmethod
    def is_allowed(cls, target: Organization, access: Access) -> bool:
        return target.memberships.filter(user=access.actor.id).exists()

    def explanation(self) -> str:
        return f"You stop being a member of {self.target.name} at once. Coming back takes a new invitation."

    def perform(self) -> str:
        members.remove(self.access, self.visitor.user)
        self.back_url = cells.url_of(Organization)
        return f"You have left {self.target.name}."


class DeleteOrganization(Operation[Organization]):
    label, action, is_dangerous = "Delete", "organization.delete", True

    slug = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))

    def prepare(self) -> None:
        self.fields["slug"].label = f"Type {self.target.slug} to confirm"
        self.initial.clear()  # or a link could fill it in

    def explanation(self) -> str:
        return "Everyone loses access at once, and all of this is then erased. Only a backup brings it back."

    def sections(self) -> Sequence[Section]:
        organization = self.target
        counts = {
            "Projects": organization.projects.count(),
            "Runs": _up_to_many(Run.with_retired.filter(organization=organization)),
            "Deployments": _up_to_many(organization.deployments.all()),
            "Terraform states": State.objects.filter(project__organization=organization).count(),
            "Secrets": organization.secrets.filter(revoked_at=None).count(),
            "Catalog entities": organization.entities.count(),
            "Records": organization.records.filter(deleted=False).count(),
            "API keys": Token.objects.filter(
                organization=organization, kind=TokenKind.API_KEY, revoked_at=None
            ).count(),
            "Memberships": organization.memberships.count(),
            "Objects, logs and state": usage_facts(totals.total(organization.projects.all(), lately=True))["Total"],
        }
        return [Facts("What goes, with its links and audit trail", counts)]

    def perform(self, slug: str) -> str:
        if slug.lower() != self.target.slug:
            raise errors.invalid("slug", f"That is not {self.target.slug}. Nothing was deleted.")
        organizations.delete(self.access)
        self.back_url = cells.url_of(Organization)
        return f"{self.target.slug} is deleted. Its data is being erased."


@admin.register(Organization)
class OrganizationAdmin(TenantAdmin[Organization]):
    tab = menu.Tab(menu.ORGANIZATIONS, 1)
    title, view_action, organization_path = "Organizations", "organization.read", "id"
    empty_text = "You are in no organization. Ask an owner for a link to join one."
    list_display = ("called", "name", "keeps_runs", "created")
    search_fields, search_help_text = ("slug", "name"), "Slug or name"
    ordering = ("slug",)
    addition = CreateOrganization
    operations = {
        "settings": ChangeOrganization,
        "sign_in": ChangeSignInRules,
        "retention": retention.ChangeRetention,
        "quotas": quotas.ChangeQuotas,
        "checklist": HideChecklist,
        "leave": Leave,
        "delete": DeleteOrganization,
    }

    def get_urls(self) -> list[URLPattern]:
        return [self.route("slug/", preview, "slug"), *super().get_urls()]

    def home_notices(self, request: HttpRequest) -> list[tuple[str, Any]]:
        return quotas.warnings_for_home(request)

    def access_to(self, request: HttpRequest, row: Organization) -> Access:
        return Visitor.of(request).access(row)

    def has_view_permission(self, request: HttpRequest, obj: Organization | None = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return organizations.may_create(Visitor.of(request).user)

    @admin.display(description="Slug")
    def called(self, organization: Organization) -> Any:
        return organization

    def keeps_runs(self, organization: Organization) -> str:
        return retention.in_words(organization.run_retention_days)

    def created(self, organization: Organization) -> Any:
        return organization.created_at

    def heading(self, row: Organization) -> str:
        return row.name

    def detail(self, request: HttpRequest, row: Organization, access: Access) -> list[Section]:
        facts = {"Slug": cells.code(row.slug), "Ref": cells.code(row.ref), "Your role": access.role}
        lists: dict[str, Any] = {"Projects": Project}
        if access.allows("organization.member.list"):
            lists |= {"Members": Membership} | ({"Invitations": Invitation} if row.invitations.exists() else {})
        return [
            Facts(
                "",
                facts | {"Sign-in rules": rules_in_words(row), "Created": row.created_at},
            ),
            retention.facts(row),
            *quotas.sections(row, access),
            *(
                table_of(request, model, title, LISTED, "organization", organization=row.pk)
                for title, model in lists.items()
            ),
        ]
