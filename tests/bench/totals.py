"""Insights' totals, in a process with a server's settings."""

import os
from datetime import date

from django.db import transaction

from orunbase.accounts.models import Project
from orunbase.core import clock, sql
from state.insights import counting, job_totals, periods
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


def repeat_daily():
    """Give every earlier block of days that a page reads the jobs that have run, once for each of its days."""
    sql.execute("CREATE TEMPORARY TABLE model AS SELECT * FROM insights_jobtotal WHERE days = 1")
    copying = """INSERT INTO insights_jobtotal (project_id, days, since, name, passes, failures, worked, job_key)
                 SELECT project_id, %s, %s, name, passes * %s, 0, worked * %s, job_key FROM model
                 ORDER BY name ON CONFLICT DO NOTHING"""
    for days in job_totals.BLOCKS:
        for since in range(periods.earliest_shown().toordinal(), clock.now().toordinal()):
            if since % days == 0:
                with transaction.atomic():
                    sql.execute(copying, days, date.fromordinal(since), days, days)
    analyze()
