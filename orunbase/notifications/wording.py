"""An event in words: what happened, where and by whom, and the page on which to act.

The row that an event is about may be gone by now. Its message then says less, and leads to a list.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from django.db.models import Model, QuerySet
from django.forms.utils import pretty_name

from orunbase.accounts.access import SERVER
from orunbase.accounts.models import AuditEntry, Token, User
from orunbase.notifications import events
from orunbase.notifications.message import Message
from orunbase.outbox import event_types
from orunbase.outbox.models import Endpoint
from orunbase.ui import cells
from state.deployments.models import Deployment
from state.runs import rules
from state.runs.models import Job, Run
from state.secrets.models import Secret
from state.tfstate.models import State

NAMED = 5  # jobs or components


def _actor(actor_id: str, kind: str, name: str) -> str:
    """A name can be anyone's, so a person's address stands before it."""
    if kind == "user" and (email := User.objects.filter(pk=actor_id).values_list("email", flat=True).first()):
        return email if name == email else f"{email} ({name})"
    return {"service_principal": "the API key ", "workflow": "CI of "}.get(kind, "") + name


def who(event: AuditEntry) -> str:
    return "" if event.actor_id == SERVER.id else _actor(event.actor_id, event.actor_kind, event.actor_name)


def _page(event: AuditEntry, row: Model | None, otherwise: type[Model]) -> str:
    return cells.url_of(row) if row else cells.url_of(otherwise, organization=event.organization_id)


def _some(rows: QuerySet[Any], column: str) -> str:
    names = list(rows.order_by(column).values_list(column, flat=True)[: NAMED + 1])
    return ", ".join(names[:NAMED]) + (f" and {rows.count() - NAMED:,} more" if len(names) > NAMED else "")


def _details(event: AuditEntry, *names: str) -> dict[str, object]:
    """Of a time, only the day."""
    given = {name: value for name in names if (value := event.details.get(name))}
    return {
        pretty_name(name.removesuffix("_at").removesuffix("_id")): value[:10] if name.endswith("_at") else value
        for name, value in given.items()
    }


def _starter(starter: str, pipeline: dict[str, str] | None) -> str:
    login = (pipeline or {}).get("actor")
    return f"{login}, through {starter}" if login else starter


def _deployment(outcome: str, event: AuditEntry) -> Message:
    facts: dict[str, object] = {}
    if event.action in (events.APPROVED, events.REJECTED):
        facts = {"By": who(event), **_details(event, "comment")}
    if row := events.deployment_of(event):
        starter = _starter(_actor(row.starter_id, row.starter_kind, row.starter_name), row.pipeline)
        facts |= {"Started by": starter, "Components": _some(row.parts.all(), "component")}
        # An approver must know if these are only the client's word.
        said = "" if row.is_verified else " (unverified)"
        facts |= {f"Ref{said}": row.git_ref, f"Commit{said}": row.git_commit[:12], "Run": row.run_id}
    button = "Approve or reject it" if event.action == events.WAITS else "See the deployment"
    environment = event.details.get("environment", "")
    return Message(f"A deployment to {{}} {outcome}", environment, facts, button, _page(event, row, Deployment))


def _about_run(run: Run | None) -> dict[str, object]:
    if run is None:
        return {}
    starter = _starter(_actor(run.creator_id, run.creator_kind, run.creator_name), run.pipeline)
    return {"Started by": starter, "Environment": run.environment, "Ref": run.ref, "Commit": run.commit[:12]}


def _run(outcome: str, event: AuditEntry) -> Message:
    """No error text or log, as the server cannot mask a secret in those."""
    facts = _about_run(run := events.run_of(event))
    if run and event.action == events.RUN_FAILED:
        facts["Failed jobs"] = _some(run.jobs.filter(status__in=rules.RETRYABLE), "name")
    if event.action == events.RUN_CANCELED:
        facts = {"By": who(event), **facts}
    return Message(f"The run {{}} {outcome}", event.target, facts, "See the run", _page(event, run, Run))


def _job(event: AuditEntry) -> Message:
    run, name = events.run_of(event), event.details.get("jobId", "")
    job = Job.objects.filter(run=run, name=name).first() if run else None
    facts = _about_run(run) | _details(event, "environment") | {"Run": event.target}
    return Message("The job {} failed", name, facts, "See its log", _page(event, job or run, Run))


def _secret(headline: str, names: tuple[str, ...], event: AuditEntry) -> Message:
    """Nobody else may open a person's overlay."""
    shared = Secret.objects.filter(organization=event.organization_id, owner=None)
    path = _page(event, shared.filter(pk=event.details.get("secret_id")).first(), AuditEntry)
    return Message(headline, event.target, {"By": who(event), **_details(event, *names)}, "Review or rotate it", path)


def _state(headline: str, button: str, names: tuple[str, ...], event: AuditEntry) -> Message:
    component, _, environment = event.target.rpartition("/")
    row = State.objects.filter(project=event.project, component=component, environment=environment).first()
    return Message(
        headline, event.target, {"By": who(event), **_details(event, *names)}, button, _page(event, row, State)
    )


def _key(headline: str, names: tuple[str, ...], event: AuditEntry) -> Message:
    return Message(headline, event.target, _details(event, *names), "See the API keys", _page(event, None, Token))


def _webhook(headline: str, event: AuditEntry) -> Message:
    row = Endpoint.objects.filter(pk=event.details.get("id"), deleted_at=None).first()
    facts = {"By": who(event), **_details(event, "reason")}
    return Message(headline, event.target, facts, "See the webhook", _page(event, row, Endpoint))


def _any_other(event: AuditEntry) -> Message:
    """The trail's actions read as words: member.role_changed is "Member role changed"."""
    words = pretty_name(event.action.removeprefix("state.").replace(".", " ")).replace("Api ", "API ")
    headline = f"{words}: {{}}" if event.target else words
    return Message(headline, event.target, {"By": who(event)}, "See the audit trail", _page(event, None, AuditEntry))


_WORDINGS: dict[str, Callable[[AuditEntry], Message]] = {
    events.WAITS: partial(_deployment, "waits for approval"),
    events.APPROVED: partial(_deployment, "was approved"),
    events.REJECTED: partial(_deployment, "was rejected"),
    events.DEPLOYED: partial(_deployment, "succeeded"),
    events.NOT_DEPLOYED: partial(_deployment, "failed"),
    events.SUPERSEDED: partial(_deployment, "was superseded"),
    events.CANCELED: partial(_deployment, "was canceled"),
    events.RUN_CREATED: partial(_run, "was started"),
    events.RUN_COMPLETED: partial(_run, "succeeded"),
    events.RUN_FAILED: partial(_run, "failed"),
    events.RUN_CANCELED: partial(_run, "was canceled"),
    events.JOB_FAILED: _job,
    events.REVEALED: partial(_secret, "The secret {} was revealed", ("reason", "environment", "version")),
    events.SECRET_OVERDUE: partial(
        _secret, "The secret {} is overdue for rotation", ("environment", "rotation_policy", "due_at")
    ),
    events.BYPASSED: partial(_state, "The protection of the state {} was bypassed", "See the state", ("change",)),
    events.DEAD_LOCK: partial(
        _state, "A dead job holds the lock of {}", "See or unlock it", ("holder", "run_id", "job_id")
    ),
    events.KEY_EXPIRING: partial(_key, "The API key {} expires soon", ("expires_at",)),
    events.KEY_UNUSED: partial(_key, "The API key {} has long been unused", ("last_used_at",)),
    event_types.TESTED: partial(_webhook, "The webhook {} was tested"),
    event_types.DISABLED: partial(_webhook, "The webhook {} was disabled"),
}


def of(event: AuditEntry) -> Message:
    place = f"{event.organization}/{event.project}" if event.project else str(event.organization)
    return replace(_WORDINGS.get(event.action, _any_other)(event), place=place)
