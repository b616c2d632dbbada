"""What one change to a run adds to the metrics. It reads nothing, and counts nothing that is rolled back."""

from collections.abc import Callable
from datetime import datetime

from orunbase.core import after_commit, metrics
from state.deployments.rules import ADMITTED
from state.runs import rules
from state.runs.rules import JobState, RunState


class Tally:
    def __init__(self) -> None:
        self._pending: list[tuple[Callable[[float], None], float]] = []

    def job_moves(self, run: RunState, job: JobState, status: str, now: datetime) -> None:
        """Call it while the job has its old status. A retry was never queued, so it has no wait."""
        if job.status == rules.QUEUED:
            waits = metrics.gate_time if job.admission == ADMITTED else metrics.queue_time
            # A run's own time is from a node's clock, which may be ahead of the database's.
            self._pending.append((waits.observe, max(0, (now - (job.runnable_at or run.created_at)).total_seconds())))
        if status in rules.TERMINAL:
            self.jobs_ended("memoized" if job.memoized else status, 1)

    def jobs_ended(self, result: str, count: int) -> None:
        self._pending.append((metrics.jobs.labels(result).inc, count))

    def run_ended(self, result: str) -> None:
        self._pending.append((metrics.runs.labels(result).inc, 1))

    def count_after_commit(self) -> None:
        pending, self._pending = self._pending, []

        def count() -> None:
            for add, amount in pending:
                add(amount)

        if pending:
            after_commit.run(count)
