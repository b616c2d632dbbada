"""Approving and rejecting a deployment."""

from datetime import datetime

from django.db import transaction

from orunbase.accounts import audit
from orunbase.accounts.access import Access
from orunbase.core import errors, sql
from orunbase.core.text import UNSTORABLE
from state.deployments import approvals, waking
from state.deployments.models import Decision, Deployment, Protection, Status
from state.runs import announcing, barring, changes, queries, reporting
from state.runs.changes import Change

MAX_COMMENT = 1000
OVER = (Status.SUCCEEDED, Status.REJECTED, Status.SUPERSEDED, Status.CANCELED)


def _lock(access: Access, deployment: Deployment, *, to_reject: bool) -> None:
    """The run's lock and then the protection's, as a grant takes them. So a grant sees all of a decision, or none."""
    access.require("state.run.read", deployment.project)
    run = queries.lock_run(deployment.project_id, deployment.run_id)
    protected = Protection.objects.filter(project=deployment.project_id, environment=deployment.environment)
    protection = protected.select_for_update().first()
    # With no protection there is nothing to decide, but only someone who might have an answer is told so.
    rule = protection or Protection(environment=deployment.environment, allow_self_approval=True)
    if objection := approvals.objection(rule, deployment, access.actor, access.role, to_reject=to_reject):
        raise errors.forbidden(objection)
    if protection is None:
        raise errors.conflict(f"{deployment.environment} is not protected, so there is nothing to decide.")
    if run is None or run.id != deployment.run_key:
        raise errors.conflict("This deployment's run has passed its retention, so there is nothing to decide.")


def _report(deployment: Deployment) -> None:
    reporting.report(deployment.run_key)
    deployment.refresh_from_db()


def _note(access: Access, now: datetime, deployment: Deployment, kind: str, comment: str) -> None:
    if len(comment := comment.strip()) > MAX_COMMENT or UNSTORABLE.search(comment):
        raise errors.invalid("comment", f"Must be at most {MAX_COMMENT:,} characters of text.")
    actor = access.actor
    said = {"actor_kind": actor.kind, "actor_name": actor.name, "comment": comment, "decided_at": now}
    deployment.decisions.update_or_create(actor_id=actor.id, kind=kind, defaults=said)
    about = announcing.about(deployment)
    audit.record(access, f"deployment.{kind}", deployment.id, deployment.project, **about, comment=comment)


def _over(deployment: Deployment) -> errors.ApiError:
    return errors.conflict(f"This deployment is over, as {deployment.status}: there is nothing to decide.")


@transaction.atomic
def approve(access: Access, deployment: Deployment, comment: str = "") -> None:
    _lock(access, deployment, to_reject=False)
    now, own = sql.now(), deployment.decisions.filter(actor_id=access.actor.id, kind=Decision.Kind.APPROVED)
    is_repeat = own.filter(decided_at__gt=now - approvals.LIFE).exists()
    if not is_repeat:
        _note(access, now, deployment, Decision.Kind.APPROVED, comment)
    # A lane waits for this commit, so one report both takes the approval in and finds whether it came too late.
    _report(deployment)
    if deployment.status == Status.REJECTED or (deployment.status in OVER and not is_repeat):
        raise _over(deployment)
    waking.wake(deployment.project_id, [waking.AT_THE_GATE])


@transaction.atomic
def reject(access: Access, deployment: Deployment, comment: str = "") -> None:
    _lock(access, deployment, to_reject=True)
    _report(deployment)
    if deployment.status == Status.REJECTED:
        return
    if deployment.started_at:
        raise errors.conflict("This deployment has started, so it cannot be rejected. Cancel its run to stop it.")
    if deployment.status in OVER:
        raise _over(deployment)
    change = Change(changes.lock_run(deployment.project_id, deployment.run_id), access.actor, sql.now())
    _note(access, change.now, deployment, Decision.Kind.REJECTED, comment)
    deployment.status = Status.REJECTED
    deployment.save(update_fields=["status"])
    barring.reject(change, deployment)
    change.save()
    _report(deployment)
