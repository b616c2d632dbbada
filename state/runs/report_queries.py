"""What a report reads of a run's jobs. It holds the run's lock, so the database sums up a large run for it."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from orunbase.core import sql
from state.deployments.models import UNDER_WAY

# Where no index helps, PostgreSQL may test each row against a list by walking it. So a list must be short.
FEW = 20


def with_news(now: datetime, limit: int) -> tuple[set[int], set[int]]:
    """The runs that need a report now, and the busy ones that only have something to announce."""
    flagged, new = sql.rows_of_each(
        [
            (
                """SELECT id, running FROM runs_run
                   WHERE unreported AND unannounced_from IS NOT NULL AND NOT retired LIMIT %s""",
                (limit,),
            ),
            (
                "SELECT run_key FROM deployments_deployment WHERE review_at <= %s AND reported_at IS NULL LIMIT %s",
                (now, limit),
            ),
        ]
    )
    for_report = {run for run, running in flagged if not running} | {run for (run,) in new}
    return for_report, {run for run, _ in flagged} - for_report


def busy_with_several_deployments() -> list[sql.Row]:
    """Rows of an unreported run's key, its number of jobs, and when it was last reported, in order of that."""
    # CROSS JOIN keeps SQLite to this order, which starts from the few that are marked.
    return sql.rows(
        f"""SELECT r.id, r.queued + r.running + r.succeeded + r.failed,
                   min(coalesce(d.reported_at, d.created_at)) AS "reported [datetime]"
            FROM runs_run r CROSS JOIN deployments_deployment d
            WHERE r.unreported AND r.running > 0 AND NOT r.retired
              AND d.run_key = r.id AND d.status IN {tuple(map(str, UNDER_WAY))}
            GROUP BY 1, 2 HAVING count(*) > 1 ORDER BY 3"""
    )


class Alike(NamedTuple):
    """Jobs that count the same towards their deployment's status."""

    environment: str
    status: str
    admission: str
    is_blocked: bool
    started_at: datetime | None  # the first
    finished_at: datetime | None  # the last
    held_until: datetime | None  # the last


def alike(run: int, blocked: Collection[int]) -> list[Alike]:
    table, ids = sql.table_of(blocked, "bigint")  # PostgreSQL hashes a table, and would search a list
    is_blocked, params = (f"id IN (SELECT value FROM {table})", (ids,)) if blocked else ("0 = 1", ())
    # SQLite gives a computed column as a time only if its name says so.
    found = sql.rows(
        f"""SELECT environment, status, admission, {is_blocked}, min(started_at) AS "started [datetime]",
                   max(finished_at) AS "finished [datetime]", max(held_until) AS "held [datetime]"
            FROM runs_job WHERE run_id = %s GROUP BY 1, 2, 3, 4""",
        *params,
        run,
    )
    return list(map(Alike._make, found))


class JobRow(NamedTuple):
    environment: str
    component: str
    status: str
    admission: str
    started_at: datetime | None
    finished_at: datetime | None


def jobs_of_components_at_work(run: int, since: datetime) -> list[JobRow]:
    """At least all jobs of each component in which one that ran has finished since then."""
    lately = sql.rows(
        """SELECT DISTINCT component FROM runs_job
           WHERE run_id = %s AND finished_at >= %s AND started_at IS NOT NULL LIMIT %s""",
        *(run, since, FEW + 1),
    )
    every_job = f"SELECT {', '.join(JobRow._fields)} FROM runs_job WHERE run_id = %s"
    if len(lately) > FEW:
        return list(map(JobRow._make, sql.rows(every_job, run)))
    among, names = sql.among(name for (name,) in lately)
    return list(map(JobRow._make, sql.rows(f"{every_job} AND component {among}", run, names) if lately else ()))
