"""What stands between a claim and its lease, in a project that protects some environment."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import Protocol

from orunbase.accounts.access import Access
from orunbase.core import errors
from state.deployments import rules as protection_rules
from state.deployments import turns
from state.deployments.models import Deployment, Protection, Status
from state.deployments.rules import ADMITTED, PLAN, PREVIEW, slug_of
from state.deployments.starters import Starter
from state.runs import deploying
from state.runs.models import Job
from state.runs.rules import RunState
from state.runs.standings import Standings

# Obstacles that may clear, so that a claim waits for them.
AWAITING_APPROVAL, QUEUED, FROZEN = WAITS = ("awaiting_approval", "queued", "frozen")
# Those that will not.
NOT_A_DEPLOYER, REJECTED, SUPERSEDED, NOT_IN_THE_RUN = "not_a_deployer", "rejected", "superseded", "not_in_the_run"


class AnyJob(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def component(self) -> str: ...
    @property
    def environment(self) -> str: ...
    @property
    def status(self) -> str: ...


def require_starter(access: Access, run: RunState) -> None:
    """For the job verbs and all that rests on a lease. In a protected run those are the starter's alone.

    Otherwise a stranger could take an approved job, or fake the tests before it.
    """
    if run.may_be_gated:
        run.starter_key = run.starter_key or deploying.adopt(run.id)
        if Starter.of(access).key != run.starter_key and (protected := protected_deployments(run.id, run.project_id)):
            message = f"This run deploys to {min(protected)}, which is protected, so only its starter may work on it."
            raise errors.forbidden(message, reason="not_the_starter", environment=min(protected))


def protected_deployments(run_key: int, project_id: str) -> dict[str, Deployment]:
    protected = Protection.objects.filter(project=project_id).values("environment")
    return {each.environment: each for each in Deployment.objects.filter(run_key=run_key, environment__in=protected)}


def jobs_in(jobs: Iterable[Job], slug: str) -> list[Job]:
    """Not left to the database, whose idea of lower case is not Python's."""
    return [job for job in jobs if slug_of(job.environment) == slug]


class Gate:
    """One run's view of the rules at one moment. It changes nothing, so held claims and pages ask it too."""

    def __init__(self, project_id: str, run_key: int, now: datetime, shared: Standings | None = None) -> None:
        self.project_id, self.now = project_id, now
        self._standings = shared or Standings(project_id, now)
        self.protections, self.deployments = self._standings.protections, self._standings.deployments_of(run_key)

    @cached_property
    def wait_seconds(self) -> int | None:
        """For a claim that is not at the gate yet. None if the run has no protected deployment."""
        waits = (each.wait_seconds for slug, each in self.protections.items() if slug in self.deployments)
        return max(waits, default=None)

    def protection_of(self, job: AnyJob) -> Protection | None:
        return self.protections.get(slug_of(job.environment))

    def deployment_of(self, job: AnyJob) -> Deployment | None:
        return self.deployments.get(slug_of(job.environment))

    def admission(self, job: AnyJob, run: RunState) -> str:
        """What a job that meets no obstacle is granted as."""
        if (protection := self.protection_of(job)) is None or run.dry_run:
            return ""
        return PREVIEW if run.is_preview else PLAN if protection_rules.is_plan_job(protection, job.name) else ADMITTED

    def obstacle(self, job: AnyJob, starter: Starter | None) -> str:
        """What keeps this runnable job of a run with deployments from its lease. Pages give no starter."""
        protection, deployment = self.protection_of(job), self.deployment_of(job)
        if protection is None:
            return ""
        if deployment is None:
            return NOT_IN_THE_RUN
        if deployment.status == Status.REJECTED:
            return REJECTED
        if starter and not protection_rules.may_deploy(protection, starter):
            return NOT_A_DEPLOYER
        if protection.refuse_outdated and turns.taken_by_later(deployment, job.component):
            return SUPERSEDED
        if self._standings.is_frozen_out(deployment, job.status):
            return FROZEN
        if protection_rules.is_plan_job(protection, job.name):
            return ""
        if not self._standings.is_approved(deployment):
            return AWAITING_APPROVAL
        return QUEUED if self.ahead_of(protection, deployment, job.component) else ""

    def keeps_waiting(self, job: AnyJob, starter: Starter) -> bool:
        """Whether the obstacle is one of WAITS, asked in the order that reads least.

        It does not look for a later run: reporting fails the jobs that one supersedes, which ends their holds.
        """
        protection, deployment, standings = self.protection_of(job), self.deployment_of(job), self._standings
        if not (protection and deployment and protection_rules.may_deploy(protection, starter)):
            return False
        if deployment.status == Status.REJECTED:
            return False
        if standings.is_frozen_out(deployment, job.status):
            return True
        return not protection_rules.is_plan_job(protection, job.name) and (
            standings.has_too_few_approvals(deployment)
            or standings.ahead_of(deployment, job.component) is not None
            or not standings.is_approved(deployment)
        )

    def ahead_of(self, protection: Protection, deployment: Deployment, component: str) -> Deployment | None:
        return self._standings.ahead_of(deployment, component)
