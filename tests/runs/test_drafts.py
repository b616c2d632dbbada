"""A large run is written in short transactions on SQLite, and nobody sees it until it is whole."""

import itertools
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import connection

from orunbase.core import clock, sql
from state.objects import long_writes
from state.objects.models import StoredObject
from state.runs import drafts, retention, verification
from state.runs.models import Edge, Job, Run
from state.usage import quotas
from tests.runs.helpers import RunClient, bare, run_body, start_run
from tests.support.http import data, error

pytestmark = pytest.mark.skipif(sql.POSTGRES, reason="PostgreSQL has many writers")

PLAN = {f"j{n:02}": [f"j{dep:02}" for dep in range(max(0, n - 3), n)] for n in range(20)}


@pytest.fixture
def between_steps(monkeypatch):
    """Takes what to do after each step, given its number."""

    def install(action):
        numbers = itertools.count(1)
        monkeypatch.setattr(drafts, "STEP", 20)
        pausing = SimpleNamespace(monotonic=float, sleep=lambda _: action(next(numbers)))
        monkeypatch.setattr(long_writes, "time", pausing)

    return install


def rows_after_retention():
    while retention.remove_expired():
        pass
    return Run.with_retired.count(), Job.objects.count(), Edge.objects.count()


@pytest.mark.django_db(transaction=True)
def test_heartbeats_commit_between_the_steps_and_the_run_appears_only_when_whole(acme, rival, between_steps):
    other, body, written = start_run(rival.state, {"a": []}), run_body(acme.state, PLAN), [1]
    other.claim("a")
    run = RunClient(acme.state, body["runId"])

    def look(_):
        assert not connection.in_atomic_block
        bare(other.heartbeat("a"))
        assert not retention.remove_expired()
        assert data(acme.state.get("/runs"))["runs"] == []
        assert quotas.used(acme.organization, quotas.RUNS_PER_DAY) == 0
        error(run.verb("j00", ":claim"), 404, "not_found")
        written.append(Job.objects.count() + Edge.objects.count())

    between_steps(look)
    assert data(acme.state.post("/runs", json=body), 201)["run"]["status"] == "pending"
    assert written[-1] == 1 + 20 + 54
    assert max(after - before for before, after in itertools.pairwise(written)) == 20
    assert list(verification.run(Run.objects.get(ulid=run.id))) == []
    run.finish("j00")
    assert (run.frontier(), run.kinds()[0]) == (["j01"], "run.created")


@pytest.mark.parametrize("step", [2, 9])
def test_a_lane_that_is_overtaken_joins_the_other_ones_run(acme, between_steps, monkeypatch, step):
    body = run_body(acme.state, PLAN)

    def overtake(number):
        if number == step:
            monkeypatch.setattr(drafts, "STEP", 1000)
            data(acme.state.post("/runs", json=body), 201)

    between_steps(overtake)
    assert data(acme.state.post("/runs", json=body), 200)["run"]["runId"] == body["runId"]
    assert rows_after_retention() == (1, 20, 54)


@pytest.mark.parametrize("is_same_run", [False, True])
def test_a_draft_is_refused_if_another_run_takes_the_last_of_the_quota_meanwhile(
    acme, between_steps, monkeypatch, settings, is_same_run
):
    settings.QUOTA_RUNS_PER_DAY = 1
    slow = run_body(acme.state, PLAN)
    quick = slow if is_same_run else run_body(acme.state, PLAN)

    def overtake(number):
        if number == 2:
            monkeypatch.setattr(drafts, "STEP", 1000)
            data(acme.state.post("/runs", json=quick), 201)

    between_steps(overtake)
    response = acme.state.post("/runs", json=slow)
    if is_same_run:
        data(response, 200)
    else:
        assert error(response, 409, "quota_exceeded")["details"] == {"quota": "runs_per_day", "used": 1, "limit": 1}
    assert rows_after_retention() == (1, 20, 54)
    assert Run.objects.get().ulid == quick["runId"]


def test_a_plan_that_is_collected_meanwhile_leaves_no_run(acme, between_steps):
    between_steps(lambda _: StoredObject.objects.all().delete())
    assert acme.state.post("/runs", json=run_body(acme.state, PLAN)).json()["error"]["code"] == "object_missing"
    assert rows_after_retention() == (0, 0, 0)


def test_a_draft_whose_worker_is_lost_is_removed_and_never_revealed(acme, between_steps):
    def freeze_for_hours(number):
        if number == 7:
            Run.with_retired.update(created_at=clock.now() - timedelta(hours=2))
            assert rows_after_retention() == (0, 0, 0)

    between_steps(freeze_for_hours)
    assert acme.state.post("/runs", json=run_body(acme.state, PLAN)).status_code == 503
    assert (Run.with_retired.count(), Job.objects.count(), Edge.objects.count()) == (0, 0, 0)
