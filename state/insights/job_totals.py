"""Totals for each job id.

A plan may have thousands, so a page cannot sum a row for each of 90 days. Each ending is added to its day, and to the
blocks of 5 and of 25 days that it lies in. A dozen of those then cover any period that ends today.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import date, timedelta
from typing import Any, NamedTuple

from orunbase.core import clock, sql
from state.insights import periods, reading, writes
from state.insights.models import JobTotal
from state.insights.periods import Period
from state.insights.reading import Ending

BLOCKS = (25, 5, 1)
_SUMS = {column: f"kept.{column} + excluded.{column}" for column in ("passes", "failures", "worked")}
_NEWEST = {"job_key": "CASE WHEN excluded.job_key > kept.job_key THEN excluded.job_key ELSE kept.job_key END"}


class JobFigures(NamedTuple):
    name: str
    passes: int
    failures: int
    worked: int
    job_key: int

    @property
    def mean(self) -> float | None:
        return self.worked / self.passes if self.passes else None


def adding(project_id: str, endings: Iterable[Ending]) -> Iterator[sql.Statement]:
    totals: dict[tuple[int, int, str], list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for ending in endings:
        if ending.kind != reading.MEMOIZED:
            day, has_passed = ending.run.created_at.toordinal(), ending.kind == reading.PASSED
            took = ending.took if has_passed else 0
            for days in BLOCKS:
                total = totals[days, day - day % days, ending.job.name]
                passes, failures, worked, job_key = total
                total[:] = passes + has_passed, failures + (not has_passed), worked + took, max(job_key, ending.job.key)
    rows = ((project_id, days, date.fromordinal(since), name, *total) for (days, since, name), total in totals.items())
    yield from writes.upserts(JobTotal, ("project_id", "days", "since", "name"), _SUMS | _NEWEST, rows)
    if totals:
        # Twice as many as may have been added, so that it keeps up and stays small.
        old = f"SELECT id FROM insights_jobtotal WHERE project_id = %s AND days IN {BLOCKS} AND since < %s LIMIT %s"
        removing = f"DELETE FROM insights_jobtotal WHERE id {sql.among_few(old)}"
        yield removing, (project_id, periods.earliest_shown(), 2 * len(totals))


def _blocks(period: Period) -> Iterator[tuple[int, date]]:
    """A block may reach past today, as nothing lies there."""
    day, last = period.first, date.max if period.last >= clock.now().date() else period.last
    while day <= period.last:
        days = next(each for each in BLOCKS if day.toordinal() % each == 0 and (last - day).days >= each - 1)
        yield days, day
        day += timedelta(days)


def _summed(project_id: str, period: Period, among: tuple[Any, ...] = (), ranking: str = "") -> list[JobFigures]:
    block = "SELECT * FROM insights_jobtotal WHERE project_id = %s AND days = %s AND since = %s"
    block += f" AND name {among[0]}" if among else ""
    blocks = [(project_id, *each, *among[1:]) for each in _blocks(period)]
    found = sql.rows(
        f"""SELECT name, sum(passes), sum(failures), CAST(sum(worked) AS bigint), max(job_key)
            FROM ({" UNION ALL ".join([block] * len(blocks))}) AS blocks GROUP BY name {ranking}""",
        *(value for each in blocks for value in each),
    )
    return list(map(JobFigures._make, found))


def slowest(project_id: str, period: Period, limit: int) -> list[JobFigures]:
    ranking = f"HAVING sum(passes) > 0 ORDER BY 1.0 * sum(worked) / sum(passes) DESC, name LIMIT {limit}"
    return _summed(project_id, period, ranking=ranking)


def named(project_id: str, period: Period, names: Collection[str]) -> dict[str, JobFigures]:
    return {each.name: each for each in _summed(project_id, period, sql.among(names))} if names else {}
