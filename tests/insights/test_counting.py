"""Nothing is counted twice or lost, however the counting is timed, cut up or interrupted."""

import random
import time as real_time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from orunbase.accounts.models import Organization
from orunbase.core import sql
from state.insights import counting, flakes, job_totals, reading
from state.insights.models import CountedRun, Due, Failure, JobTotal
from state.insights.periods import Period
from state.runs import reporting, retention
from state.runs.models import Job, Run
from tests.insights.helpers import count, outcomes, totals
from tests.runs.helpers import start_run

SHIP, TEST = "api.dev.ship", "api.dev.test"


def flaky_deploy(tenant, time):
    run = start_run(tenant.state, {TEST: [], SHIP: [TEST]})
    time.work(run, TEST, 10, "failed")
    time.work(run, TEST, 20)
    time.work(run, SHIP, 30, queued=4)
    return run


def job_counts():
    rows = JobTotal.objects.filter(days=1).order_by("name")
    return list(rows.values_list("name", "passes", "failures"))


def test_a_run_that_ends_twice_counts_once(acme, time, insights):
    run = start_run(acme.state, {TEST: []})
    time.work(run, TEST, 10, "failed")
    count()
    assert (outcomes(), job_counts()) == ((0, 1, 0), [(TEST, 0, 1)])
    time.wait(days=1)
    time.work(run, TEST, 20)
    count()
    assert (outcomes(), job_counts()) == ((1, 0, 0), [(TEST, 1, 1)])
    assert insights().chart("runs")["Passed"][-2:] == [1, 0]

    before = totals()
    Run.objects.update(unreported=True)
    count()
    assert totals() == before
    assert not Due.objects.exists()


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))])
def test_counting_in_pieces_along_the_way_equals_counting_afresh(acme, time, monkeypatch, seed):
    chance, names = random.Random(seed), [f"{name}.{place}.ship" for name in "ab" for place in ("dev", "qa")]
    monkeypatch.setattr(counting, "EVENTS_PER_BATCH", 3)
    time.go_to(5)
    left = [
        (start_run(acme.state, dict.fromkeys(names, ()), git={"commit": chance.choice("xy")}), names.copy())
        for _ in range(5)
    ]
    for _ in range(22):
        run, jobs = chance.choice([each for each in left if each[1]])
        job, outcome = chance.choice(jobs), chance.choice(["succeeded", "succeeded", "failed"])
        time.work(run, job, chance.randrange(1, 500), outcome, queued=chance.choice([1, 30, 20_000]))
        jobs[:] = [each for each in jobs if each != job or outcome == "failed"]
        for step in chance.choices([reporting.report_quiet_runs, counting.count_due], k=3):
            step()
    time.go_to(-5)
    count()
    in_pieces, flaky = totals(), sorted(Failure.objects.values_list("code", "name", "is_flake"))
    assert sum(outcomes()) == 5
    assert sum(JobTotal.objects.filter(days=1).values_list("passes", flat=True)) == 20 - sum(len(j) for _, j in left)

    monkeypatch.setattr(counting, "EVENTS_PER_BATCH", 3000)
    counting.count_afresh(acme.project)
    # Either of a flake's failures may stand for it.
    assert totals() | {"Failure": []} == in_pieces | {"Failure": []}
    assert sorted(Failure.objects.values_list("code", "name", "is_flake")) == flaky


def meanwhile(monkeypatch, interruption):
    """Once, after a batch has read its runs and before it saves."""
    real = flakes.noting

    def interrupted(*arguments):
        monkeypatch.setattr(flakes, "noting", real)
        interruption()
        return real(*arguments)

    monkeypatch.setattr(flakes, "noting", interrupted)


@pytest.mark.parametrize("is_the_first_batch", [True, False])
def test_of_two_workers_that_count_a_run_one_saves(acme, time, monkeypatch, is_the_first_batch):
    runs = 1 if is_the_first_batch else 2
    for _ in range(runs):
        count()
        flaky_deploy(acme, time)
    meanwhile(monkeypatch, counting.count_due)
    count()
    assert (outcomes(), job_counts()) == ((runs, 0, 0), [(SHIP, runs, 0), (TEST, runs, runs)])


def test_a_retry_during_a_count_is_not_lost(acme, time, monkeypatch):
    run = start_run(acme.state, {TEST: []})
    time.work(run, TEST, 10, "failed")
    meanwhile(monkeypatch, lambda: (time.work(run, TEST, 10), reporting.report_quiet_runs()))
    count()
    assert (outcomes(), job_counts()) == ((1, 0, 0), [(TEST, 1, 1)])


def test_a_batch_that_dies_half_saved_leaves_nothing_and_is_done_again(acme, time, monkeypatch):
    flaky_deploy(acme, time)
    reporting.report_quiet_runs()
    nothing, defer = totals(), sql.defer

    def die_before_the_marks(statement):
        if CountedRun._meta.db_table in statement[0]:
            assert job_counts()
            raise OperationalError("gone")
        defer(statement)

    with monkeypatch.context() as patch:
        patch.setattr(sql, "defer", die_before_the_marks)
        with pytest.raises(OperationalError):
            counting.count_due()
    assert totals() == nothing
    count()
    assert (outcomes(), job_counts()) == ((1, 0, 0), [(SHIP, 1, 0), (TEST, 1, 1)])


def test_a_run_is_counted_before_retention_removes_it_and_its_totals_stay(acme, time, insights, monkeypatch):
    monkeypatch.setattr(counting, "EVENTS_PER_BATCH", 4)
    time.go_to(3)
    flaky_deploy(acme, time)
    time.work(start_run(acme.state, {"begun": [], "left": []}), "begun", 5)
    reporting.report_quiet_runs()
    Organization.objects.update(run_retention_days=1)
    time.go_to(0)
    while retention.remove_expired():
        pass
    assert [rows.count() for rows in (Run.with_retired, CountedRun.objects, Due.objects)] == [0, 0, 0]
    page = insights()
    assert page.headlines["Success rate"][2] == "2 of 2 runs passed"
    assert page.table("flakiest-jobs") == [[TEST, "1", "1 of 2"]]
    assert page.table("environments") == [["dev", "1", "50%", "54 s", "✓ succeeded"]]
    assert not [link for link in page.page.links if "/runs/job/" in link]


def test_a_run_that_an_earlier_release_finishes_unannounced_is_counted(acme, time, insights):
    run = start_run(acme.state, {"build": [], "test": ["build"]})
    count()
    time.work(run, "build", 10, queued=3)
    time.work(run, "test", 10, queued=8)
    Run.objects.update(unreported=False)
    Job.objects.update(runnable_at=None)
    time.wait(hours=1)
    count()
    assert outcomes() == (1, 0, 0)
    assert insights().headlines["Time in the queue"][2] == "Median. 95% within 3.0 s"


def test_totals_that_name_a_job_go_once_no_page_can_show_them(acme, time, insights):
    for days_ago in (180, 179, 0):
        time.go_to(days_ago)
        flaky_deploy(acme, time)
        count()
    assert len(job_counts()) == 4
    assert outcomes() == (3, 0, 0)
    assert Failure.objects.count() == 2
    assert insights(90).table("slowest-jobs")[0][:2] == [SHIP, "30 s steady, was 30 s"]


def test_blocks_of_days_add_up_to_exactly_each_period(acme, time):
    time.work(start_run(acme.state, {"test": []}), "test", 1)
    run = Run.objects.get()
    [ending] = reading.endings(run, 0, run.seq)
    for number in range(206):  # each day's pass takes a second longer
        time.go_to(180 - number)
        run.created_at = time.now
        longer = ending._replace(at=ending.job.started_at + timedelta(seconds=number))
        sql.rows_of_each(list(job_totals.adding(acme.project.id, [longer])))
        for days in (7, 30, 90) if number > 180 else ():
            now = Period.of_the_last(days)
            for period, last in ((now, number), (now.before, number - days)):
                found = job_totals.named(acme.project.id, period, ["test"])["test"]
                assert (found.passes, found.worked) == (days, 1000 * sum(range(last - days + 1, last + 1)))


def test_with_nothing_due_the_duty_makes_one_query(acme, time):
    flaky_deploy(acme, time)
    start_run(acme.state, {"waits": []})
    count()
    with CaptureQueriesContext(connection) as queries:
        assert not counting.count_due()
    assert len(queries) == 1


@pytest.mark.slow
def test_real_workers_and_others_count_at_once(live):
    def play(_):
        run = start_run(live.state_as(live.admin_key), {TEST: []})
        run.finish(TEST, "failed")
        reporting.report_quiet_runs()
        counting.count_due()
        run.finish(TEST)
        connection.close()

    assert live.admin_key
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(play, range(60)))
    deadline = real_time.monotonic() + 60
    while Run.objects.filter(unreported=True).exists() or Due.objects.exists():
        assert real_time.monotonic() < deadline
        real_time.sleep(0.2)
    assert outcomes() == (60, 0, 0)
    assert [sum(each) for each in zip(*(row[1:] for row in job_counts()), strict=True)] == [60, 60]
