"""What the gate makes of a run's jobs, in words."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.utils.html import format_html

from orunbase.core import clock
from orunbase.ui import cells
from orunbase.ui.sections import Drawn, notices
from state.deployments import approvals, names
from state.deployments.models import Deployment, Protection
from state.deployments.rules import BARRED, is_plan_job, slug_of
from state.runs import gate, reporting, rules
from state.runs.gate import Gate
from state.runs.models import Job, Run

LISTED_DEPLOYMENTS = 10
PREVIEW = "This run is a preview: its starter may not deploy, so its jobs get only what the rules give a preview."
# A runner that claims again at once has not given up.
GONE_AFTER = timedelta(seconds=5)


def commit(deployment: Deployment) -> Any:
    """Its run's id stands in where the client named no commit."""
    if deployment.git_commit:
        return cells.short(deployment.git_commit, 7)
    return cells.code(f"run …{deployment.run_id[-6:]}")


def approvers_of(protection: Protection) -> str:
    return " or ".join(names.in_words(protection.approvers)) or "nobody"


def freeze_of(protection: Protection) -> Any:
    until = protection.freeze_until
    end = f"{until:%Y-%m-%d %H:%M} UTC" if until else "an admin unfreezes it"
    return f"{protection} is frozen until {end}: “{protection.freeze_reason}”"


def is_at_the_gate(job: Job) -> bool:
    """Nothing else keeps it from a lease. A failed one is there while a claim to retry it is held."""
    is_held = job.held_until is not None and job.held_until > clock.now() and job.admission not in BARRED
    return not job.waiting_on and (job.status == rules.QUEUED or (job.status in rules.RETRYABLE and is_held))


def was_given_up(job: Job) -> bool:
    """A claim was held for it, and has ended with no grant. Behind a failure, that may be the cause instead."""
    if job.waiting_on and job.run.failed:
        return False
    return job.status == rules.QUEUED and job.held_until is not None and clock.now() - job.held_until > GONE_AFTER


def giving_up(runner: Any) -> Any:
    text = (
        "{} has stopped waiting for the gate. If orun printed “already failed on another runner”, this is the true "
        "cause, and the job has not failed. To carry on, run the same command with the same <code>--exec-id</code>."
    )
    return format_html(text, runner)


def can_be_retried(run: Run) -> list[str]:
    """The ids of its failed jobs, but for those that the gate has failed for good."""
    failed = run.jobs.filter(status__in=rules.RETRYABLE).exclude(admission__in=BARRED).order_by("name")
    return list(failed.values_list("name", flat=True)) if run.failed and run.status != rules.CANCELED else []


def link_to(deployment: Deployment) -> Any:
    return cells.joined([cells.link(deployment, deployment.environment), cells.status(deployment.word)], " ")


def deployment_of(job: Job) -> Any:
    reporting.catch_up_with_run(job.run_id)
    found = Deployment.objects.filter(run_key=job.run_id, environment=slug_of(job.environment)).first()
    return found and link_to(found)


def deployments_of(run: Run) -> Any:
    found = list(Deployment.objects.filter(run_key=run.pk).order_by("environment")[: LISTED_DEPLOYMENTS + 1])
    rest = cells.anchor(cells.url_of(Deployment, q=run.ulid), "and more") if len(found) > LISTED_DEPLOYMENTS else ""
    return cells.lines([*map(link_to, found[:LISTED_DEPLOYMENTS]), rest])


def notices_of(run: Run) -> list[Drawn]:
    """That it is a preview, or the true cause of what the CLI prints when its wait at the gate runs out."""
    if run.is_preview:
        return notices([("busy", PREVIEW)])
    ended = run.jobs.filter(status=rules.QUEUED, held_until__lt=clock.now() - GONE_AFTER).defer("deps")
    if not ((job := ended.order_by("waiting_on", "-held_until").first()) and was_given_up(job)):
        return []
    return notices([("wary", giving_up(format_html("The runner of {}", cells.link(job))))])


def reasons_of(run: Run) -> Callable[[Job], Any]:
    """For each job that the gate keeps waiting, why, with the way to its deployment."""
    waits = Waits(run.project_id, run.pk)

    def reason(job: Job) -> Any:
        if run.dry_run or run.is_preview or not (sentence := is_at_the_gate(job) and waits.of(job)):
            return None
        deployment = waits.gate.deployment_of(job)
        return cells.joined([sentence, deployment and cells.link(deployment, "See the deployment")], " ")

    return reason


class Waits:
    """Of one run that is neither a dry run nor a preview."""

    def __init__(self, project_id: str, run_key: int) -> None:
        self.gate = Gate(project_id, run_key, clock.now())
        self._said: dict[tuple[str, str, str, bool], Any] = {}

    def of(self, job: Job) -> Any:
        """What keeps a runnable job from its lease, if anything."""
        if (protection := self.gate.protection_of(job)) is None:
            return None
        kind = (slug_of(job.environment), job.component, job.status, is_plan_job(protection, job.name))
        if kind not in self._said:
            self._said[kind] = self._sentence(protection, self.gate.deployment_of(job), job)
        return self._said[kind]

    def _sentence(self, protection: Protection, deployment: Deployment | None, job: Job) -> Any:
        if deployment is None:
            return f"Never runs: {protection} is protected, and this run is for another environment."
        match self.gate.obstacle(job, None):
            case gate.AWAITING_APPROVAL:
                lacking = cells.counted(approvals.lacking(protection, deployment, self.gate.now), "approval")
                return f"Waits for {lacking}, from {approvers_of(protection)}."
            case gate.FROZEN:
                return f"Waits, as {freeze_of(protection)}"
            case gate.QUEUED if ahead := self.gate.ahead_of(protection, deployment, job.component):
                other = cells.link(ahead, commit(ahead))
                return format_html("Waits for the turn of {}, behind {}.", job.component, other)
            case gate.SUPERSEDED:
                return f"Never runs: a later run has begun to deploy {job.component} to {protection}."
            case gate.REJECTED:
                return f"Never runs: the deployment to {protection} was rejected."
        return None
