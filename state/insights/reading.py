"""What has become of a run and its jobs. It takes no lock: events never change, nor does a job that has succeeded."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from orunbase.core import sql
from state.deployments.rules import ADMITTED, BARRED
from state.insights.models import Outcome
from state.insights.spreads import ms_between
from state.runs import rules
from state.runs.idleness import IDLE_AFTER
from state.runs.models import Run

PASSED, FAILED, MEMOIZED = _KINDS = ("state.job.succeeded", "state.job.failed", "state.job.memoized")

# The kind comes first in an event, so heartbeats are passed over cheaply.
_ENDS_A_JOB = " OR ".join(f"""substr(body, 1, 50) LIKE '%%"{kind}"%%'""" for kind in _KINDS)
_EVENTS = f"SELECT body FROM runs_event WHERE run_id = %s AND seq > %s AND seq <= %s AND ({_ENDS_A_JOB}) ORDER BY seq"


class JobRow(NamedTuple):
    name: str
    key: int
    environment: str
    admission: str
    attempt: int
    has_result: bool
    is_first_in_line: bool  # it depends on no other
    runnable_at: datetime | None
    started_at: datetime
    finished_at: datetime | None
    # Of the job that made its memoized result, if that is known and still kept.
    maker_started_at: datetime | None
    maker_finished_at: datetime | None


_JOBS = """SELECT j.name, j.id, j.environment, j.admission, j.attempt, j.result_digest <> '', j.deps = '[]',
                  j.runnable_at, j.started_at, j.finished_at, maker.started_at, maker.finished_at
           FROM runs_job j LEFT JOIN runs_job maker ON maker.id = j.maker_key WHERE j.run_id = %s AND j.name"""


class Ending(NamedTuple):
    """Of one attempt at a job."""

    run: Run
    job: JobRow
    kind: str
    at: datetime

    @property
    def took(self) -> int:
        """Of a pass."""
        return ms_between(self.job.started_at, self.at)

    @property
    def maker_took(self) -> int | None:
        started_at, finished_at = self.job.maker_started_at, self.job.maker_finished_at
        return ms_between(started_at, finished_at) if started_at and finished_at else None

    @property
    def waited(self) -> int | None:
        """Of a pass. A later attempt has lost the first one's start, and a wait at a gate is not for a runner."""
        job = self.job
        # Release 0.1.0 did not note when a job's dependencies had succeeded.
        ready_at = self.run.created_at if job.is_first_in_line else job.runnable_at
        if ready_at is None or job.attempt > 1 or job.admission == ADMITTED:
            return None
        return ms_between(ready_at, job.started_at)


def endings(run: Run, after: int, through: int) -> Iterator[Ending]:
    """Among these events. Jobs that a rejection or a later run has failed never ran, and are left out."""
    events = [json.loads(body) for (body,) in sql.rows(_EVENTS, run.pk, after, through)]
    if not (events := [event for event in events if event["payload"].get("reason") not in BARRED]):
        return
    among, names = sql.among({event["jobId"] for event in events})
    jobs = {row[0]: JobRow._make(row) for row in sql.rows(f"{_JOBS} {among}", run.pk, names)}
    for event in events:
        if job := jobs.get(event["jobId"]):  # or else release 0.1.0 is removing the run
            is_latest = event["payload"].get("leaseEpoch", job.attempt) == job.attempt
            yield Ending(
                run, job, event["kind"], (is_latest and job.finished_at) or datetime.fromisoformat(event["at"])
            )


def next_look(run: Run, now: datetime) -> datetime | None:
    """None if it has finished or is idle. Nothing reports that a run has turned idle, or what 0.1.0 did to it."""
    if run.finished_at:
        return None
    if run.running or run.unreported or run.idle_at is None:
        return now + IDLE_AFTER
    idle_at = max(run.idle_at, run.idle_since + IDLE_AFTER)
    return idle_at if idle_at > now else None


def outcome(run: Run) -> str:
    """Of a run that has finished or is idle. The CLI leaves a run idle whenever a filter leaves out some jobs."""
    if run.status == rules.SUCCEEDED:
        return Outcome.PASSED
    # A job that the gate failed has no start. One that is queued again has lost its runner.
    [(failed, dropped)] = sql.rows(
        f"""SELECT count(*) FILTER (WHERE status IN {rules.RETRYABLE} AND started_at IS NOT NULL),
                   count(*) FILTER (WHERE status = 'queued' AND attempt > 1)
            FROM runs_job WHERE run_id = %s""",
        run.pk,
    )
    if failed:
        return Outcome.FAILED
    return Outcome.PASSED if run.status == rules.RUNNING and run.succeeded and not dropped else Outcome.STOPPED
