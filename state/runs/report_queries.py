"""What a report reads of a run's jobs. It holds the run's lock, so the database sums up a large run for it."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from orunbase.core import sql

# Where no index helps, PostgreSQL may test each row against a list by walking it. So a list must be short.
FEW = 20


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
