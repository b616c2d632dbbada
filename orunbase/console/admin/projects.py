from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from links.admin.repositories import ChangeCiSettings, ci_facts
from links.models import Link, TrustRule
from links.oidc import trust
from orunbase.accounts import project_roles, projects
from orunbase.accounts.access import Access
from orunbase.accounts.models import MAX_CLAIM_WAIT_SECONDS, Environment, Project, ProjectRole
from orunbase.console.admin.slugs import slug_field
from orunbase.outbox import endpoints
from orunbase.outbox.models import Endpoint
from orunbase.ui import archiving, cells, menu
from orunbase.ui.admins import TenantAdmin, table_of
from orunbase.ui.lists import OrganizationFilter, is_set
from orunbase.ui.operations import Operation
from orunbase.ui.places import Place, PlaceField
from orunbase.ui.sections import Facts, Section, Table, notices
from state.deployments.models import Component
from state.runs.models import Run

LISTED_RUNS = LISTED_RULES = LISTED_ENVIRONMENTS = LISTED_ROLES = LISTED_WEBHOOKS = 10


class CreateProject(Operation[Project]):
    label, action = "Create a project", "project.create"

    organization = PlaceField()
    name = forms.CharField()
    slug = slug_field()

    def prepare(self) -> None:
        self.offer_places("organization", depth=1)

    def perform(self, organization: Place, name: str, slug: str) -> str:
        self.go_on_to(projects.create(self.visitor.access(organization.organization), name=name, slug=slug))
        return f"{name} is ready."


class ChangeProject(Operation[Project]):
    label, button, action = "Settings", "Save", "project.update"

    name = forms.CharField()
    claim_wait_seconds = forms.IntegerField(
        label="Claim wait, in seconds",
        help_text=(
            "How long a runner's claim is held while the job's dependencies run, so that the job starts the moment "
            f"they end. 0 turns it off, and the most is {MAX_CLAIM_WAIT_SECONDS}. A proxy must wait that long."
        ),
    )
    restricted = forms.BooleanField(
        required=False,
        help_text=(
            "Only the organization's admins and owners, people who hold a role on it, its own CI and keys bound to it "
            "see it. Unbound keys of builders and viewers lose it too."
        ),
    )

    def prepare(self) -> None:
        project = self.target
        self.start_from(name=project.name, claim_wait_seconds=project.claim_wait_seconds, restricted=project.restricted)

    def perform(self, name: str, claim_wait_seconds: int, restricted: bool) -> str:
        if "restricted" in self.changed_data:
            projects.set_restricted(self.access, self.target, restricted)
        if "name" in self.changed_data:
            projects.rename(self.access, self.target, name)
        if "claim_wait_seconds" in self.changed_data:
            projects.set_claim_wait(self.access, self.target, claim_wait_seconds)
        return "The settings are saved."


class AddEnvironment(Operation[Project]):
    label, action = "Add an environment", "environment.create"

    name = forms.CharField()
    slug = slug_field(of_environment=True)

    def explanation(self) -> str:
        return "A run adds the environments of its plan. Add one here to give it secrets before that."

    def perform(self, name: str, slug: str) -> str:
        return f"{projects.create_environment(self.access, self.target, name=name, slug=slug)} is added."


@admin.register(Project)
class ProjectAdmin(TenantAdmin[Project]):
    tab = menu.Tab(menu.ORGANIZATIONS, 2)
    title, view_action = "Projects", "project.read"
    empty_text = "No project yet. Linking a repository makes one: use Links, or run `orun cloud link` in it."
    list_display = ("project", "name", "organization", "claim_wait", "created")
    list_filter = (OrganizationFilter, archiving.StatusFilter)
    search_fields, search_help_text = ("slug", "name", "organization__slug"), "Slug or name"
    ordering, prefetch = (is_set("archived_at"), "slug", "id"), ("organization",)
    addition = CreateProject
    operations = {
        "settings": ChangeProject,
        "ci": ChangeCiSettings,
        "environment": AddEnvironment,
        **archiving.OPERATIONS,
    }

    def search_hits(self, request: HttpRequest, text: str) -> list[Table]:
        return [self.listed_hits(request, text, "Projects", "claim_wait")]

    def project(self, project: Project) -> Any:
        marks = [project.restricted and cells.subtle("restricted"), archiving.mark(project)]
        return cells.joined([cells.link(project), *marks], " ")

    def claim_wait(self, project: Project) -> str:
        return f"{project.claim_wait_seconds} s" if project.claim_wait_seconds else "Off"

    def created(self, project: Project) -> Any:
        return project.created_at

    def heading(self, row: Project) -> str:
        return row.full_name

    def buttons(self, row: Project, access: Access) -> list[Any]:
        connect = cells.button(f"{reverse('admin:connect')}?project={row.pk}", "Connect")
        return [*[connect] * (not row.archived_at), *super().buttons(row, access)]

    def detail(self, request: HttpRequest, row: Project, access: Access) -> list[Section]:
        link = Link.objects.active().filter(project=row).first()
        facts = {"Name": row.name, "Organization": row.organization, "Repository": link and cells.link(link)}
        seen_by = "Admins, and those with a role on it" if row.restricted else "Every member"
        facts |= {"Seen by": seen_by, "Your role": access.role}
        sections: list[Section] = [
            *notices(archiving.notice(row)),
            Facts("", facts | {"Claim wait": self.claim_wait(row), "Created": row.created_at}),
            self._environments(request, row),
            table_of(request, Run, "Latest runs", LISTED_RUNS, "project", project=row.pk),
            ci_facts(row),
        ]
        if access.allows(trust.WRITE):
            sections.append(table_of(request, TrustRule, "Trust rules", LISTED_RULES, "project", project=row.pk))
        if access.allows(endpoints.MANAGE):
            sections.append(table_of(request, Endpoint, "Webhooks", LISTED_WEBHOOKS, "events_of", project=row.pk))
        if access.allows(project_roles.READ):
            sections.append(table_of(request, ProjectRole, "Project roles", LISTED_ROLES, "project", project=row.pk))
        return sections

    def _environments(self, request: HttpRequest, project: Project) -> Table:
        table = table_of(request, Environment, "Environments", LISTED_ENVIRONMENTS, "project", project=project.pk)
        table.buttons = [cells.button(cells.url_of(Component, project=project.pk), "What is live"), *table.buttons]
        return table
