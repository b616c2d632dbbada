"""On SQLite, long transactions take turns, and each leaves the writer free before the next begins."""

import fcntl
from types import SimpleNamespace

import pytest
from django.db import connection, transaction

from orunbase.core import sql
from state.objects import long_writes
from state.runs import cancellation
from tests.catalog.helpers import advance, component, snapshot, upload
from tests.objects.helpers import blob, digest_of, put_object, send_object, swap_ref, tree
from tests.runs.helpers import bare, start_run

pytestmark = [
    pytest.mark.skipif(sql.POSTGRES, reason="PostgreSQL has many writers"),
    pytest.mark.django_db(transaction=True),
]

FEW = 3


@pytest.fixture
def pauses(rival, monkeypatch):
    """In each, another organization's heartbeat commits, and the next long write could not begin."""
    other, seen = start_run(rival.state, {"a": []}), []
    other.claim("a")

    def pause(seconds):
        assert not connection.in_atomic_block
        bare(other.heartbeat("a"))
        with open(f"{connection.settings_dict['NAME']}-{long_writes.LOCK}") as turn, pytest.raises(BlockingIOError):
            fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
        seen.append(seconds)

    monkeypatch.setattr(long_writes, "FEW_ROWS", FEW)
    monkeypatch.setattr(long_writes, "time", SimpleNamespace(monotonic=iter(range(100)).__next__, sleep=pause))
    return seen


@pytest.mark.parametrize(("count", "expected"), [(FEW - 1, []), (FEW + 1, [1, 1, 1])])
def test_a_tree_a_ref_and_a_look_for_missing_objects_take_turns_if_they_are_large(acme, pauses, count, expected):
    files = {str(n): blob(b"%d" % n) for n in range(count)}
    digests = [put_object(acme.state, content) for content in files.values()]
    assert send_object(acme.state, tree(files), "tree").status_code == 201
    assert swap_ref(acme.state, "main", digest_of(tree(files))).is_success
    assert acme.state.post("/objects/missing", json={"digests": digests}).is_success
    assert pauses == expected


def test_a_catalog_push_and_a_cancel_take_turns(acme, pauses):
    root, run = upload(acme.state, snapshot(component("api"))), start_run(acme.state, {"a": []})
    pauses.clear()
    assert advance(acme.state, root).is_success
    assert acme.state.post(f"/runs/{run.id}:cancel", json={}).is_success
    assert pauses == [1, 1]


def test_one_that_already_holds_the_writer_waits_for_no_turn(acme, pauses):
    """The turn's holder may be waiting for the writer."""
    run = start_run(acme.state, {"a": []})
    with transaction.atomic():
        cancellation.cancel(acme.access, acme.project, run.id)
    assert (pauses, run.kinds()[-1]) == ([], "run.canceled")
