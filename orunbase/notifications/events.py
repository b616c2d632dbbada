"""The types of event that have words of their own, and the rows that they are about."""

from orunbase.accounts.models import AuditEntry
from state.deployments.models import Deployment
from state.runs.announcing import AT_THE_GATE
from state.runs.models import Run

WAITS, APPROVED, REJECTED = "deployment.waiting", "deployment.approved", "deployment.rejected"
DEPLOYED, NOT_DEPLOYED = "deployment.succeeded", "deployment.failed"
SUPERSEDED, CANCELED = "deployment.superseded", "deployment.canceled"
RUN_CREATED, RUN_COMPLETED = "state.run.created", "state.run.completed"
RUN_FAILED, RUN_CANCELED, JOB_FAILED = "state.run.failed", "state.run.canceled", "state.job.failed"
REVEALED, BYPASSED, DEAD_LOCK = "secret.revealed", "tfstate.protection_bypassed", "tfstate.lock_dead"
KEY_EXPIRING, KEY_UNUSED, SECRET_OVERDUE = REMINDERS = ("api_key.expiring", "api_key.unused", "secret.overdue")
MAIL_TESTED = "user.mail_tested"


def is_an_echo(event: AuditEntry) -> bool:
    """A rejected or superseded deployment fails its run. People need only the deployment's own event."""
    return event.action == RUN_FAILED and event.details.get("reason") == AT_THE_GATE


def deployment_of(event: AuditEntry) -> Deployment | None:
    return Deployment.objects.filter(project=event.project, pk=event.target).first()


def run_of(event: AuditEntry) -> Run | None:
    """None once retention has taken it."""
    return Run.objects.filter(project=event.project, ulid=event.target).first()
