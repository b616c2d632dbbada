"""What Home shows of runs."""

from datetime import timedelta
from typing import Any

from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest

from orunbase.core import clock
from orunbase.ui import cells
from orunbase.ui.admins import PANEL_ROWS, table_of
from orunbase.ui.sections import Drawn, Section, Table
from orunbase.ui.visitor import Visitor
from state.runs import rules
from state.runs.admin import origins
from state.runs.models import Job, Run, RunStatus

READ = "state.run.read"
CHART_DAYS = 14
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


def _failed(request: HttpRequest) -> Table:
    visible = Visitor.of(request).narrow(Run.objects.filter(status=RunStatus.FAILED), READ)
    top = list(visible.prefetch_related("project__organization").order_by("-created_at", "-id")[: PANEL_ROWS + 1])
    failures = Job.objects.filter(run=OuterRef("pk"), status__in=rules.RETRYABLE).order_by("finished_at", "name")
    keys = Run.objects.filter(pk__in=[run.pk for run in top]).values_list(
        Subquery(failures.values("pk")[:1]), flat=True
    )
    first = {job.run_id: cells.link(job) for job in Job.objects.filter(pk__in=list(keys)).only("run", "name")}
    rows = [
        [
            origins.listed(run),
            cells.joined([cells.status(run.status), origins.kind(run)], " "),
            first.get(run.pk),
            run.project,
            origins.person(run),
            run.created_at,
        ]
        for run in top[:PANEL_ROWS]
    ]
    headings = ["Run", "Status", "First failed job", "Project", "Started by", "Created"]
    see_all = [cells.button(cells.url_of(Run, status=RunStatus.FAILED), "See all")] * (len(top) > PANEL_ROWS)
    return Table("Failed lately", headings, rows, "No run has failed.", buttons=see_all)


def for_home(request: HttpRequest) -> list[Section]:
    running = table_of(request, Run, "Running", PANEL_ROWS, "standing", "environment", "took", status=RunStatus.RUNNING)
    running.empty = "Nothing is running."
    return [running, _failed(request), _chart(Visitor.of(request))]
