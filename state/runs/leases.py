"""What the holder of a lease does with it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from django.conf import settings

from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import clock, errors
from orunbase.core.jsontext import json_text
from orunbase.core.units import KIB
from state.runs import changes, gate, logs, memos, queries, rules
from state.runs.changes import Change
from state.runs.models import Job
from state.runs.rules import JobState
from state.runs.verbs import JobVerb

MAX_ERROR_BYTES = 16 * KIB


@dataclass(frozen=True, slots=True)
class Lease:
    run_id: str
    job_id: str
    runner_id: str
    epoch: int | None  # contract 1 has none


@dataclass(frozen=True, slots=True)
class Outcome:
    status: str
    result_digest: str = ""
    input_hash: str = ""
    error_text: str = ""


def deadline(now: datetime) -> datetime:
    return now + timedelta(seconds=settings.LEASE_SECONDS)


def _lost(job: JobState | None) -> errors.ApiError:
    state = f"the job is {job.status}, at attempt {job.attempt}" if job else "the run has no such job"
    return errors.ApiError(409, "lease_lost", f"This runner does not hold the lease: {state}.")


def renewing(access: Access, project: Project, lease: Lease) -> JobVerb[datetime]:
    return JobVerb(access, project.id, lease.run_id, lease.job_id, partial(_renew, lease))


def _renew(lease: Lease, change: Change, job: JobState) -> datetime:
    if not job.is_leased_to(lease.runner_id, lease.epoch):
        raise _lost(job)
    return extend(change, job)


def extend(change: Change, job: JobState) -> datetime:
    change.extend_lease(job, expires_at := deadline(change.now))
    held = {"runnerId": job.runner_id, "leaseEpoch": job.attempt}
    change.emit("job.lease_renewed", job, **held, leaseExpiresAt=clock.rfc3339(expires_at))
    change.save()
    return expires_at


def completing(access: Access, project: Project, lease: Lease, outcome: Outcome) -> JobVerb[int]:
    """Its result is the number of the event that reports it. A repeat changes nothing."""
    return JobVerb(access, project.id, lease.run_id, lease.job_id, partial(_complete, lease, outcome))


def _complete(lease: Lease, outcome: Outcome, change: Change, job: JobState) -> int:
    if not job.is_leased_to(lease.runner_id, lease.epoch):
        return _earlier_completion(job, lease)
    if outcome.status == rules.SUCCEEDED:
        job.result_digest = outcome.result_digest
        if outcome.result_digest:
            memos.remember(change, job, outcome.input_hash)
        held = {"runnerId": job.runner_id, "leaseEpoch": job.attempt}
        seq = change.emit("job.succeeded", job, **held, resultDigest=outcome.result_digest or None)
    else:
        seq = report_failure(change, job, "step_failed", logs.cut(outcome.error_text, MAX_ERROR_BYTES))
    job.completed_seq = seq
    change.move(job, outcome.status)
    change.save()
    return seq


def report_failure(change: Change, job: JobState, reason: str, error_text: str) -> int:
    job.error_json = json_text(error_text or None)
    held = {"runnerId": job.runner_id, "leaseEpoch": job.attempt}
    return change.emit("job.failed", job, **held, reason=reason, errorText=error_text or None)


def _earlier_completion(job: JobState, lease: Lease) -> int:
    if job.completed_seq and job.is_attempt_of(lease.runner_id, lease.epoch):
        return job.completed_seq
    if (seq := queries.earlier_completion(job.id, lease.runner_id, lease.epoch)) is None:
        raise _lost(job)
    return seq


def lock_live_lease(
    project: Project, *, run_id: str, job_id: str, runner_id: str, lease_epoch: int, access: Access
) -> Job:
    """The job of a live lease that this actor took. It stays live until the caller's transaction ends."""
    run = changes.lock_run(project.id, run_id)
    gate.require_starter(access, run)
    job, _ = queries.job_and_now(run, job_id) or (None, None)
    epoch = None if job and job.epochless and lease_epoch == 0 else lease_epoch
    if job is None or not job.is_leased_to(runner_id, epoch) or job.holder_id != access.actor.id:
        raise _lost(job)
    return Job.objects.get(pk=job.id)
