"""The runs and jobs that other rows name by their ids. The id of one that is gone stays, as text."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from orunbase.ui import cells
from state.runs.admin import origins
from state.runs.models import Job, Run, RunStatus


class Mention(NamedTuple):
    project_id: str
    run_id: str
    job_id: str
    at: datetime


class Mentions:
    def __init__(self, mentions: Iterable[Mention]) -> None:
        named = [each for each in mentions if each.run_id]
        runs = Run.objects.filter(ulid__in={each.run_id for each in named})
        projects = {each.project_id for each in named}
        runs = runs.only(*origins.COLUMNS, "created_at", "status", "finished_at")
        self._runs = {(run.project_id, run.ulid): run for run in runs if run.project_id in projects}
        jobs = Job.objects.filter(run__in=self._runs.values(), name__in={each.job_id for each in named})
        self._jobs = {(job.run_id, job.name): job for job in jobs.only("run", "name")}

    def run_of(self, mention: Mention) -> Run | None:
        run = self._runs.get((mention.project_id, mention.run_id))
        # A later run may have taken a removed one's id.
        return run if run and run.created_at <= mention.at else None

    def run(self, mention: Mention) -> Any:
        if run := self.run_of(mention):
            return origins.link(run)
        return mention.run_id and cells.lines(
            [cells.code(mention.run_id), cells.subtle("removed, after its retention")]
        )

    def job(self, mention: Mention) -> Any:
        run = self.run_of(mention)
        job = run and self._jobs.get((run.pk, mention.job_id))
        return cells.link(job) if job else mention.job_id

    def is_after_cancel(self, mention: Mention) -> bool:
        run = self.run_of(mention)
        return bool(run and run.status == RunStatus.CANCELED and run.finished_at and run.finished_at <= mention.at)
