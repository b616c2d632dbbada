"""The Environments page: what is live where, in one project."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.utils.functional import cached_property

from orunbase.accounts.models import Environment, Project
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin
from orunbase.ui.sections import Drawn, Table
from orunbase.ui.site import render
from orunbase.ui.visitor import Visitor
from state.deployments.models import Component, Deployment
from state.deployments.rules import slug_of
from state.environments import typed
from state.environments.admin import components, grid, showing
from state.runs import reporting


class Subject:
    """The project and the environments that a request is about."""

    def __init__(self, request: HttpRequest) -> None:
        self.projects = list(Visitor.of(request).projects(showing.READ))
        self.wanted = request.GET.get("environments", "")
        # A live page's version is its project, so that a deploy elsewhere does not turn it to another.
        chosen = request.GET.get("project") or request.headers.get("Console-Version") or self._last_deployed(request)
        self.project = next((each for each in self.projects if each.id == chosen), None)
        if chosen and not self.project:
            raise Http404

    @classmethod
    def of(cls, request: HttpRequest) -> "Subject":
        if "subject" not in vars(request):
            vars(request)["subject"] = cls(request)
        subject: Subject = vars(request)["subject"]
        return subject

    def _last_deployed(self, request: HttpRequest) -> str | None:
        deployments = showing.visible_deployments(request).order_by("-created_at", "-id")
        newest = max(self.projects, key=lambda project: project.created_at, default=None)
        return deployments.values_list("project_id", flat=True).first() or (newest.id if newest else None)

    @cached_property
    def columns(self) -> grid.Columns:
        wanted = [slug_of(name) for name in typed.words(self.wanted)]
        return grid.columns_of(self.project, wanted) if self.project else grid.Columns([], has_more=False)


@admin.register(Component)
class OverviewAdmin(TenantAdmin[Component]):
    tab = menu.Tab(showing.MENU_ENTRY, 1)
    title, view_action, has_detail = "Environments", showing.READ, False
    list_display = ("name",)
    search_fields, search_help_text = ("name",), "Component"
    ordering = ("name",)

    def tab_pages(self) -> dict[str, str]:
        return {"changelist": "What is live"}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        """One row for each name."""
        subject = Subject.of(request)
        slugs = [each.slug for each in subject.columns.environments]
        shown = Component.objects.filter(project=subject.project, environment__in=slugs)
        return shown.values_list("name", named=True).distinct()

    def search_hits(self, request: HttpRequest, text: str) -> list[Table]:
        return [components.hits(Visitor.of(request), text)]

    def changelist_view(self, request: HttpRequest, extra_context: None = None) -> HttpResponse:
        self.require_view(request)
        subject = Subject.of(request)
        if (project := subject.project) is None:
            empty = Drawn("", "environments/empty.html", {"projects": cells.url_of(Project)})
            return render(request, "console/page.html", title=self.title, sections=[empty])
        Visitor.of(request).project_id = project.id
        reporting.catch_up(project=project)
        request.GET = QueryDict(urlencode({**request.GET.dict(), "project": project.id}))  # for the pager's links
        listing = self.get_changelist_instance(request)
        return render(
            request,
            "environments/overview.html",
            title=f"Environments of {project.full_name}",
            subject=subject,
            listing=listing,
            grid=grid.Grid(project, subject.columns.environments, [row.name for row in listing.result_list]),
            all_url=cells.url_of(Environment, project=project.id),
            buttons=[cells.button(cells.url_of(Deployment, project=project.id), "History")],
            version=project.id,
        )
