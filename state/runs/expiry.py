"""Ending the leases of runners that have stopped sending heartbeats.

A runner cannot send heartbeats while the server is down, and must not lose its lease for that. So sweeps record
their time, and a long gap between two means an outage. So does a job verb that the database fails, as a full disk
may still have room for a sweep's own row. After an outage, nothing expires for the length of a lease.
A clock that steps forward looks the same. One that steps back shows as a sweep in the future.
"""

import logging
import time
from datetime import datetime, timedelta

from django.conf import settings
from django.db import OperationalError, transaction

from orunbase.accounts.access import SERVER
from orunbase.core import after_commit, contention, errors, metrics, sql
from state.runs import changes, leases, queries, rules, verbs
from state.runs.changes import Change
from state.runs.models import Sweep

logger = logging.getLogger(__name__)

BATCH = 100
SWEEP_SECONDS = 0.5
SLIGHT_STEP = timedelta(seconds=1)
# Longer than a silent node can keep a run's lock, with the time that waiting heartbeats then take to come again.
STALL_SECONDS = 7

# By a run's key, until when its leases are left alone.
_spared: dict[int, float] = {}


def sweep() -> bool:
    """Expire one batch of overdue leases, and say whether there may be more.

    An idle server records no sweeps, to spare its disk. The gap is later taken for an outage, which delays nothing:
    the grace ends at about the time when the first new lease does.
    """
    if not queries.any_lease():
        return False
    now = sql.now()
    if now < _note_sweep(now).grace_until:
        return False
    for run in [run for run, until in _spared.items() if until < time.monotonic()]:
        del _spared[run]
    overdue = queries.overdue_leases(now, BATCH, except_runs=_spared)
    for run, project_id, run_id, job_id in overdue:
        try:
            if run not in _spared:
                _expire(project_id, run_id, job_id, now)
        except (errors.NotYet, OperationalError) as failure:
            if not contention.as_not_yet(failure):
                raise
            # Its heartbeats cannot get the lock either, which is an outage for this run alone.
            _spared[run] = time.monotonic() + STALL_SECONDS + _outage_after().total_seconds()
    return len(overdue) == BATCH


def _outage_after() -> timedelta:
    """A gap between sweeps that is longer than this counts as an outage."""
    return timedelta(seconds=max(2, settings.LEASE_SECONDS / 3))


def _note_sweep(now: datetime) -> Sweep:
    record, has_failed = Sweep.objects.filter(pk=1).first(), verbs.has_failed.is_set()
    # Every worker sweeps twice a second, and a few writes within the gap that counts as an outage are enough.
    if record and not has_failed and abs(now - record.last_sweep) < _outage_after() / 8:
        return record
    with transaction.atomic():
        first = {"last_sweep": now, "grace_until": leases.deadline(now)}
        record, _ = Sweep.objects.select_for_update().get_or_create(pk=1, defaults=first)
        # If the database made this wait, it made heartbeats wait too. So that time counts towards the gap.
        now = sql.now()
        gap = now - record.last_sweep
        if gap < -SLIGHT_STEP:
            seconds = -gap.total_seconds()
            logger.warning("The database's clock has gone back by %d s or more, so leases start afresh", seconds)
            queries.shorten_leases(leases.deadline(now))
        if has_failed or not -SLIGHT_STEP <= gap <= _outage_after():
            record.grace_until = leases.deadline(now)
        record.last_sweep = now
        record.save()
    if has_failed:
        verbs.has_failed.clear()
    return record


@transaction.atomic
def _expire(project_id: str, run_id: str, job_id: str, swept_at: datetime) -> None:
    change, job = Change.of_job(SERVER, changes.lock_run(project_id, run_id), job_id)
    # A long wait for the run's lock counts as an outage too: its heartbeats may be queued behind this transaction.
    stalled = abs(change.now - swept_at) > _outage_after()
    if stalled or job.lease_expires_at is None or job.lease_expires_at > swept_at:
        return
    after_commit.run(metrics.expiries.inc)
    job.expiries += 1
    if job.expiries >= rules.MAX_EXPIRIES:
        leases.report_failure(change, job, "timed_out", f"The lease expired {job.expiries} times with no heartbeat.")
        change.move(job, rules.TIMED_OUT)
    else:
        change.emit("job.lease_expired", job, runnerId=job.runner_id, leaseEpoch=job.attempt)
        job.attempt, job.started_at = job.attempt + 1, None
        change.move(job, rules.QUEUED)
    change.save()
