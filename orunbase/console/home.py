"""The first page, and the one that says how to connect each client."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import path

from orunbase.accounts.models import Organization, Project, Token
from orunbase.console import search_page
from orunbase.ui import cells, menu
from orunbase.ui.admins import PANEL_ROWS, table_of
from orunbase.ui.sections import Code, Drawn, Section, Table, notices
from orunbase.ui.site import ConsoleSite, render
from orunbase.ui.visitor import Visitor
from orunbase.workspaces import connecting
from state.runs.models import Run

READ = "state.run.read"


def _connecting(request: HttpRequest, visitor: Visitor) -> list[Section]:
    projects = visitor.projects(READ)
    worked_in = visitor.narrow(Run.objects.order_by("-created_at", "-id"), READ).values_list("project_id", flat=True)
    asked, active = request.GET.get("project"), projects.filter(archived_at=None)
    project = (projects.filter(pk=asked) if asked else active.filter(pk=worked_in.first() or "")).first()
    project = project or active.order_by("created_at").last()
    if project is None:
        model = Project if visitor.organizations(READ).exists() else Organization
        return [
            table_of(request, model, f"First, {'a project' if model is Project else 'an organization'}", PANEL_ROWS)
        ]
    may_mint = visitor.may("organization.api_key.create", project.organization, project)
    mint = [cells.button(cells.url_of(Token, "add", project=project.pk), "Create an API key")] * may_mint
    orun = f"{connecting.orun(project.organization, project)}\norun run --remote-state"
    notes = {
        "orun": "In a repository with an intent.yaml. On a runner, set ORUN_TOKEN to an API key and skip the login.",
        "terraform": 'With backend "http" {} in the configuration. The address ends in COMPONENT/ENVIRONMENT.',
        "records": "The key needs record scopes. The preset for agents gives them.",
    }
    choices = [each for each in projects if each == project or not each.archived_at]
    picker = [Drawn("", "console/project_picker.html", {"projects": choices, "chosen": project})] * (len(choices) > 1)
    return [
        *picker,
        Code(f"Connect orun to {project.full_name}", orun, note=notes["orun"]),
        Code("Connect Terraform", connecting.terraform(project, "YOUR_API_KEY"), note=notes["terraform"], buttons=mint),
        Code("Connect agent-coord", connecting.agent_coord("YOUR_API_KEY"), note=notes["records"], buttons=mint),
        Code("Or watch a demo", "orunbase demo", note="On the server's machine. It runs a small plan, with no orun."),
    ]


class HomeSite(ConsoleSite):
    def get_urls(self) -> list[Any]:
        pages = {"connect": self.connect, "search": search_page.respond}
        own = [path(f"{name}/", self.admin_view(view), name=name) for name, view in pages.items()]
        return [*own, *super().get_urls()]

    def index(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        visitor = Visitor.of(request)
        admins = menu.visible_admins(request)
        warnings = notices([notice for each in admins for notice in each.home_notices(request)])
        sections = [panel for each in admins for panel in each.home_panels(request)]
        if not visitor.narrow(Run.objects.all(), READ).exists():
            # A team may keep only Terraform state here, so a panel that lists something stays.
            listing = [panel for panel in sections if isinstance(panel, Table) and panel.rows]
            sections = [*listing, *_connecting(request, visitor)]
        return render(request, "console/page.html", title="Home", sections=[*warnings, *sections], is_live=True)

    def connect(self, request: HttpRequest) -> HttpResponse:
        return render(request, "console/page.html", title="Connect", sections=_connecting(request, Visitor.of(request)))
