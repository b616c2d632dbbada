from collections.abc import Iterator

from orunbase.core.verification import check
from state.insights.models import Day, EnvironmentDay


@check("days of insights", Day.objects.all())
def day(row: Day) -> Iterator[str]:
    if min(row.failed, row.stopped, *row.durations.values()) < 0 or sum(row.durations.values()) != row.passed:
        yield f"The insights of {row.project.full_name} for {row.date} do not add up."


@check("days of deployments", EnvironmentDay.objects.all())
def environment_day(row: EnvironmentDay) -> Iterator[str]:
    if len(row.endings) != row.succeeded + row.failed:
        yield f"The insights of {row.project.full_name} for {row} do not add up."
