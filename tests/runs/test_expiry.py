from datetime import timedelta

import pytest
from django.db import OperationalError

from orunbase.core import clock
from state.runs import expiry, queries
from state.runs.models import Job, LogChunk, Sweep
from tests.runs.helpers import bare, start_run
from tests.support.http import data, error
from tests.support.programs import eventually
from tests.support.tenant import Tenant


def sweep_past_deadline(name, *, last_sweep=timedelta(0)):
    now = clock.now()
    Job.objects.filter(name=name, status="claimed").update(lease_expires_at=now - timedelta(seconds=1))
    Sweep(pk=1, last_sweep=now - last_sweep, grace_until=now - timedelta(hours=1)).save()
    expiry.sweep()


@pytest.fixture
def run(acme):
    run = start_run(acme.state, {"a": [], "b": []})
    run.claim("a")
    return run


def test_an_expired_job_is_queued_again_and_its_holder_is_fenced(run):
    run.claim("b")
    sweep_past_deadline("a")
    job = run.jobs()["a"]
    assert (job["status"], job["attempt"], job["runnerId"], job["leaseExpiresAt"]) == ("queued", 2, None, None)
    assert run.jobs()["b"]["status"] == "claimed"
    assert run.log()["events"][-1]["actor"]["type"] == "system"
    data(run.append("a", "last words"))
    assert LogChunk.objects.get().attempt == 1
    assert run.claim("a")["leaseEpoch"] == 2
    error(run.heartbeat("a", 1), 409, "lease_lost")
    error(run.complete("a", 1), 409, "lease_lost")


def test_the_holder_may_renew_until_the_sweep_comes(run):
    Job.objects.filter(name="a").update(lease_expires_at=clock.now() - timedelta(hours=1))
    bare(run.heartbeat("a"))
    sweep_past_deadline("b")
    assert run.jobs()["a"]["status"] == "claimed"


def test_the_fifth_expiry_times_out_and_a_retry_counts_afresh(run):
    for attempt in range(2, 6):
        sweep_past_deadline("a")
        assert run.claim("a")["attempt"] == attempt
    sweep_past_deadline("a")
    assert run.jobs()["a"]["status"] == "timed_out"
    assert [event["payload"]["reason"] for event in run.log()["events"][-2:]] == ["timed_out", "job_failed"]
    error(run.complete("a", 5), 409, "lease_lost")
    assert run.claim("a", retry=True)["attempt"] == 6
    sweep_past_deadline("a")
    assert run.jobs()["a"]["status"] == "queued"


def test_after_an_outage_nothing_expires_for_a_whole_lease(run):
    sweep_past_deadline("a", last_sweep=timedelta(seconds=21))
    expiry.sweep()
    assert run.jobs()["a"]["status"] == "claimed"
    assert Sweep.objects.get().grace_until > clock.now() + timedelta(seconds=55)
    sweep_past_deadline("a", last_sweep=timedelta(seconds=15))
    assert run.jobs()["a"]["status"] == "queued"


def test_the_real_server_expires_unasked_but_not_for_its_own_outage(on_test_database, transactional_db):
    installation = on_test_database(LEASE_SECONDS=3)
    with installation.serve(workers=1) as server:
        acme = Tenant("acme", "bakery", server.api)
        run = start_run(acme.state, {"silent": [], "healthy": []})
        assert run.claim("silent")["heartbeatIntervalSeconds"] == 1
        eventually(lambda: Job.objects.get(name="silent").attempt == 2)
        run.claim("healthy")
    eventually(lambda: clock.now() > Job.objects.get(name="healthy").lease_expires_at)
    with installation.serve(workers=1):
        restarted = clock.now()
        eventually(lambda: Job.objects.get(name="healthy").attempt == 2)
    assert Sweep.objects.get().grace_until > restarted + timedelta(seconds=2)
    assert Sweep.objects.get().last_sweep >= Sweep.objects.get().grace_until - timedelta(seconds=0.5)


@pytest.mark.parametrize("verb", ["heartbeat", "complete"])
def test_a_verb_that_the_database_fails_counts_as_an_outage(run, monkeypatch, verb):
    """A full disk may have no room for a new event, and yet let the sweep change its own row."""

    def no_room(*_):
        raise OperationalError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(queries, "appending_event", no_room)
        assert getattr(run, verb)("a").status_code == 503
    sweep_past_deadline("a")
    assert run.jobs()["a"]["status"] == "claimed"
    sweep_past_deadline("a")  # once the grace is over
    assert run.jobs()["a"]["status"] == "queued"
