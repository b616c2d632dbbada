"""The jobs to look at first, and the environments."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from orunbase.accounts.models import Project
from orunbase.core import clock
from orunbase.ui import cells
from orunbase.ui.sections import Table
from state.deployments.models import Deployment
from state.insights import flakes, job_totals
from state.insights.admin import wording
from state.insights.admin.wording import Compared
from state.insights.deploys import EnvironmentFigures
from state.insights.periods import Period
from state.runs import attempts
from state.runs.models import Job

LISTED_JOBS = 8


def of_jobs(project: Project, period: Period) -> list[Table]:
    slowest = job_totals.slowest(project.id, period, LISTED_JOBS)
    earlier = job_totals.named(project.id, period.before, [each.name for each in slowest])
    flakiest = flakes.flakiest(project.id, period, LISTED_JOBS)
    tries = job_totals.named(project.id, period, [each.name for each in flakiest])
    keys = [each.job_key for each in slowest] + [each.job_key for each in flakiest]
    kept = Job.objects.filter(run__retired=False).only("status", "attempt", "expiries").in_bulk(keys)

    def slow_row(job: job_totals.JobFigures) -> list[Any]:
        mean = Compared(wording.TIME, job.mean, earlier[job.name].mean if job.name in earlier else None)
        link = (case := kept.get(job.job_key)) and cells.link(case, job.name)
        return [link or job.name, mean.cell(), job.passes, wording.time(job.worked)]

    def flaky_row(job: flakes.Flaky) -> list[Any]:
        its = tries[job.name]
        case = kept.get(job.job_key)
        link = case and cells.anchor(cells.url_of(case, attempt=attempts.last_failed(case)), job.name)
        return [link or job.name, job.flakes, f"{its.failures:,} of {its.passes + its.failures:,}"]

    slow_rows, flaky_rows = list(map(slow_row, slowest)), list(map(flaky_row, flakiest))
    no_flake = "No job has both failed and passed on one commit."
    return [
        Table("Slowest jobs", ["Job", "Mean time", "Passes", "In all"], slow_rows, "No job has passed.", half=True),
        Table("Flakiest jobs", ["Job", "Flakes", "Attempts that failed"], flaky_rows, no_flake, half=True),
    ]


def of_environments(project: Project, shown: Sequence[EnvironmentFigures], deployed: int, start: date) -> Table:
    def row(environment: EnvironmentFigures) -> list[Any]:
        now, before = environment.now, environment.before
        history = cells.url_of(Deployment, project=project.id, environment=environment.name)
        is_comparable = before.succeeded and before.period.days_from(start) >= 7
        since = environment.failing_since
        return [
            cells.anchor(history, environment.name),
            Compared(wording.FREQUENCY, now.a_week(start), before.a_week(start) if is_comparable else None).cell(),
            Compared(wording.FAILURE, now.failure_rate, before.failure_rate).cell(),
            Compared(wording.TIME, now.recovery, before.recovery).cell(),
            cells.status("failed", f"failing for {cells.duration(clock.now() - since, 1)}")
            if since
            else cells.status("succeeded"),
        ]

    headings = ["Environment", "Deployments a week", "Failure rate", "Time to recover", "Last deployment"]
    note = f"These are {len(shown)} of the {deployed:,} that were deployed." * (deployed > len(shown))
    return Table("Environments", headings, list(map(row, shown)), "No deployment has ended in these days.", note=note)
