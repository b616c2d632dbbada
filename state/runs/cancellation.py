"""Canceling a run."""

from orunbase.accounts import audit
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import errors, sql
from state.deployments import approvals, protecting
from state.deployments.rules import may_deploy, protections_of
from state.deployments.starters import Starter
from state.objects import long_writes
from state.runs import changes, gate, rules
from state.runs.models import Job, Run
from state.runs.rules import RunState


def cancel(access: Access, project: Project, run_id: str) -> int:
    """Cancel every job that has not ended, and return the last event's number."""
    access.require("state.run.write", project)
    with long_writes.atomic():
        return _cancel(access, project, changes.lock_run(project.id, run_id))


def _cancel(access: Access, project: Project, run: RunState) -> int:
    if run.status == rules.CANCELED:
        return run.seq
    if not run.queued and not run.running:
        raise errors.ApiError(409, "run_terminal", f"The run has already {run.status}: there is nothing to cancel.")
    if run.may_be_gated and (refusal := objection(access, run)):
        raise refusal
    change = changes.Change(run, access.actor, sql.now())
    unfinished = Job.objects.filter(run_id=run.id, status__in=[rules.QUEUED, rules.CLAIMED])
    canceled = unfinished.update(status=rules.CANCELED, finished_at=change.now, lease_expires_at=None)
    run.status, run.failed = rules.CANCELED, run.failed + canceled
    run.queued = run.runnable = run.running = 0
    change.concerns_every_job = True
    change.emit("run.canceled", reason="canceled")
    change.tally.jobs_ended(rules.CANCELED, canceled)
    change.tally.run_ended(rules.CANCELED)
    change.save()
    audit.record(access, "state.run.canceled", run.ulid, project, jobs=canceled)
    return run.seq


def objection(access: Access, run: RunState | Run) -> errors.ApiError | None:
    """A cancel half-way through a deploy can do harm, so it is not for every builder."""
    starter, protections = Starter.of(access), protections_of(run.project_id)
    if starter.key == run.starter_key or access.allows(protecting.WRITE):
        return None
    for slug, deployment in gate.protected_deployments(run.id, run.project_id).items():
        protection = protections.get(slug)
        if protection is None or deployment.started_at is None:
            continue
        if not (may_deploy(protection, starter) or approvals.is_approver(protection, access.actor, access.role)):
            allowed = "its starter, deployers, approvers and admins"
            message = f"The deployment to {slug} has started, so only {allowed} may cancel it."
            return errors.forbidden(message, reason="deployment_started", environment=slug)
    return None
