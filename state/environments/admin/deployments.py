"""The list of deployments, and what Home shows of them."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Prefetch, Q, QuerySet, prefetch_related_objects
from django.http import HttpRequest, HttpResponse

from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import search
from orunbase.ui import cells, menu
from orunbase.ui.admins import PANEL_ROWS, TenantAdmin
from orunbase.ui.lists import Filter, OrganizationFilter, ProjectFilter, filter_by
from orunbase.ui.sections import Drawn, Section
from orunbase.ui.visitor import Visitor
from state.deployments.models import UNDER_WAY, Component, Deployment, Part, Status
from state.deployments.rules import slug_of
from state.environments import finding
from state.environments.admin import deciding, showing
from state.environments.admin.approval_page import ApprovalPage
from state.runs import reporting
from state.runs.admin.finding import MAX_NAMED, keys_named


class EnvironmentFilter(Filter):
    title = parameter_name = "environment"

    def narrowed(self, rows: QuerySet[Deployment], value: str) -> QuerySet[Deployment]:
        # Its index starts with the project. Without this test, a name that none has would read every deployment.
        anywhere = Deployment.objects.filter(project__in=Project.objects.all(), environment=slug_of(value))
        return rows.filter(environment=slug_of(value)) if anywhere.exists() else rows.none()


class ComponentFilter(Filter):
    title = parameter_name = "component"
    reads_each_row = True

    def narrowed(self, rows: QuerySet[Deployment], value: str) -> QuerySet[Deployment]:
        parts = Part.objects.filter(search.equals("component", value), deployment=OuterRef("pk"))
        return rows.filter(search.has_any(parts))


@admin.register(Deployment)
class DeploymentAdmin(TenantAdmin[Deployment]):
    tab = menu.Tab(showing.MENU_ENTRY, 2)
    title, view_action, is_live, is_long = "Deployments", showing.READ, True, True
    empty_text = "No deployment yet. A run has one for each environment of its jobs."
    list_display = ("deployment", "standing", "to", "project", "components", "started_by", "created", "took")
    list_filter = (
        OrganizationFilter,
        ProjectFilter,
        filter_by("status", (dict(Status.choices) | {Status.FAILED: "Failed or blocked"}).items()),
        EnvironmentFilter,
        ComponentFilter,
    )
    search_fields, search_help_text = ("git_commit",), "Commit, branch, run id or --exec-id"
    ordering = ("-created_at", "-id")
    list_select_related = ()  # or Django would join the project, and SQLite then sorts every row
    prefetch = (
        "organization",
        "project__organization",
        Prefetch("parts", Part.objects.order_by("component")[: showing.NAMED + 1], to_attr="first_parts"),
    )
    operations = {"approve": deciding.Approve, "reject": deciding.Reject}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Deployment]:
        return showing.visible_deployments(request).prefetch_related(*self.prefetch)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Deployment], search_term: str
    ) -> tuple[QuerySet[Deployment], bool]:
        if not (term := search_term.strip()):
            return queryset, False
        if (named := finding.deployments_named(queryset, term)).exists():
            return named, False
        by_commit = Q(git_commit__istartswith=term.rstrip(".…") or term)
        return queryset.filter(by_commit | search.holds("git_ref", term)), False

    def found_by_index(self, request: HttpRequest, matches: QuerySet[Deployment]) -> QuerySet[Deployment]:
        keys: list[str] = []
        if term := request.GET.get("q", "").strip():
            runs = keys_named(Visitor.of(request).organizations(showing.READ), term)
            named = finding.deployments_named(Deployment.objects.all(), term)
            keys += (named | Deployment.objects.filter(run_key__in=runs)).values_list("pk", flat=True)
        if component := request.GET.get("component", "").strip():
            parts = Part.objects.filter(component=component).order_by("-id")
            keys += parts.values_list("deployment", flat=True)[:MAX_NAMED]
        return matches.filter(pk__in=keys)

    def changelist_view(self, request: HttpRequest, extra_context: None = None) -> HttpResponse:
        reporting.catch_up(organization__in=Visitor.of(request).organizations(showing.READ))
        return super().changelist_view(request)

    def home_panels(self, request: HttpRequest) -> list[Section]:
        if not (waiting := deciding.waiting_for(request)):
            return []
        prefetch_related_objects(waiting, *self.prefetch)
        cards = [
            {
                "url": cells.url_of(each),
                "deployment": each,
                "revision": showing.revision(each, is_link=False),
                "components": self.components(each),
                "origin": showing.origin(each),
            }
            for each in waiting[:PANEL_ROWS]
        ]
        more = [cells.button(cells.url_of(Deployment, status=Status.AWAITING_APPROVAL), "See all")]
        buttons = more * (len(waiting) > PANEL_ROWS)
        return [Drawn("Waiting for your approval", "environments/waiting.html", {"cards": cards}, buttons=buttons)]

    def deployment(self, deployment: Deployment) -> Any:
        return showing.revision(deployment)

    @admin.display(description="Status")
    def standing(self, deployment: Deployment) -> Any:
        why = deployment.is_blocked and cells.subtle("an earlier job failed")
        return cells.lines([cells.status(deployment.word), why])

    @admin.display(description="Environment")
    def to(self, deployment: Deployment) -> str:
        return deployment.environment

    def components(self, deployment: Any) -> str:
        return showing.named([part.component for part in deployment.first_parts])

    def started_by(self, deployment: Deployment) -> Any:
        return showing.starter(deployment)

    def created(self, deployment: Deployment) -> Any:
        return deployment.created_at

    def took(self, deployment: Deployment) -> timedelta | None:
        return showing.took(deployment)

    def heading(self, row: Deployment) -> str:
        return f"{row.git_commit[:7] or 'Deployment'} to {row.environment}"

    def crumbs(self, row: Deployment | None = None) -> list[Any]:
        if row is None:
            return super().crumbs()
        overview = cells.anchor(cells.url_of(Component, project=row.project_id), row.project.full_name)
        listing = cells.anchor(cells.url_of(Deployment, project=row.project_id), self.title)
        return [overview, listing, cells.link(row, self.heading(row))]

    def buttons(self, row: Deployment, access: Access) -> list[Any]:
        return []  # they stand beside the status, where a phone keeps them in reach

    def live_version(self, row: Deployment) -> str:
        reporting.catch_up_with(row)  # this is the page's first look at the row
        return f"{row.status}-{showing.every(2 if row.status in UNDER_WAY else 30)}"

    def detail(self, request: HttpRequest, row: Deployment, access: Access) -> list[Section]:
        reporting.catch_up(project=row.project)  # for what is live now
        return ApprovalPage(row, access).sections()
