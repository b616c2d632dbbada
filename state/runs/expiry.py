"""Ending the leases of runners that went silent, but never for the server's own silence."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction

from orunbase.accounts.access import SERVER
from orunbase.core import metrics, sql
from state.runs import leases, queries, rules
from state.runs.changes import Change
from state.runs.models import Sweep

BATCH = 100
SWEEP_SECONDS = 0.5


def sweep() -> bool:
    """Expire one batch of overdue leases, and say whether there may be more.

    With no lease it writes nothing. The first lease after that looks like the end of an outage,
    and the grace that it gets runs out with the lease itself.
    """
    if not queries.any_lease():
        return False
    now = sql.now()
    if now < _note_sweep(now).grace_until:
        return False
    overdue = queries.overdue_leases(now, BATCH)
    for project_id, run_id, job_id in overdue:
        _expire(project_id, run_id, job_id, now)
    return len(overdue) == BATCH


def _longest_pause() -> timedelta:
    """A longer time without a sweep was an outage."""
    return timedelta(seconds=max(2, settings.LEASE_SECONDS / 3))


def _note_sweep(now: datetime) -> Sweep:
    record = Sweep.objects.filter(pk=1).first()
    if record and abs(now - record.last_sweep) < _longest_pause() / 8:
        return record
    with transaction.atomic():
        first = {"last_sweep": now, "grace_until": leases.deadline(now)}
        record, _ = Sweep.objects.select_for_update().get_or_create(pk=1, defaults=first)
        # Read again: a wait for the lock is time in which heartbeats may have waited too.
        now = sql.now()
        if now - record.last_sweep > _longest_pause():
            record.grace_until = leases.deadline(now)
        record.last_sweep = now
        record.save()
    return record


@transaction.atomic
def _expire(project_id: str, run_id: str, job_id: str, swept_at: datetime) -> None:
    change, job = Change.of_job(SERVER, project_id, run_id, job_id)
    stalled = change.now - swept_at > _longest_pause()
    if stalled or job.lease_expires_at is None or job.lease_expires_at > swept_at:
        return
    transaction.on_commit(metrics.expiries.inc)
    job.expiries += 1
    if job.expiries >= rules.MAX_EXPIRIES:
        leases.report_failure(change, job, "timed_out", f"The lease expired {job.expiries} times with no heartbeat.")
        change.move(job, rules.TIMED_OUT)
    else:
        change.emit("job.lease_expired", job, runnerId=job.runner_id, leaseEpoch=job.attempt)
        job.attempt, job.started_at = job.attempt + 1, None
        change.move(job, rules.QUEUED)
    change.save()
