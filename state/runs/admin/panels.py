"""What Home shows of runs."""

from datetime import timedelta
from typing import Any

from django.db.models import Count
from django.http import HttpRequest

from orunbase.core import clock
from orunbase.ui.admins import PANEL_ROWS, table_of
from orunbase.ui.sections import Drawn, Section
from orunbase.ui.visitor import Visitor
from state.runs.models import Run, RunStatus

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
    runs = visitor.narrow(Run.with_retired.filter(status__in=RunStatus.values), "state.run.read").values_list("status")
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


def for_home(request: HttpRequest) -> list[Section]:
    brief = ("standing", "environment", "jobs", "took")
    running = table_of(request, Run, "Running", PANEL_ROWS, *brief, status=RunStatus.RUNNING)
    failed = table_of(request, Run, "Failed lately", PANEL_ROWS, *brief, status=RunStatus.FAILED)
    running.empty, failed.empty = "Nothing is running.", "No run has failed."
    running.half = failed.half = True
    return [running, failed, _chart(Visitor.of(request))]
