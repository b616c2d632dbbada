"""Claiming a job."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import clock, errors, sql
from state.deployments import turns
from state.deployments.models import Deployment
from state.deployments.rules import ADMITTED, BARRED, not_a_deployer, slug_of
from state.deployments.starters import Starter
from state.runs import barring, gate, gate_queries, leases, memos, rules
from state.runs.changes import Change
from state.runs.gate import Gate
from state.runs.models import EarlierCompletion
from state.runs.rules import JobState
from state.runs.verbs import JobVerb

GATED = "gated"


@dataclass(frozen=True, slots=True)
class Claim:
    run_id: str
    job_id: str
    runner_id: str
    retry: bool = False
    input_hash: str = ""  # of a hermetic job
    epochless: bool = False
    key: str = ""  # from `key_of`


@dataclass(frozen=True, slots=True)
class Granted:
    attempt: int
    expires_at: datetime
    seq: int


@dataclass(frozen=True, slots=True)
class Cached:
    result_digest: str


@dataclass(frozen=True, slots=True)
class Refused:
    reason: str
    run: int
    job: int
    at: datetime
    # In a run with a protected deployment: how long a claim that names no wait is held, and what the gate said.
    wait_seconds: int | None = None
    obstacle: str = ""
    deployment: Deployment | None = None


def key_of(access: Access, runner_id: str, idempotency_key: str) -> str:
    """What a resent claim shares with its first copy. A matrix's lanes share the token and the runner id too."""
    if not (idempotency_key := idempotency_key.strip()):
        return ""
    return hashlib.blake2b(ascii((access.token_id, runner_id, idempotency_key)).encode(), digest_size=16).hexdigest()


def claiming(access: Access, project: Project, claim: Claim) -> JobVerb[Granted | Cached | Refused]:
    rule = partial(decide, access, claim)
    return JobVerb(access, project.id, claim.run_id, claim.job_id, rule, meets_the_gate=True)


def decide(access: Access, claim: Claim, change: Change, job: JobState) -> Granted | Cached | Refused:
    if rules.has_won(claim.key, job.claim_key, job.attempt):
        if job.status == rules.CLAIMED:
            return _grant_again(change, job)
        if job.memoized:
            return Cached(job.result_digest)
    run, input_hash, retry = change.run, claim.input_hash, claim.retry and job.admission not in BARRED
    if reason := rules.claim_refusal(run.status, job.status, job.waiting_on, retry=retry):
        wait_seconds = Gate(run.project_id, run.id, change.now).wait_seconds if run.may_be_gated else None
        return Refused(reason, run.id, job.id, change.now, wait_seconds)
    job.admission = ""
    if run.may_be_gated:
        if refusal := _meet_the_gate(access, change, job):
            return refusal
        gate_queries.mark(job.id, None)
        input_hash = input_hash if input_hash and memos.are_allowed(run, job) else ""
    job.started_at = change.now
    if job.status in rules.RETRYABLE:
        _reopen(change, job)
    elif input_hash and memos.recall(run.project_id, job, input_hash):
        job.claim_key = rules.stored_key(claim.key, job.attempt)
        change.emit("job.memoized", job, resultDigest=job.result_digest)
        change.move(job, rules.SUCCEEDED)
        run.idle_since = change.now  # as if its lease had begun and ended
        change.save()
        return Cached(job.result_digest)
    job.runner_id, job.holder_id, job.epochless = claim.runner_id, access.actor.id, claim.epochless
    job.lease_expires_at = deadline = leases.deadline(change.now)
    lease = {"runnerId": job.runner_id, "leaseEpoch": job.attempt, "leaseExpiresAt": clock.rfc3339(deadline)}
    job.claim_key = rules.stored_key(claim.key, job.attempt)
    job.claimed_seq = change.emit("job.claimed", job, **lease, attempt=job.attempt)
    change.move(job, rules.CLAIMED)
    change.save()
    return Granted(job.attempt, deadline, job.claimed_seq)


def _grant_again(change: Change, job: JobState) -> Granted:
    """The runner only now starts to count towards its first heartbeat, so a lease that is half gone is renewed."""
    deadline = job.lease_expires_at
    if deadline is None or deadline - change.now < leases.deadline(change.now) - deadline:
        deadline = leases.extend(change, job)
    return Granted(job.attempt, deadline, job.claimed_seq)


def _meet_the_gate(access: Access, change: Change, job: JobState) -> Refused | None:
    """Refuse the claim, or else set the job's admission and take the turn."""
    run, slug = change.run, slug_of(job.environment)
    # Grants in one environment take turns on this row, with each other and with changes to its rules.
    if not gate_queries.lock_protection(run.project_id, slug):
        return None
    change.now = sql.now()  # the wait for that lock may have been long
    rules_now, starter = Gate(run.project_id, run.id, change.now), Starter.of(access)
    protection, deployment = rules_now.protections[slug], rules_now.deployment_of(job)
    passes_freely = run.dry_run or (run.is_preview and slug_of(run.environment) in ("", slug))
    obstacle = "" if passes_freely else rules_now.obstacle(job, starter)
    if obstacle == gate.NOT_A_DEPLOYER:
        raise errors.forbidden(not_a_deployer(protection, starter), reason=obstacle, environment=slug)
    if obstacle in gate.WAITS:
        return Refused(GATED, run.id, job.id, change.now, protection.wait_seconds, obstacle, deployment)
    if deployment and obstacle == gate.SUPERSEDED:
        barring.supersede(change, deployment, turns.taken_by_later(deployment))
        change.save()
    elif deployment and obstacle == gate.REJECTED:  # a plan job that was running at the time
        barring.reject(change, deployment)
        change.save()
    if obstacle:
        return Refused("terminal", run.id, job.id, change.now)
    # A completion takes no such lock, so the last turn may have ended only just now. The grant's time must follow it.
    change.now = sql.now()
    job.admission = rules_now.admission(job, run)
    if deployment and job.admission == ADMITTED:
        turns.take(deployment, job.component, change.now)
    return None


def _reopen(change: Change, job: JobState) -> None:
    if job.completed_seq:
        EarlierCompletion.objects.create(
            job_id=job.id, attempt=job.attempt, runner_id=job.runner_id, seq=job.completed_seq
        )
    job.attempt += 1
    job.expiries, job.error_json, job.completed_seq = 0, "null", None
    change.emit("job.retried", job, attempt=job.attempt)
