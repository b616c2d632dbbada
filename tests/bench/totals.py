"""Insights' totals, in a process with a server's settings."""

import os
from datetime import timedelta

from django.db import transaction

from orunbase.accounts.models import Project
from orunbase.core import clock, sql
from state.insights import counting, job_totals, periods, reading
from state.insights.models import Due
from state.runs import reporting
from state.runs.models import Run
from tests.bench.bulk import analyze
from tests.support.processes import CpuMeter


def catch_up():
    """So that the server's own duty has nothing left to do."""
    reporting.catch_up()
    while Due.objects.filter(at__lte=clock.now()).exists():
        counting.count_due()


def busiest_project():
    return Run.objects.latest("pk").project_id


def cost_of_counting(database_pids):
    """The CPU µs for each job of the default project."""
    project, meter = Project.objects.get(slug="default"), CpuMeter([os.getpid(), *database_pids])
    counting.count_afresh(project)
    return meter.seconds() * 1e6 / sum(run.job_count for run in project.runs.all())


def repeat_daily(run_id):
    """Add this run's jobs to each earlier day that a page shows."""
    run = Run.objects.get(ulid=run_id)
    endings = [each for after in range(0, run.seq, 1000) for each in reading.endings(run, after, after + 1000)]
    while run.created_at.date() > periods.earliest_shown():
        run.created_at -= timedelta(days=1)
        with transaction.atomic():
            sql.rows_of_each(list(job_totals.adding(run.project_id, endings)))
    analyze()
