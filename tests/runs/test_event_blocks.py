"""A worker keeps the full blocks of events that it has read."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from state.runs import event_blocks, event_log
from state.runs.models import Event, Run
from tests.runs.helpers import bare, start_run

BEATS = 9


@pytest.fixture
def run(acme, monkeypatch):
    monkeypatch.setattr(event_blocks, "SIZE", 3)
    monkeypatch.setattr(event_blocks, "_recent", {})
    run = start_run(acme.state, {"a": [], "b": []})
    run.claim("a")
    for _ in range(BEATS):
        bare(run.heartbeat("a"))
    return run


def blocks_read_by(read):
    with CaptureQueriesContext(connection) as queries:
        read()
    return sum("count(*)" in query["sql"] for query in queries)


def test_a_second_read_fetches_only_the_unfinished_block(run):
    assert [blocks_read_by(run.log) for _ in range(2)] == [4, 1]


def test_one_look_up_vouches_for_all_the_blocks_after_the_first(run):
    with CaptureQueriesContext(connection) as queries:
        run.log()
    assert sum("SELECT seq, body" in query["sql"] for query in queries) == 2


@pytest.mark.parametrize(("piece_bytes", "kept"), [(1, 1), (1000, 2), (10**6, 40)])
def test_every_starting_point_gives_the_rest_of_the_log(run, monkeypatch, piece_bytes, kept):
    monkeypatch.setattr(event_log, "PIECE_BYTES", piece_bytes)
    monkeypatch.setattr(event_blocks, "KEPT", kept)
    events = run.log()["events"]
    assert [event["seq"] for event in events] == list(range(1, BEATS + 3))
    for after in range(len(events) + 1):
        assert run.log(after)["events"] == events[after:]


def test_a_block_whose_events_a_failover_lost_is_not_served_again(run):
    run.log()
    Event.objects.filter(seq__gt=4).delete()
    Run.objects.update(seq=4)
    run.claim("b")
    for _ in range(BEATS):
        bare(run.heartbeat("b"))
    assert [event["jobId"] for event in run.log()["events"][1:]] == ["a"] * 3 + ["b"] * (BEATS + 1)


@pytest.mark.parametrize(("limit", "value", "kept"), [("KEPT", 2, 2), ("MAX_KEPT_BYTES", 100, 0)])
def test_what_is_kept_is_bounded(run, monkeypatch, limit, value, kept):
    monkeypatch.setattr(event_blocks, limit, value)
    assert len(run.log()["events"]) == BEATS + 2
    assert len(event_blocks._recent) == kept
