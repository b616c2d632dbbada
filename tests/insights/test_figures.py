"""Each figure of the page, against histories whose answers were worked out by hand. Today is 20 March."""

import pytest

from state.insights.admin import wording
from state.runs import expiry
from state.runs.models import Memo
from tests.console.helpers import Person
from tests.environments.helpers import APPLY, PLAN, Approver, deploy, pipeline, protect
from tests.insights.helpers import count, outcomes
from tests.objects.helpers import put_object
from tests.runs.helpers import start_run


def one_job(acme, time, seconds, outcome="succeeded", job="test", queued=0, **fields):
    run = start_run(acme.state, {job: []}, **fields)
    time.work(run, job, seconds, outcome, queued)
    return run


def test_a_better_week_against_a_worse_one(acme, time, insights):
    history = [
        # Days ago, seconds in the queue and at work, and the outcome. The first is in neither week.
        (14, 500, 5000, "succeeded"),
        (13, 20, 280, "succeeded"),
        (12, 30, 570, "succeeded"),
        (10, 40, 860, "succeeded"),
        (9, 99, 10, "failed"),
        (7, 99, 10, "failed"),
        (6, 2, 58, "succeeded"),
        (6, 4, 116, "succeeded"),
        (3, 6, 174, "succeeded"),
        (3, 99, 10, "failed"),
        (0, 12, 468, "succeeded"),
    ]
    for days_ago, queued, seconds, outcome in history:
        time.go_to(days_ago)
        one_job(acme, time, seconds, outcome, queued=queued)
    start_run(acme.state, {"test": []}).cancel()
    one_job(acme, time, 9000, "failed", labels={"dryRun": "true"})
    count()

    week = insights()
    assert week.verdict == (
        "CI is getting better. Against the 7 days before, runs pass more often, runs are faster and jobs wait less."
    )
    # Runs took 1, 2, 3 and 8 minutes, and 5, 10 and 15 in the week before.
    assert week.headlines["Success rate"] == ["80%", "▲ better, was 60%", "4 of 5 runs passed"]
    assert week.headlines["Run duration"] == ["2 min", "▼ better, was 10 min", "Median. 95% within 8 min"]
    assert week.headlines["Time in the queue"] == ["4.0 s", "▼ better, was 30 s", "Median. 95% within 12 s"]
    assert week.chart("runs") == {
        "Passed": [2, 0, 0, 1, 0, 0, 1],
        "Failed": [0, 0, 0, 1, 0, 0, 0],
        "Stopped": [0, 0, 0, 0, 0, 0, 1],
    }
    assert week.chart("success-rate") == {"Success rate": [100, None, None, 50, None, None, 100]}
    assert week.chart("run-duration")["Median"] == [60_000, None, None, 180_000, None, None, 480_000]
    assert week.chart("time-in-the-queue")["95th percentile"] == [4000, None, None, 6000, None, None, 12_000]
    assert week.table("day-by-day")[3][:6] == ["17 Mar", "1", "1", "0", "50%", "3 min"]
    # 58 + 116 + 174 + 468 = 816 s in four passes, and 280 + 570 + 860 = 1,710 s in three.
    assert week.table("slowest-jobs") == [["test", "3 min 24 s ▼ better, was 9 min 30 s", "4", "13 min 36 s"]]

    month = insights(30)
    assert month.verdict.startswith("It is too early to tell.")
    assert month.headlines["Success rate"] == ["72.7%", "", "8 of 11 runs passed"]
    assert month.table("slowest-jobs") == [["test", "15 min 40 s", "8", "2 h 5 min"]]  # 7,526 s


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("failures", "seconds", "verdict"),
    [
        (2, 100, "CI is getting worse. Against the 7 days before, runs fail more often."),
        (0, 120, "CI is better in part. Against the 7 days before, runs pass more often, but runs are slower."),
        (1, 94, "CI is steady. Against the 7 days before, runs pass about as often and take about as long."),
    ],
)
def test_the_other_verdicts(acme, time, insights, failures, seconds, verdict):
    for days_ago, its_failures, its_seconds in ((8, 1, 100), (1, failures, seconds)):
        time.go_to(days_ago)
        for number in range(5):
            one_job(acme, time, its_seconds, "failed" if number < its_failures else "succeeded")
    time.go_to(0)
    count()
    assert insights().verdict == verdict


def test_a_job_is_in_the_queue_from_when_its_dependencies_have_passed(acme, time, insights):
    run = start_run(acme.state, {"build": [], "test": ["build"], "retried": []})
    time.work(run, "build", 100, queued=3)
    time.work(run, "test", 50, queued=7)
    time.work(run, "retried", 10, "failed")
    time.work(run, "retried", 20, queued=600)
    count()
    page = insights()
    assert page.headlines["Time in the queue"] == ["3.0 s", "", "Median. 95% within 7.0 s"]
    assert page.headlines["Run duration"][0] == "13 min 10 s"
    assert [row[:2] for row in page.table("slowest-jobs")] == [
        ["build", "1 min 40 s"],
        ["test", "50 s"],
        ["retried", "20 s"],
    ]


@pytest.mark.parametrize("counts_often", [True, False])
def test_flakes(acme, time, insights, counts_often):
    def attempt(job, outcome, commit, **git):
        run = one_job(acme, time, 5, outcome, job, git={"commit": commit, **git})
        if counts_often:
            count()
        return run

    time.go_to(13)
    time.work(attempt("e2e", "failed", "a0"), "e2e", 5)  # in the week before
    time.go_to(0)
    retried = attempt("e2e", "failed", "a1")
    time.work(retried, "e2e", 5, "failed")
    time.work(retried, "e2e", 5)  # 1: two failures on one commit are one flake
    attempt("e2e", "failed", "a2")
    attempt("e2e", "succeeded", "a2")  # 2: a second run passes
    attempt("unit", "succeeded", "a2")
    attempt("unit", "failed", "a2")  # 3: it passed first
    attempt("lint", "failed", "a3")
    attempt("lint", "succeeded", "a4")  # a fix
    attempt("lint", "failed", "a4", dirty=True)  # other code
    attempt("lint", "failed", "")
    attempt("lint", "succeeded", "")
    count()
    page = insights()
    assert page.headlines["Flakes"][:2] == ["3", "▲ worse, was 1"]
    assert page.table("flakiest-jobs") == [["e2e", "2", "3 of 5"], ["unit", "1", "1 of 2"]]


def test_a_flaky_job_links_to_an_attempt_that_failed(acme, time, insights):
    time.go_to(0)
    time.work(one_job(acme, time, 5, "failed", "e2e", git={"commit": "a1"}), "e2e", 5)
    lost = one_job(acme, time, 5, "failed", "lint", git={"commit": "a1"})
    lost.claim("lint", retry=True)
    time.wait(minutes=10)
    expiry._expire(acme.project.id, lost.id, "lint", time.now)
    time.work(lost, "lint", 5)
    one_job(acme, time, 5, "succeeded", "unit", git={"commit": "a1"})
    time.work(one_job(acme, time, 5, "failed", "unit", git={"commit": "a1"}), "unit", 5, "failed")
    count()
    links = [link for link in insights().page.links if "attempt=" in link]
    viewer = Person(acme.member("viewer"))
    assert ["Status ✕ failed" in viewer.get(link).text for link in links] == [True] * 3


def test_another_projects_pass_on_the_commit_is_no_flake(acme, rival, time, insights):
    one_job(rival, time, 5, git={"commit": "c0ffee"})
    one_job(acme, time, 5, "failed", git={"commit": "c0ffee"})
    count()
    page = insights()
    assert (page.headlines["Flakes"][0], page.headlines["Success rate"][2]) == ("0", "0 of 1 run passed")


@pytest.mark.parametrize(
    ("knows_makers", "saved", "share"), [(True, "18 min 20 s", "84.6%"), (False, "16 min 40 s", "83.3%")]
)
def test_time_saved_by_memoization(acme, time, insights, knows_makers, saved, share):
    def build(inputs, seconds=None):
        run = start_run(acme.state, {"build": []})
        if seconds:
            result = put_object(acme.state, f'{{"of":"{inputs}"}}'.encode(), "job-result")
            time.work(run, "build", seconds, resultDigest=result, jobInputHash=inputs)
        else:
            assert run.claim("build", hermetic=True, jobInputHash=inputs)["cached"]
        time.wait(1)
        if not knows_makers:
            Memo.objects.update(maker_key=None)

    time.go_to(13)
    build("sha256:1", 300)
    build("sha256:1")
    count()
    time.go_to(0)
    build("sha256:1")
    build("sha256:1")
    build("sha256:2", 200)
    build("sha256:2")
    build("sha256:1")
    count()
    page = insights()
    # 200 s were worked. 300 + 300 + 200 + 300 s were saved, but with no maker the last counts as the latest pass.
    assert page.headlines["Time saved"] == [saved, "▲ up, was 5 min", f"4 memoized jobs, {share} of job time"]
    assert page.chart("time-saved-by-memoization")["Saved"][-1] == (1_100_000 if knows_makers else 1_000_000)
    assert page.table("slowest-jobs") == [["build", "3 min 20 s ▼ better, was 5 min", "1", "3 min 20 s"]]


def test_deployments_their_failures_and_their_recovery(acme, time, insights):
    def ship(days_ago, hour, outcome="succeeded", environment="production"):
        time.go_to(days_ago, hour)
        return one_job(acme, time, 60, outcome, f"api.{environment}.ship")

    ship(16, 9, "failed")  # before both weeks
    ship(13, 9)  # recovered in 3 days
    ship(6, 9)
    ship(5, 22, "failed")
    ship(5, 23, "failed")
    ship(4, 3)  # in 5 hours, from the first of the two
    retried = ship(3, 9, "failed")
    time.work(retried, "api.production.ship", 60, "failed")
    time.work(retried, "api.production.ship", 60, queued=480)  # in 10 minutes
    ship(2, 9, "failed")
    ship(2, 11)  # in 2 hours
    ship(1, 9)
    ship(1, 10, environment="staging")
    # Staging fails, so production is never begun.
    blocked = start_run(acme.state, {"api.staging.ship": [], "api.production.ship": ["api.staging.ship"]})
    time.work(blocked, "api.staging.ship", 60, "failed")
    time.go_to(0, 12)
    count()
    page = insights()
    # Production has 5 successes and 4 failures.
    assert page.table("environments") == [
        ["production", "5 ▲ up, was 1", "44.4% ▲ worse, was 0%", "2 h ▼ better, was 3 d", "✓ succeeded"],
        ["staging", "1", "50%", "—", "✕ failing for 1 d"],
    ]
    assert page.chart("deployments-to-production") == {
        "Succeeded": [1, 0, 1, 1, 1, 1, 0],
        "Failed": [0, 2, 0, 1, 1, 0, 0],
    }
    assert insights(30).table("environments")[0][1:3] == ["2.5", "45.5%"]  # 6 in its 17 days, and 5 of 11


def test_rare_deployments_that_double_are_not_steady(acme, time, insights):
    for days_ago in (179, 20, 10):
        time.go_to(days_ago)
        one_job(acme, time, 60, job="api.production.ship")
    time.go_to(0)
    count()
    assert insights(90).table("environments")[0][1] == "0.2 ▲ up, was 0.1"


def test_a_young_project_has_not_grown_busier(acme, time, insights):
    for days_ago in range(41, -1, -1):
        time.go_to(days_ago)
        time.work(one_job(acme, time, 60, "failed", "api.production.ship"), "api.production.ship", 60)
    count()
    month, quarter = insights(30), insights(90)
    assert [page.table("environments")[0][1] for page in (month, quarter)] == ["7 steady, was 7", "7"]
    assert month.headlines["Flakes"][:2] == ["30", ""]
    assert insights().headlines["Flakes"][:2] == ["7", "steady, was 7"]


def test_a_deployment_of_only_some_components_succeeds_once_it_is_idle(acme, time, insights):
    plan, ship = "api.production.plan", "api.production.ship"

    def only_the_api(hour, *outcomes):
        time.go_to(1, hour)
        run = start_run(acme.state, {plan: [], ship: [plan], "web.production.ship": []})
        for job, outcome in zip((plan, ship), outcomes, strict=False):
            time.work(run, job, 60, outcome)
        count()
        return run

    only_the_api(9, "succeeded", "failed")
    only_the_api(10, "succeeded")  # it stopped half-way
    last = only_the_api(12, "succeeded", "succeeded")
    assert insights().table("environments")[0][1:3] == ["0", "100%"]
    time.go_to(0)
    count()
    assert insights().table("environments") == [["production", "1", "50%", "3 h", "✓ succeeded"]]
    time.work(last, "web.production.ship", 60, "failed")  # a lane came back
    count()
    assert insights().table("environments")[0][1:4] == ["0", "100%", "—"]


def test_a_wait_at_the_gate_a_rejection_and_a_failed_plan(acme, time, insights):
    protect(acme, approvals=1, planJobs=["plan"])
    approver = Approver(acme)
    approved, rejected, broken = (deploy(pipeline(acme), {PLAN: [], APPLY: [PLAN]}) for _ in range(3))
    time.work(approved, PLAN, 10, queued=2)
    time.work(broken, PLAN, 10, "failed")
    approver.reject(rejected)
    approver.approve(approved)
    time.work(approved, APPLY, 10, queued=100)
    count()
    page = insights()
    assert outcomes() == (1, 1, 1)
    assert page.headlines["Time in the queue"][2] == "Median. 95% within 2.0 s"
    assert page.table("environments") == [["production", "1", "0%", "—", "✓ succeeded"]]


def test_idle_and_canceled_runs(acme, time, insights):
    filtered, untouched, dropped, failed, canceled = (start_run(acme.state, {"a": [], "b": []}) for _ in range(5))
    time.work(filtered, "a", 90)
    time.work(failed, "a", 1, "failed")
    time.work(canceled, "a", 1, "failed")
    canceled.cancel()
    time.work(dropped, "a", 1)
    dropped.claim("b")
    time.wait(minutes=5)
    expiry._expire(acme.project.id, dropped.id, "b", time.now)
    count()
    assert outcomes() == (0, 1, 0)

    time.wait(hours=1)
    count()
    assert outcomes() == (1, 2, 2)
    assert insights().headlines["Run duration"][0] == "1 min 30 s"

    time.work(untouched, "a", 1)
    time.work(untouched, "b", 1)
    time.work(filtered, "b", 1, "failed")
    count()
    assert outcomes() == (1, 3, 1)


@pytest.mark.one_database
def test_a_rate_is_never_rounded_to_all_or_nothing():
    assert [wording.percent(each) for each in (0, 0.01, 99.99, 100)] == ["0%", "0.1%", "99.9%", "100%"]
