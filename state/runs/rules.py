"""A run and a job as the verbs see them, and the rules over them that need no database."""

from dataclasses import dataclass, fields
from datetime import datetime
from operator import attrgetter

# Plain strings, as the verbs compare them on every request. The models' choices have the same values.
QUEUED, CLAIMED, SUCCEEDED = "queued", "claimed", "succeeded"
FAILED, TIMED_OUT, CANCELED = "failed", "timed_out", "canceled"
PENDING, RUNNING = "pending", "running"

RETRYABLE = (FAILED, TIMED_OUT)
TERMINAL = (SUCCEEDED, FAILED, TIMED_OUT, CANCELED)
FINAL = (SUCCEEDED, FAILED, CANCELED)

MAX_EXPIRIES = 5


@dataclass(slots=True)
class RunState:
    id: int
    project_id: str
    ulid: str
    dry_run: bool
    environment: str
    starter_key: str
    is_preview: bool
    created_at: datetime
    may_be_gated: bool  # its project protects some environment
    status: str
    started_at: datetime | None
    finished_at: datetime | None
    idle_since: datetime
    queued: int
    runnable: int
    running: int
    succeeded: int
    failed: int
    seq: int
    unannounced_from: int | None

    def copy(self) -> "RunState":
        return RunState(*_run_values(self))


_run_values = attrgetter(*(field.name for field in fields(RunState)))


@dataclass(slots=True)
class JobState:
    id: int
    name: str
    component: str
    environment: str
    waiting_on: int
    log_chunks: int
    log_bytes: int
    status: str
    attempt: int
    expiries: int
    memoized: bool
    runnable_at: datetime | None
    started_at: datetime | None
    finished_at: datetime | None
    error_json: str
    result_digest: str
    input_hash: str | None
    maker_key: int | None
    completed_seq: int | None
    runner_id: str
    holder_id: str
    epochless: bool
    admission: str
    lease_expires_at: datetime | None
    claim_key: str
    claimed_seq: int

    def is_attempt_of(self, runner_id: str, lease_epoch: int | None) -> bool:
        """Contract 1 has no epoch, and gives None."""
        return self.runner_id == runner_id and lease_epoch in (None, self.attempt)

    def is_leased_to(self, runner_id: str, lease_epoch: int | None) -> bool:
        """Whether the lease is live. Only the sweep reads the deadline."""
        return self.status == CLAIMED and self.is_attempt_of(runner_id, lease_epoch)


def claim_refusal(run_status: str, job_status: str, waiting_on: int, *, retry: bool) -> str | None:
    """Why a claim is refused, or None if it can be granted."""
    if run_status == CANCELED or (job_status in TERMINAL and not (retry and job_status in RETRYABLE)):
        return "terminal"
    if waiting_on:
        return "deps_not_ready"
    return "job_held" if job_status == CLAIMED else None


def stored_key(key: str, attempt: int) -> str:
    """It names its attempt, as a node of release 0.1.0 grants the next one and leaves the key in place."""
    return key and f"{attempt}:{key}"


def has_won(key: str, claim_key: str, attempt: int) -> bool:
    """Whether a claim with this key was granted or memoized in the job's current attempt."""
    return bool(key) and claim_key == stored_key(key, attempt)


def run_status(run: RunState) -> str:
    if run.status == CANCELED:
        return CANCELED
    if run.failed:
        return FAILED
    if not run.queued and not run.running:
        return SUCCEEDED
    return RUNNING if run.started_at else PENDING


def is_finished(run: RunState) -> bool:
    return run.status in FINAL and not run.running and not run.runnable
