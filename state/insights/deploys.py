"""How often each environment is deployed, how often that fails, and how long it takes to recover.

A deployment fails at its first failed job, and may still succeed on a retry. The failure is never taken back.
Successes are worked out anew at each count, as a lane may come back to an idle deployment.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from itertools import groupby
from statistics import median_low

import orjson
from django.db.models import Count, F, Max, Q, Sum, Value
from django.db.models.functions import Concat

from orunbase.core import sql
from state.deployments.models import Deployment, Status
from state.deployments.rules import PLAN, slug_of
from state.insights import reading, writes
from state.insights.models import CountedRun, EnvironmentDay
from state.insights.periods import Period
from state.insights.reading import Ending
from state.runs import deploying
from state.runs.models import Job, JobStatus


def adding(project_id: str, endings: Iterable[Ending], marks: Mapping[int, CountedRun]) -> Iterator[sql.Statement]:
    """It notes in the marks what it adds."""
    news: dict[tuple[date, str], Counter[tuple[int, bool]]] = defaultdict(Counter)

    def add(environment: str, ms: int, has_succeeded: bool, times: int = 1) -> None:
        news[datetime.fromtimestamp(ms / 1000, UTC).date(), environment][ms, has_succeeded] += times

    for run, job, kind, at in endings:
        if kind == reading.FAILED and job.admission != PLAN and not run.is_preview:
            for environment in deploying.components_of([(job.environment, "")], run.environment):
                if environment not in marks[run.pk].failed_in:
                    marks[run.pk].failed_in.append(environment)
                    add(environment, _ms(at), has_succeeded=False)
    for mark in marks.values():
        for environment, ms in mark.succeeded_in:
            add(environment, ms, has_succeeded=True, times=-1)
        mark.succeeded_in = []
    for run_key, environment, at in _successes(marks):
        marks[run_key].succeeded_in.append([environment, _ms(at)])
        add(environment, _ms(at), has_succeeded=True)

    dates, environments = {day for day, _ in news}, {environment for _, environment in news}
    stored = EnvironmentDay.objects.filter(project=project_id, date__in=dates, environment__in=environments)
    for day, name, earlier in stored.values_list("date", "environment", "endings"):
        if (day, name) in news:
            news[day, name].update(map(tuple, earlier))
    rows = [_row(project_id, *key, sorted(map(list, its.elements()))) for key, its in news.items()]
    yield from writes.saving(EnvironmentDay, ("project_id", "date", "environment"), rows)
    for day in {row.date for row in rows if not row.endings}:
        emptied = "DELETE FROM insights_environmentday WHERE project_id = %s AND date = %s AND succeeded + failed = 0"
        yield emptied, (project_id, day)


def _ms(at: datetime) -> int:
    return round(at.timestamp() * 1000)


def _successes(marks: Mapping[int, CountedRun]) -> Iterator[tuple[int, str, datetime]]:
    begun = Deployment.objects.filter(run_key__in=marks).exclude(started_at=None)
    for run_key, environment, status, at in begun.values_list("run_key", "environment", "status", "finished_at"):
        if status == Status.SUCCEEDED and at:
            yield run_key, environment, at
        elif marks[run_key].outcome and not at and (done_at := _done_in_part(run_key, environment)):
            yield run_key, environment, done_at


def _done_in_part(run_key: int, environment: str) -> datetime | None:
    """When an idle deployment's last job ended, if each component that was begun has succeeded, as with --component."""
    components = Job.objects.filter(run=run_key).values("environment", "component")
    begun = components.annotate(
        tried=Count("pk", filter=~Q(status=JobStatus.QUEUED) | Q(attempt__gt=1)),
        left=Count("pk", filter=~Q(status=JobStatus.SUCCEEDED)),
        ended_at=Max("finished_at"),
    ).filter(tried__gt=0)
    there = [each for each in begun if slug_of(each["environment"]) == environment]
    return max(each["ended_at"] for each in there) if there and not any(each["left"] for each in there) else None


def _row(project_id: str, day: date, environment: str, endings: list[list[int]]) -> EnvironmentDay:
    succeeded = sum(has_succeeded for _, has_succeeded in endings)
    return EnvironmentDay(
        project_id=project_id,
        date=day,
        environment=environment,
        succeeded=succeeded,
        failed=len(endings) - succeeded,
        changes=[next(alike) for _, alike in groupby(endings, lambda ending: ending[1])],
        endings=endings,
    )


@dataclass
class Deploys:
    """Of one environment in one period."""

    period: Period
    succeeded: dict[date, int] = field(default_factory=dict)
    failed: dict[date, int] = field(default_factory=dict)
    recoveries: list[int] = field(default_factory=list)

    def a_week(self, start: date) -> float:
        """Since the project's start. Less than a week is not scaled up to one."""
        return sum(self.succeeded.values()) * 7 / max(7, self.period.days_from(start))

    @property
    def failure_rate(self) -> float | None:
        failed = sum(self.failed.values())
        ended = failed + sum(self.succeeded.values())
        return 100 * failed / ended if ended else None

    @property
    def recovery(self) -> int | None:
        return median_low(self.recoveries) if self.recoveries else None


@dataclass
class EnvironmentFigures:
    name: str
    now: Deploys
    before: Deploys
    failing_since: datetime | None = None

    def take(self, day: date, succeeded: int, failed: int, changes: list[list[int]]) -> None:
        """Give it the days in order."""
        recoveries = []
        for ms, has_succeeded in changes:
            if not has_succeeded:
                self.failing_since = self.failing_since or datetime.fromtimestamp(ms / 1000, UTC)
            elif self.failing_since:
                recoveries.append(ms - _ms(self.failing_since))
                self.failing_since = None
        for deploys in (self.now, self.before):
            if deploys.period.has(day):
                deploys.succeeded[day], deploys.failed[day] = succeeded, failed
                deploys.recoveries += recoveries


def deployed_in(project_id: str, period: Period) -> dict[str, int]:
    """How many deployments ended in each environment."""
    days = EnvironmentDay.objects.filter(project=project_id, date__range=(period.first, period.last))
    # Grouped by an expression, as SQLite would otherwise read every day through the other index.
    return dict(days.values_list(Concat("environment", Value(""))).annotate(ended=Sum(F("succeeded") + F("failed"))))


def figures(project_id: str, period: Period, names: Collection[str]) -> list[EnvironmentFigures]:
    found = {name: EnvironmentFigures(name, Deploys(period), Deploys(period.before)) for name in names}
    # From each one's last earlier day with a success, as a failure may have begun before both periods.
    its_days = """SELECT environment, date, succeeded, failed, CAST(changes AS text) FROM insights_environmentday
                  WHERE project_id = %s AND environment = %s AND date >= coalesce((
                      SELECT date FROM insights_environmentday
                      WHERE project_id = %s AND environment = %s AND date < %s AND succeeded > 0
                      ORDER BY date DESC LIMIT 1), %s) ORDER BY date"""
    asked = [(its_days, (project_id, name, project_id, name, period.before.first, date.min)) for name in names]
    for days in sql.rows_of_each(asked) if asked else ():
        for name, day, succeeded, failed, changes in days:
            found[name].take(day, succeeded, failed, orjson.loads(changes))
    return list(found.values())
