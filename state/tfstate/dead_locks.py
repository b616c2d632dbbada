"""Announcing, once, a lock whose job is dead. It is not released: Terraform may outlive its job's lease."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F

from orunbase.accounts import audit
from orunbase.accounts.access import SERVER
from orunbase.core import clock
from state.runs.models import JobStatus, Run
from state.tfstate.models import State

# Terraform takes a moment to stop and unlock after a cancel.
GRACE = timedelta(minutes=1)


def announce() -> None:
    """The duty."""
    cutoff = clock.now() - GRACE
    held = State.objects.locked().filter(locked_at__lt=cutoff, project__organization__deleted_at=None)
    unannounced = held.exclude(lock_run_id="").exclude(dead_lock_id=F("lock_id"))
    for state in unannounced.defer("lock_json").select_related("project__organization"):
        if state.locked_at and (ended_at := end_of_holder(state, state.locked_at)) and ended_at < cutoff:
            with transaction.atomic():
                same = State.objects.filter(pk=state.pk, lock_id=state.lock_id)
                if same.exclude(dead_lock_id=state.lock_id).update(dead_lock_id=state.lock_id):
                    _record(state)


def end_of_holder(state: State, locked_at: datetime) -> datetime | None:
    """When the lease that it was taken under had ended. Where the job is not known, that of any job of its run."""
    run = Run.objects.filter(project=state.project_id, ulid=state.lock_run_id).defer("labels").first()
    if run is None:
        return locked_at
    if (job := run.jobs.filter(name=state.lock_job_id).first()) is None:
        return None if run.running else run.finished_at or run.idle_since
    if job.attempt > 1 and job.started_at and job.started_at > locked_at:
        return job.started_at
    return None if job.status == JobStatus.CLAIMED else job.finished_at or job.runnable_at


def _record(state: State) -> None:
    audit.entry(
        *(SERVER, state.project.organization, "tfstate.lock_dead", str(state), state.project),
        environment=state.environment,
        lock_id=state.lock_id,
        holder_id=state.locker_id,
        holder=state.locker_name,
        locked_at=clock.rfc3339(state.locked_at),
        run_id=state.lock_run_id,
        job_id=state.lock_job_id,
    ).save()
