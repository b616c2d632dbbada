"""The Insights page, of one project and period."""

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse

from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin
from orunbase.ui.sections import Drawn, Section, notices
from orunbase.ui.site import number_in, render
from orunbase.ui.visitor import Visitor
from state.environments.admin.stages import stage_of
from state.insights import counting, days, deploys, flakes, periods
from state.insights.admin import charts, headlines, tables
from state.insights.models import Day
from state.insights.periods import Period
from state.runs.admin import polling
from state.runs.models import Run

READ = "state.run.read"
LISTED_ENVIRONMENTS = 10
BEHIND = "Some runs are still being counted, so these figures are not whole yet."


def _busy_lately(visitor: Visitor, projects: list[Project]) -> str:
    newest = visitor.narrow(Run.objects.order_by("-created_at", "-id"), READ)
    return newest.values_list("project_id", flat=True).first() or projects[0].id


def _production_first(deployed: dict[str, int]) -> list[str]:
    """And within a stage, the busiest."""
    stages = {name: stage_of(name) for name in deployed}
    return sorted(deployed, key=lambda name: (stages[name] is None, -(stages[name] or 0), -deployed[name], name))


def _sections(project: Project, period: Period, access: Access) -> list[Section]:
    now, before, by_day = days.figures(project.id, period)
    deployed = deploys.deployed_in(project.id, period)
    behind = notices([("wary", BEHIND)] * counting.is_behind(project))
    definitions = Drawn("What the figures mean", "insights/definitions.html", {})
    if not (now.days or deployed):
        connect = {"days": period.days, "project": project}
        return [*behind, Drawn("", "insights/empty.html", connect), definitions]
    environments = deploys.figures(project.id, period, _production_first(deployed)[:LISTED_ENVIRONMENTS])
    foremost, start = next(iter(environments), None), days.first(project.id)
    flaked = flakes.count(project.id, period), flakes.count(project.id, period.before)
    return [
        *behind,
        headlines.section(now, before, flaked, period, start),
        *polling.lately(project, access),
        *charts.of_runs(by_day),
        *tables.of_jobs(project, period),
        charts.of_memoization(by_day),
        tables.of_environments(project, environments, len(deployed), start),
        *([charts.of_deployments(foremost)] if foremost else []),
        charts.as_table(by_day, foremost),
        definitions,
    ]


@admin.register(Day)
class InsightsAdmin(TenantAdmin[Day]):
    tab = menu.Tab(menu.Entry(15, "Insights", "monitoring"))
    title, view_action, organization_path, has_detail = "Insights", READ, "project__organization", False

    def changelist_view(self, request: HttpRequest, extra_context: None = None) -> HttpResponse:
        self.require_view(request)
        visitor, length = Visitor.of(request), number_in(request, "days") or periods.LENGTHS[0]
        projects = list(visitor.projects(READ))
        if not (projects or request.GET.get("project")):
            empty = Drawn("", "insights/empty.html", {"projects": cells.url_of(Project)})
            return render(request, "console/page.html", title=self.title, sections=[empty])
        chosen = request.GET.get("project") or _busy_lately(visitor, projects)
        project = next((each for each in projects if each.id == chosen), None)
        if project is None or length not in periods.LENGTHS:
            raise Http404
        visitor.project_id, period = project.id, Period.of_the_last(length)
        return render(
            request,
            "insights/page.html",
            title=f"Insights of {project.full_name}",
            projects=projects,
            project=project,
            period=period,
            lengths={each: cells.url_of(Day, project=project.id, days=each) for each in periods.LENGTHS},
            sections=_sections(project, period, visitor.access(project.organization, project.id)),
        )
