"""The SQL of the gate, which held claims repeat. None of it reads more as a project's history grows."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction

from orunbase.core import contention, sql
from state.deployments.models import Deployment
from state.deployments.rules import BARRED, PLAN

# Not a join, which the database could start from all of the project's runs.
_IN_THE_PROJECT = "(SELECT project_id FROM runs_run WHERE id = run_id AND NOT retired) = %s"
_GRANTABLE = f"waiting_on = 0 AND status IN ('queued', 'failed', 'timed_out') AND admission NOT IN {BARRED}"


def protected_environments(project_id: str) -> set[str]:
    found = sql.rows("SELECT environment FROM deployments_protection WHERE project_id = %s", project_id)
    return {environment for (environment,) in found}


def lock_protection(project_id: str, slug: str) -> bool:
    named = "deployments_protection WHERE project_id = %s AND environment = %s"
    statement = f"SELECT id FROM {named} AND {contention.BRIEFLY} {sql.FOR_UPDATE}"
    return contention.locking(("protection", project_id, slug), sql.row, statement, project_id, slug) is not None


def deployments_of_runs(run_keys: Collection[int]) -> Iterable[Deployment]:
    among, keys = sql.among(run_keys)
    return Deployment.objects.raw(f"SELECT * FROM deployments_deployment WHERE run_key {among}", [keys])


def approvals_given(deployments: Collection[str]) -> list[str]:
    """A deployment's id for each of its approvals."""
    among, ids = sql.among(deployments)
    found = sql.rows(
        f"SELECT deployment_id FROM deployments_decision WHERE deployment_id {among} AND kind = 'approved'", ids
    )
    return [deployment for (deployment,) in found]


def last_user_of_turn(project_id: str, slug: str, component: str, since: datetime, until: datetime) -> int | None:
    """The run that last took the turn, if it last used it between those times."""
    found = sql.row(
        """SELECT (SELECT run_key FROM deployments_deployment WHERE id = turn_id) FROM deployments_component
           WHERE project_id = %s AND environment = %s AND name = %s AND lease_ended_at > %s AND lease_ended_at < %s""",
        *(project_id, slug, component, since, until),
    )
    return found[0] if found else None


class Contender(NamedTuple):
    run: int
    name: str
    component: str
    environment: str
    status: str


def _contenders(condition: str, *params: object) -> list[Contender]:
    columns = "run_id, name, component, environment, status"
    found = sql.rows(f"SELECT {columns} FROM runs_job WHERE {condition} AND {_IN_THE_PROJECT}", *params)
    return list(map(Contender._make, found))


def leased_jobs(project_id: str) -> list[Contender]:
    """Plan jobs aside."""
    return _contenders(f"status = 'claimed' AND admission <> '{PLAN}'", project_id)


def waiting_since(now: datetime) -> list[datetime]:
    """For each job that is held at any gate, when it could have started. A retry counts from its failure."""
    times = "finished_at, runnable_at, (SELECT created_at FROM runs_run WHERE id = run_id)"
    found = sql.rows(f"SELECT {times} FROM runs_job WHERE held_until > %s AND {_GRANTABLE}", now)
    return [failed or runnable or created for failed, runnable, created in found]


def held_jobs(project_id: str, now: datetime) -> list[Contender]:
    """Those that have a held claim, and that nothing in their own run keeps waiting."""
    return _contenders(f"held_until > %s AND {_GRANTABLE}", now, project_id)


def queued_jobs(run: int, component: str) -> list[sql.Row]:
    """Rows of id and environment."""
    return sql.rows(
        "SELECT id, environment FROM runs_job WHERE run_id = %s AND component = %s AND status = 'queued'",
        *(run, component),
    )


class Prospect(NamedTuple):
    name: str
    component: str
    environment: str
    status: str
    waiting_on: int
    admission: str
    held_until: datetime | None
    attempt: int
    claim_key: str
    run_status: str
    failed_in_run: int


def prospects(jobs: Collection[int]) -> dict[int, Prospect]:
    among, ids = sql.among(jobs)
    found = sql.rows(
        f"""SELECT j.id, name, component, j.environment, j.status, waiting_on, admission, held_until,
                   attempt, claim_key, r.status, r.failed
            FROM runs_job j JOIN runs_run r ON r.id = j.run_id WHERE j.id {among} AND NOT r.retired""",
        ids,
    )
    return {row[0]: Prospect._make(row[1:]) for row in found}


def flag_for_report(run: int) -> None:
    statement = f"UPDATE runs_run SET unreported = TRUE WHERE id = %s AND {contention.BRIEFLY}"
    contention.locking(("run", run), sql.execute, statement, run)


def mark(job: int, until: datetime | None) -> None:
    sql.execute("UPDATE runs_job SET held_until = %s WHERE id = %s", until, job)


@transaction.atomic
def renew_marks(jobs: Collection[int], life: timedelta) -> None:
    """Without their runs' locks, so it must wait for no row: one that is busy is left to the next survey.

    So is one with under a second left, as its claim may just have ended.
    """
    (among, ids), now = sql.among(jobs), sql.now()
    marked = sql.among_few(f"SELECT id FROM runs_job WHERE id {among} AND held_until > %s {sql.UNLESS_LOCKED}")
    sql.execute(f"UPDATE runs_job SET held_until = %s WHERE id {marked}", now + life, ids, now + timedelta(seconds=1))


def end_marks_beyond(life: timedelta) -> None:
    now, later = sql.now(), "SELECT id FROM runs_job WHERE held_until > %s"
    if sql.row(f"{later} LIMIT 1", now + life):
        with transaction.atomic():
            marked = sql.among_few(f"{later} {sql.UNLESS_LOCKED}")
            sql.execute(f"UPDATE runs_job SET held_until = %s WHERE id {marked}", now, now + life)
