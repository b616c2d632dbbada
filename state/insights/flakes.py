"""A flake is a job that both failed and passed on the same code, in either order, in one run or in two."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from django.db.models import Count, Max, QuerySet

from orunbase.core import sql
from state.insights import periods, reading, writes
from state.insights.models import Failure
from state.insights.periods import Period
from state.insights.reading import Ending
from state.runs.models import Run

RUNS_OF_A_COMMIT = 50  # the newest, in which a new failure's pass is looked for


class Flaky(NamedTuple):
    name: str
    flakes: int
    job_key: int


def _code(run: Run) -> str:
    return run.git_commit if run.git_commit and not run.git_dirty else f"run {run.pk}"


def noting(project_id: str, endings: Iterable[Ending]) -> Iterator[sql.Statement]:
    failed: dict[str, dict[str, Ending]] = defaultdict(dict)
    passed: dict[str, set[str]] = defaultdict(set)
    for ending in endings:
        if ending.kind == reading.FAILED:
            failed[_code(ending.run)].setdefault(ending.job.name, ending)
        elif ending.kind == reading.PASSED:
            passed[_code(ending.run)].add(ending.job.name)

    known = Failure.objects.filter(project=project_id, code__in=passed).values_list("pk", "code", "name", "is_flake")
    if proven := [pk for pk, code, name, is_flake in known if not is_flake and name in passed[code]]:
        among, keys = sql.among(proven)
        yield f"UPDATE insights_failure SET is_flake = TRUE WHERE id {among}", (keys,)

    rows = []
    for code, by_name in failed.items():
        also_passed = passed[code] | _passed_on_the_code_of(next(iter(by_name.values())).run, by_name)
        rows += [
            (project_id, code, name, each.run.created_at.date(), each.job.key, name in also_passed)
            for name, each in by_name.items()
        ]
    changes = {"date": "kept.date", "job_key": "kept.job_key", "is_flake": "kept.is_flake OR excluded.is_flake"}
    yield from writes.upserts(Failure, ("project_id", "code", "name"), changes, rows)
    if rows:
        old = "SELECT id FROM insights_failure WHERE project_id = %s AND date < %s LIMIT %s"
        removing = f"DELETE FROM insights_failure WHERE id {sql.among_few(old)}"
        yield removing, (project_id, periods.earliest_shown(), 2 * len(rows))


def _passed_on_the_code_of(run: Run, names: Collection[str]) -> set[str]:
    """Those that may have been counted already. A pass that is counted later finds the failure itself."""
    if _code(run) != run.git_commit:
        return set()
    # The sum and the joined text keep the database to the index on the commit.
    others = f"""SELECT id FROM runs_run WHERE git_commit = %s AND project_id || '' = %s
                 AND NOT git_dirty AND NOT dry_run ORDER BY id + 0 DESC LIMIT {RUNS_OF_A_COMMIT}"""
    among, listed = sql.among(names)
    found = sql.rows(
        f"""SELECT DISTINCT name FROM runs_job
            WHERE run_id {sql.among_few(others)} AND name {among} AND status = 'succeeded' AND NOT memoized""",
        *(run.git_commit, run.project_id, listed),
    )
    return {name for (name,) in found}


def _within(project_id: str, period: Period) -> QuerySet[Failure]:
    return Failure.objects.filter(project=project_id, date__range=(period.first, period.last), is_flake=True)


def count(project_id: str, period: Period) -> int:
    return _within(project_id, period).count()


def count_of_job(project_id: str, period: Period, name: str) -> int:
    return _within(project_id, period).filter(name=name).count()


def flakiest(project_id: str, period: Period, limit: int) -> list[Flaky]:
    counted = _within(project_id, period).values_list("name").annotate(flakes=Count("*"), newest=Max("job_key"))
    return list(map(Flaky._make, counted.order_by("-flakes", "name")[:limit]))
