"""What every job verb goes through: the run's lock, the job's row, and then its own rule."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from django.db import OperationalError

from orunbase.accounts.access import Access
from orunbase.core import contention, sql
from orunbase.core.group_commit import SetAside, Write
from state.runs import changes, gate, queries
from state.runs.changes import Change
from state.runs.rules import JobState, RunState

T = TypeVar("T")

# Set when the database has failed a verb in this worker, until its next sweep has taken that for an outage.
has_failed = threading.Event()


@dataclass(slots=True)
class HeldRun:
    """A locked run, as the verbs before in this transaction have left it. Their jobs were all read ahead."""

    run: RunState | None
    now: datetime | None = None
    changed_jobs: set[int] = field(default_factory=set)
    any_job_may_have_changed: bool = False

    def has_changed(self, job: JobState) -> bool:
        return self.any_job_may_have_changed or job.id in self.changed_jobs

    def take_up(self, change: Change, job: JobState) -> None:
        self.run, self.now = change.run, change.now
        self.changed_jobs.update([job.id], change.concerned)
        self.any_job_may_have_changed |= change.concerns_every_job


class JobVerb(Write[T]):
    def __init__(
        self,
        access: Access,
        project_id: str,
        run_id: str,
        job_id: str,
        rule: Callable[[Change, JobState], T],
        *,
        meets_the_gate: bool = False,
    ) -> None:
        self.row = (project_id, run_id)
        self.lock = queries.locking_run(project_id, run_id)
        self.first = queries.reading_job(project_id, run_id, job_id)
        self._access, self._rule, self._meets_the_gate = access, rule, meets_the_gate

    def hold(self, locked: list[sql.Row]) -> HeldRun:
        return HeldRun(RunState(*locked[0]) if locked else None)

    def apply(self, held: HeldRun, found: list[sql.Row]) -> T:
        if held.run is None:
            raise changes.no_run()
        if self._meets_the_gate and held.run.may_be_gated and not self.is_apart:
            raise SetAside  # the gate takes a lock of its own, and reads much
        run = held.run.copy()
        gate.require_starter(self._access, run)
        if not found:
            raise changes.no_job()
        job, now = queries.as_job_and_now(found[0])
        if held.has_changed(job):
            job, now = queries.as_job_and_now(sql.rows_of_each([self.first])[0][0])
        change = Change(run, self._access.actor, max(now, held.now or now))
        result = self._rule(change, job)
        held.take_up(change, job)
        return result

    def result(self) -> T:
        if isinstance(self.outcome, OperationalError) and not contention.as_not_yet(self.outcome):
            has_failed.set()
        return super().result()
