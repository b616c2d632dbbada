"""Who is behind a version or a lock, on a state's page."""

import re
from datetime import timedelta

import pytest

from orunbase.core import clock
from state.runs.models import Job, Run
from state.tfstate import dead_locks
from state.tfstate.models import State
from tests.console.helpers import Person, url_of
from tests.environments.helpers import pipeline_token
from tests.runs.helpers import RunClient, start_run
from tests.tfstate.backend import Backend, document, ok
from tests.tfstate.test_origins import APPLY, holding

pytestmark = pytest.mark.slow_on_postgres


@pytest.fixture
def text(acme):
    viewer = Person(acme.member("viewer"))
    return lambda url=None: viewer.get(url or url_of(State.objects.get())).text


def test_a_version_links_to_its_run_job_and_commit(acme):
    token = pipeline_token(acme, sha="abc1234" + "0" * 33)
    holding(acme, APPLY, token=token)
    ok(Backend(acme, token).post(document()))
    versions = Person(acme.member("viewer")).get(url_of(State.objects.get())).source.partition("<h2>Versions")[2]
    for link in (url_of(Run.objects.get()), url_of(Job.objects.get()), "/acme/bakery/commit/abc1234"):
        assert link in versions
    assert "baker " in versions


def test_only_what_was_written_after_the_cancel_is_flagged(acme, backend, text):
    run = holding(acme, APPLY)
    ok(backend.lock("a"))
    ok(backend.post(document(1), "a"))
    ok(run.cancel())
    assert "after a cancel" not in text()
    ok(backend.post(document(2), "a"))
    run.complete(APPLY)
    assert "Version 2 was written after its run was canceled" in text()
    assert (text().count("after a cancel"), "2 ✓ current ! written after a cancel" in text()) == (1, True)


def test_a_lock_says_whether_its_job_lives(acme, backend, text):
    run = holding(acme, APPLY)
    ok(backend.lock("a"))
    assert f"Locked by {APPLY} , which is still running" in text()
    ok(run.cancel())
    assert "has just ended" in text()
    earlier = clock.now() - timedelta(minutes=10)
    Run.objects.update(created_at=earlier)
    State.objects.update(locked_at=earlier)
    Job.objects.update(finished_at=earlier + timedelta(minutes=3))
    assert f"Locked by {APPLY} , which is dead: its lease ended 7 min ago" in text()
    assert "its job is dead" not in text(url_of(State))
    dead_locks.announce()
    assert f"by {APPLY}, 10 min ago ✕ its job is dead" in text(url_of(State))


def test_a_lock_taken_by_hand_is_never_called_dead(backend, text):
    ok(backend.lock("a"))
    State.objects.update(locked_at=clock.now() - timedelta(days=3))
    assert ("outside any known job" in text(), "dead" in text()) == (True, False)


def test_a_lock_names_its_job_and_person_in_plain_words(acme, text):
    token = pipeline_token(acme)
    holding(acme, APPLY, token=token)
    ok(Backend(acme, token).lock("a"))
    assert f"Held by {APPLY} baker in CI" in text()
    assert "Terraform's user and host runner@ci Operation apply" in text()


def test_a_pipeline_that_joins_somebodys_run_does_not_write_in_their_name(acme, text):
    starter, token = acme.member("builder"), pipeline_token(acme)
    run = start_run(acme.state_as(acme.access_token(starter)), {APPLY: []})
    assert RunClient(acme.state_as(token), run.id).claim(APPLY)["claimed"]
    ok(Backend(acme, token).lock("a"))
    ok(Backend(acme, token).post(document(), "a"))
    assert f"Held by {APPLY} acme/bakery" in text()
    assert re.search(r"Changed \d+ s ago acme/bakery Run", text()), text()
