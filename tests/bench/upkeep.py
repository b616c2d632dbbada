"""The work that reads or removes much of an installation, each measured in a new process with its settings."""

import io
import itertools
import os
import statistics
import tempfile
import time
from dataclasses import replace

from django.core.management import call_command
from django.utils.module_loading import autodiscover_modules

from orunbase.accounts.models import Organization
from orunbase.core import duties, verification
from state.runs import retention
from tests.bench.aging import row_counts
from tests.support.processes import CpuMeter, peak_megabytes


def _rows():
    return sum(row_counts().values())


def _measured(work, database_pids):
    meter, started = CpuMeter([os.getpid(), *database_pids]), time.perf_counter()
    work()
    return time.perf_counter() - started, meter.seconds(), peak_megabytes(os.getpid())


def backup(database_pids):
    with tempfile.TemporaryDirectory(prefix="orunbase-bench-") as folder:
        return _rows(), *_measured(
            lambda: call_command("backup", f"{folder}/all.zip", stdout=io.StringIO()), database_pids
        )


def verify(database_pids, most_runs):
    """All of it runs, but past `most_runs` it examines only evenly spread batches of runs, and scales their cost."""
    autodiscover_modules("verification")
    [(place, check)] = [pair for pair in enumerate(verification.registered) if pair[1].subject == "runs"]
    runs, turns, samples = check.rows.count(), itertools.count(), []
    step = -(-runs // most_runs)

    def examine_some(batch):
        problems = []
        if batch and next(turns) % step == 0:
            samples.append((len(batch), *_measured(lambda: problems.extend(check.examine_batch(batch)), database_pids)))
        return problems

    verification.registered[place] = replace(check, examine_batch=examine_some)
    seconds, cpu_seconds, megabytes = _measured(lambda: call_command("verify", stdout=io.StringIO()), database_pids)
    examined, their_seconds, their_cpu_seconds, _ = map(sum, zip(*samples, strict=True))
    skipped = runs / examined - 1
    return _rows(), seconds + skipped * their_seconds, cpu_seconds + skipped * their_cpu_seconds, megabytes


def remove_oldest(database_pids, days):
    """The oldest two days go."""

    def work():
        while retention.remove_expired():
            pass

    before = _rows()
    Organization.objects.update(run_retention_days=days - 2)
    figures = _measured(work, database_pids)
    return before - _rows(), *figures


def idle_duties(database_pids, times):
    """The CPU ms of each duty, when it finds nothing to do."""
    autodiscover_modules("duties")
    return {
        duty.name: statistics.median(_measured(duty.work, database_pids)[1] for _ in range(times)) * 1000
        for duty in duties.registered
    }
