"""A change to a run: it locks the run's row, moves jobs, and commits with the events that report it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from orunbase.accounts.access import Actor
from orunbase.core import clock, errors, sql, wakeups
from orunbase.core.jsontext import json_text
from state.deployments import turns, waking
from state.deployments.rules import ADMITTED, slug_of
from state.runs import queries, rules
from state.runs.models import Job
from state.runs.rules import JobState, RunState
from state.runs.tally import Tally

_COUNTED_AS = {
    rules.QUEUED: "queued",
    rules.CLAIMED: "running",
    rules.SUCCEEDED: "succeeded",
    rules.FAILED: "failed",
    rules.TIMED_OUT: "failed",
}
_RUN_EVENTS = {
    rules.SUCCEEDED: ("run.completed", "all_jobs_succeeded"),
    rules.FAILED: ("run.failed", "job_failed"),
}
# The events that `announcing` copies to the audit trail.
ANNOUNCED = ("job.failed", "run.completed", "run.failed")


def events_topic(run: int) -> str:
    return f"events:{run}"


def jobs_topic(run: int) -> str:
    return f"jobs:{run}"


def no_run() -> errors.ApiError:
    return errors.not_found("There is no such run in this project.")


def no_job() -> errors.ApiError:
    return errors.not_found("The run has no such job. Lanes that share an --exec-id must share a plan.")


def lock_run(project_id: str, run_id: str) -> RunState:
    run = queries.lock_run(project_id, run_id)
    if run is None:
        raise no_run()
    return run


class Change:
    """Use it inside a transaction, and end with `save`."""

    def __init__(self, run: RunState, actor: Actor, now: datetime) -> None:
        self.run, self.actor, self.now = run, actor, now
        self._moved = False
        self._writes: list[sql.Statement] = []
        self.concerned: list[int] = []
        self.concerns_every_job = False
        self._may_free_a_turn = False
        self.tally = Tally()

    @classmethod
    def of_job(cls, actor: Actor, run: RunState, job_id: str) -> tuple["Change", JobState]:
        found = queries.job_and_now(run, job_id)
        if found is None:
            raise no_job()
        job, now = found
        return cls(run, actor, now), job

    def emit(self, kind: str, job: JobState | None = None, **payload: Any) -> int:
        self._writes.append(
            queries.appending_event(self.run.id, *self._event(kind, job.name if job else None, payload))
        )
        if kind in ANNOUNCED:
            self.run.unannounced_from = self.run.unannounced_from or self.run.seq
        return self.run.seq

    def _event(self, kind: str, job_id: str | None, payload: dict[str, Any]) -> tuple[int, str]:
        run, kind = self.run, f"state.{kind}"
        run.seq += 1
        event = {
            "seq": run.seq,
            "kind": kind,
            "runId": run.ulid,
            **({"jobId": job_id} if job_id else {}),
            "actor": {"id": self.actor.id, "type": self.actor.kind},
            "at": clock.rfc3339(self.now),
            "idempotencyKey": f"{job_id or run.ulid}:{kind}:{run.seq}",
            "v": 1,
            "payload": payload,
        }
        return run.seq, json_text(event)

    def bar(self, jobs: Sequence[Job], reason: str, error_text: str) -> None:
        """Fail these jobs for good. None is leased, and those that have failed already keep their own error."""
        run, queued = self.run, [job for job in jobs if job.status == rules.QUEUED]
        cause = {"runnerId": None, "reason": reason, "errorText": error_text}
        events = [self._event("job.failed", job.name, {**cause, "leaseEpoch": job.attempt}) for job in queued]
        queries.insert_events(run.id, events)
        queries.bar([job.pk for job in jobs], reason, json_text(error_text), self.now)
        run.queued, run.failed = run.queued - len(queued), run.failed + len(queued)
        self.tally.jobs_ended(reason, len(queued))
        run.runnable -= sum(not job.waiting_on for job in queued)
        self.concerns_every_job = True

    def extend_lease(self, job: JobState, until: datetime) -> None:
        job.lease_expires_at = until
        self._writes.append(queries.saving_deadline(job))

    def move(self, job: JobState, status: str) -> None:
        """Save a job in its new status, and keep the run's counts in step."""
        run, self._moved = self.run, True
        self.tally.job_moves(run, job, status, self.now)
        for counted, step in ((job.status, -1), (status, 1)):
            setattr(run, _COUNTED_AS[counted], getattr(run, _COUNTED_AS[counted]) + step)
            # A job is claimed or put back only once its dependencies have succeeded, so queued here means runnable.
            run.runnable += step * (counted == rules.QUEUED)
        if job.status == rules.CLAIMED:
            run.idle_since, job.lease_expires_at = self.now, None
            self._may_free_a_turn = True  # even if it was granted before its environment was protected
            if job.admission == ADMITTED:
                turns.note_lease_end(run.project_id, slug_of(job.environment), job.component, self.now)
        if status == rules.QUEUED:
            job.runnable_at = self.now
        run.started_at = run.started_at or self.now
        job.status, job.finished_at = status, self.now if status in rules.TERMINAL else None
        self._writes.append(queries.saving_job(job))
        if status != rules.CLAIMED:
            self.concerned.append(job.id)
        if status == rules.SUCCEEDED:
            released = queries.release_dependents(job.id, self.now)
            run.runnable += len(released)
            self.concerned += released
        self.concerns_every_job |= status in rules.RETRYABLE

    def save(self) -> None:
        run, status = self.run, rules.run_status(self.run)
        if status != run.status and status in _RUN_EVENTS:
            kind, reason = _RUN_EVENTS[status]
            self.emit(kind, reason=reason)
            self.tally.run_ended(status)
        if self._moved or self.concerns_every_job or status != run.status:
            run.status = status
            run.finished_at = self.now if rules.is_finished(run) else None
            sql.defer(queries.saving_run(run), replaces=run.id)
        else:
            sql.defer(queries.saving_seq(run), replaces=run.id)
        for write in self._writes:
            sql.defer(write)
        self._writes.clear()
        self.tally.count_after_commit()
        hints = [events_topic(run.id)]
        if self.concerns_every_job or self.concerned:
            hints.append(wakeups.hint(jobs_topic(run.id), () if self.concerns_every_job else self.concerned))
            if run.may_be_gated:
                parts = [*self.concerned, *[waking.AT_THE_GATE] * self._may_free_a_turn]
                hints.append(waking.hint(run.project_id, () if self.concerns_every_job else parts))
        wakeups.announce(*hints)
