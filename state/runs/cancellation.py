"""Canceling a run."""

from django.db import transaction

from orunbase.accounts import audit
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import errors, sql
from state.runs import changes, rules
from state.runs.models import Job


@transaction.atomic
def cancel(access: Access, project: Project, run_id: str) -> int:
    """Cancel every job that has not ended, and return the last event's number."""
    access.require("state.run.write", project)
    run = changes.lock_run(project.id, run_id)
    if run.status == rules.CANCELED:
        return run.seq
    if not run.queued and not run.running:
        raise errors.ApiError(409, "run_terminal", f"The run has already {run.status}: there is nothing to cancel.")
    change = changes.Change(run, access.actor, sql.now())
    unfinished = Job.objects.filter(run_id=run.id, status__in=[rules.QUEUED, rules.CLAIMED])
    canceled = unfinished.update(status=rules.CANCELED, finished_at=change.now, lease_expires_at=None)
    run.status, run.failed = rules.CANCELED, run.failed + canceled
    run.queued = run.runnable = run.running = 0
    change.concerns_every_job = True
    change.emit("run.canceled", reason="canceled")
    change.save()
    audit.record(access, "state.run.canceled", run.ulid, project, jobs=canceled)
    return run.seq
