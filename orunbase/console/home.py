"""The first page, and the one that says how to connect each client."""

from datetime import timedelta
from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.urls import path

from orunbase.accounts import connecting
from orunbase.accounts.models import Organization, Project, Token
from orunbase.accounts.pages import cells
from orunbase.accounts.pages.admins import table_of
from orunbase.accounts.pages.sections import Code, Drawn, Facts, Section
from orunbase.accounts.pages.site import ConsoleSite, render
from orunbase.accounts.pages.visitor import Visitor
from orunbase.core import clock
from state import usage
from state.gc.models import Storage
from state.runs.models import Run, RunStatus
from state.tfstate.models import State

READ = "state.run.read"
LISTED, CHART_DAYS = 6, 14
_SERIES = (
    ("Succeeded", "good", [RunStatus.SUCCEEDED]),
    ("Failed", "bad", [RunStatus.FAILED]),
    ("Canceled", "over", [RunStatus.CANCELED]),
    ("Unfinished", "busy", [RunStatus.PENDING, RunStatus.RUNNING]),
)


def _chart(visitor: Visitor) -> Drawn:
    today = clock.now().replace(hour=0, minute=0, second=0, microsecond=0)
    days = [today - timedelta(days=back) for back in reversed(range(CHART_DAYS))]
    # Naming every status, and asking nothing else of a row, lets each day be counted from one index.
    runs = visitor.narrow(Run.with_retired.filter(status__in=RunStatus.values), READ).values_list("status")
    counts = [
        dict(runs.filter(created_at__gte=day, created_at__lt=day + timedelta(1)).annotate(runs=Count("*")))
        for day in days
    ]
    series: list[dict[str, Any]] = [
        {"label": label, "tone": tone, "counts": [sum(day.get(status, 0) for status in statuses) for day in counts]}
        for label, tone, statuses in _SERIES
    ]
    totals = ", ".join(f"{sum(each['counts']):,} {each['label'].lower()}" for each in series)
    chart = {"labels": [f"{day.day} {day:%b}" for day in days], "series": series}
    return Drawn("Runs per day", "console/chart.html", {"chart": chart}, note=f"The last {CHART_DAYS} days: {totals}.")


def _overview(request: HttpRequest, visitor: Visitor) -> list[Section]:
    brief = ("standing", "environment", "revision", "started_by", "took")
    running = table_of(request, Run, "Running", LISTED, *brief, status=RunStatus.RUNNING)
    failed = table_of(request, Run, "Failed lately", LISTED, *brief, status=RunStatus.FAILED)
    locks = table_of(request, State, "Held Terraform locks", LISTED, "version", "changed", "project", lock="held")
    running.empty, failed.empty, locks.empty = "Nothing is running.", "No run has failed.", "No state is locked."
    used = usage.total(visitor.projects(READ))
    amounts = {"Objects": cells.size(used.objects.bytes), "Logs": cells.size(used.logs.bytes)}
    storage = Facts("Storage", amounts, buttons=[cells.button(cells.url_of(Storage), "By project")])
    running.half = failed.half = locks.half = storage.half = True
    return [running, failed, _chart(visitor), locks, storage]


def _connecting(request: HttpRequest, visitor: Visitor) -> list[Section]:
    projects = visitor.projects(READ)
    project = projects.filter(pk=request.GET.get("project")).first() or projects.first()
    if project is None:
        model = Project if visitor.organizations(READ).exists() else Organization
        return [table_of(request, model, f"First, {'a project' if model is Project else 'an organization'}", LISTED)]
    may_mint = visitor.access(project.organization).allows("organization.api_key.create")
    mint = [cells.button(cells.url_of(Token, "add", where=project.pk), "Create an API key")] * may_mint
    orun = f"{connecting.orun(project.organization, project)}\norun run --remote-state"
    notes = {
        "orun": "In a repository with an intent.yaml. On a runner, set ORUN_TOKEN to an API key and skip the login.",
        "terraform": 'With backend "http" {} in the configuration. The address ends in COMPONENT/ENVIRONMENT.',
        "records": "The key needs record scopes. The preset for agents gives them.",
    }
    return [
        Code(f"Connect orun to {project.organization}/{project}", orun, note=notes["orun"]),
        Code("Connect Terraform", connecting.terraform(project, "YOUR_API_KEY"), note=notes["terraform"], buttons=mint),
        Code("Connect agent-coord", connecting.agent_coord("YOUR_API_KEY"), note=notes["records"], buttons=mint),
        Code("Or watch a demo", "orunbase demo", note="On the server's machine. It runs a small plan, with no orun."),
    ]


class HomeSite(ConsoleSite):
    def get_urls(self) -> list[Any]:
        return [path("connect/", self.admin_view(self.connect), name="connect"), *super().get_urls()]

    def index(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        visitor = Visitor.of(request)
        if visitor.narrow(Run.objects.all(), READ).exists():
            sections = _overview(request, visitor)
        else:
            sections = _connecting(request, visitor)
            # A team may keep only Terraform state here.
            if visitor.narrow(State.objects.locked(), READ, "project__organization").exists():
                sections.insert(0, table_of(request, State, "Held Terraform locks", LISTED, lock="held"))
        return render(request, "console/page.html", title="Home", sections=sections, is_live=True)

    def connect(self, request: HttpRequest) -> HttpResponse:
        return render(request, "console/page.html", title="Connect", sections=_connecting(request, Visitor.of(request)))
