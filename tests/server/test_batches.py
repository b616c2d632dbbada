"""Calls that share a batch get what they would have got one after another."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psycopg
import pytest
from django.db import OperationalError, connections, transaction

from orunbase.accounts import token_use
from orunbase.accounts.models import RateCounter, Token
from orunbase.core import clock, group_commit, sql
from orunbase.core.backends.postgresql.pipeline import Pipeline
from orunbase.server import batches
from state.runs import leases
from tests.records.helpers import CLAIM, Agent
from tests.runs.helpers import bare, start_run
from tests.runs.replay import assert_log_explains
from tests.support.programs import eventually
from tests.support.tenant import Tenant
from tests.support.threaded import threaded_server

PLAN = {"a": [], "b": [], "c": ["a"], "d": ["a", "b"], "e": ["c", "d"]}


@pytest.fixture
def acme(transactional_db, monkeypatch):
    monkeypatch.setattr(type(connections["default"]), "is_worker", True, raising=False)
    with threaded_server() as server:
        yield Tenant("acme", "bakery", server.api)


def start_together(threads, calls):
    """Queues them in this order, and only then lets their batch begin."""
    held, futures = [], []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "_next_batch", lambda *args: held.append(args))
        for count, call in enumerate(calls, 1):
            futures.append(threads.submit(call))
            eventually(lambda count=count: held and len(batches._queues[held[0][1]]) == count, every=0.001)
    [(pool, key)] = held
    batches._queues[key][0].answer.get_loop().call_soon_threadsafe(batches._next_batch, pool, key)
    return futures


def in_one_batch(*calls):
    with ThreadPoolExecutor(len(calls)) as threads:
        return [future.result(20) for future in start_together(threads, calls)]


def leased_runs(acme, count):
    runs = [start_run(acme.state, {"a": []}) for _ in range(count)]
    for run in runs:
        run.claim("a")
    return runs


def timeless(value):
    if isinstance(value, list):
        return list(map(timeless, value))
    if not isinstance(value, dict):
        return value
    varying = ("at", "requestId", "runId", "idempotencyKey", "planDigest")
    return {name: timeless(inner) for name, inner in value.items() if name not in varying and not name.endswith("At")}


def random_verb(chance):
    job, body = chance.choice([*PLAN, "unknown"]), {"runnerId": chance.choice(["one"] * 7 + ["two"])}
    verb = chance.choice([":claim", ":claim", ":heartbeat", ":complete", ":complete"])
    outcome = chance.choice(["succeeded"] * 4 + ["failed"])
    return job, verb, body | {"retry": True, "leaseEpoch": chance.choice([1, 1, 1, 2]), "outcome": outcome}


def test_any_batch_of_verbs_ends_as_the_same_verbs_do_one_by_one(acme):
    for seed in range(3):
        chance = random.Random(seed)
        twins = [(start_run(acme.state, PLAN), start_run(acme.state, PLAN)) for _ in range(2)]
        script = [(chance.choice(twins), *random_verb(chance)) for _ in range(batches.MAX_CALLS)]
        expected = [alone.verb(job, verb, **body) for (alone, _), job, verb, body in script]
        got = in_one_batch(*(partial(batched.verb, job, verb, **body) for (_, batched), job, verb, body in script))
        assert [(r.status_code, timeless(r.json())) for r in got] == [
            (r.status_code, timeless(r.json())) for r in expected
        ]
        for alone, batched in twins:
            assert timeless(batched.log()) == timeless(alone.log())
            assert timeless(batched.jobs()) == timeless(alone.jobs())
            assert_log_explains(batched)


def test_a_claim_sees_the_completion_before_it_in_its_batch(acme):
    run = start_run(acme.state, PLAN)
    run.claim("a")
    _, granted = in_one_batch(partial(run.complete, "a"), partial(run.claim, "c"))
    assert granted["claimed"]


def test_appends_to_one_log_keep_their_order(acme):
    [run] = leased_runs(acme, 1)
    replies = in_one_batch(*(partial(run.append, "a", text * 20_000) for text in "xyz"))
    assert [reply.json()["data"]["seq"] for reply in replies] == [0, 1, 2]
    assert run.job_log("a")["content"] == "".join(text * 20_000 for text in "xyz")


def test_of_equal_swaps_in_one_batch_one_wins(acme):
    agent = Agent(acme)
    assert [r.status_code for r in in_one_batch(*[partial(agent.put, CLAIM)] * 3)] == [201, 409, 409]
    assert [r.status_code for r in in_one_batch(*[partial(agent.put, CLAIM, version=1)] * 3)] == [200, 409, 409]


def test_a_batch_with_refusals_in_it_commits_once(acme, monkeypatch):
    runs, backend, commits = leased_runs(acme, 3), type(connections["default"]), []
    commit = backend._commit
    monkeypatch.setattr(backend, "_commit", lambda self: commits.append(commit(self)))
    calls = [partial(verb, "a", epoch) for run in runs for verb in (run.heartbeat, run.complete) for epoch in (2, 1)]
    assert [reply.status_code for reply in in_one_batch(*calls)] == [409, 200] * 6
    assert len(commits) == 1


@pytest.mark.skipif(not sql.POSTGRES, reason="SQLite is in the process")
def test_a_batch_of_heartbeats_takes_four_round_trips(acme, monkeypatch):
    runs, round_trip, trips = leased_runs(acme, 5), Pipeline._round_trip, []
    monkeypatch.setattr(Pipeline, "_round_trip", lambda *args: trips.append(1) or round_trip(*args))
    assert {reply.status_code for reply in in_one_batch(*(partial(run.heartbeat, "a") for run in runs))} == {200}
    assert len(trips) == 4


def crash(change, job):
    raise ZeroDivisionError


def refuse(change, job):
    raise leases._lost(job)


def break_a_constraint(change, job):
    sql.defer(("INSERT INTO runs_event (run_id, seq, body) VALUES (%s, 1, '')", (change.run.id,)))


@pytest.mark.parametrize(
    ("mishap", "status", "order"),
    [(crash, 500, "abc"), (refuse, 409, "abc"), (refuse, 409, "acb"), (break_a_constraint, 500, "abc")],
)
def test_a_verb_that_fails_after_writing_leaves_nothing_and_touches_no_other(acme, monkeypatch, mishap, status, order):
    run, extend = start_run(acme.state, dict.fromkeys("abc", ())), leases.extend
    for job in "abc":
        run.claim(job)

    def extend_with_a_mishap(change, job):
        until = extend(change, job)
        if job.name == "b":
            mishap(change, job)
        return until

    monkeypatch.setattr(leases, "extend", extend_with_a_mishap)
    replies = in_one_batch(*(partial(run.heartbeat, job) for job in order))
    assert [reply.status_code for reply in replies] == [status if job == "b" else 200 for job in order]
    assert [(event["seq"], event["jobId"]) for event in run.log(4)["events"]] == [(5, "a"), (6, "c")]


def test_a_batch_whose_commit_is_in_doubt_is_neither_confirmed_nor_repeated(acme, monkeypatch):
    runs, backend = leased_runs(acme, 2), type(connections["default"])
    commit = backend._commit

    def commit_and_lose_the_answer(self):
        commit(self)
        self.connection.close()
        raise OperationalError("The connection was lost.")

    with monkeypatch.context() as patch:
        patch.setattr(backend, "_commit", commit_and_lose_the_answer)
        assert [r.status_code for r in in_one_batch(*(partial(run.heartbeat, "a") for run in runs))] == [503, 503]
    assert [run.kinds(2) for run in runs] == [["job.lease_renewed"]] * 2


def test_each_call_is_judged_by_its_own_token_as_it_stands_when_the_batch_begins(acme):
    [run] = leased_runs(acme, 1)
    viewer, revoked = (run.through(acme.state_as(acme.key(role, name=role))) for role in ("viewer", "builder"))
    assert [lane.heartbeat("a").status_code for lane in (viewer, revoked)] == [403, 200]
    Token.objects.filter(name="builder").update(revoked_at=clock.now())
    replies = in_one_batch(*(partial(lane.heartbeat, "a") for lane in (run, viewer, revoked, run)))
    assert [reply.status_code for reply in replies] == [200, 403, 401, 200]
    assert len({reply.headers["X-Request-Id"] for reply in replies}) == 4
    assert json.loads(replies[1].text)["error"]["requestId"] == replies[1].headers["X-Request-Id"]


@pytest.mark.skipif(not sql.POSTGRES, reason="SQLite has no row locks")
def test_a_verb_that_waits_for_its_run_keeps_no_other_in_its_batch_waiting(acme, postgres):
    runs = sorted(leased_runs(acme, 3), key=lambda run: run.id)
    url = postgres.url(connections["default"].settings_dict["NAME"])
    with ThreadPoolExecutor(3) as threads:
        with psycopg.connect(url) as outsider:
            outsider.execute("SELECT FROM runs_run WHERE ulid = %s FOR NO KEY UPDATE", [runs[1].id])
            first, stuck, last = start_together(threads, [partial(run.heartbeat, "a") for run in runs])
            bare(first.result(10))
            bare(last.result(10))
            assert not stuck.done()
        bare(stuck.result(10))
    assert [run.kinds(2) for run in runs] == [["job.lease_renewed"]] * 3


@pytest.mark.skipif(not sql.POSTGRES, reason="SQLite has no row locks")
def test_a_row_that_held_up_a_batch_is_tried_apart_before_another_takes_it(acme, postgres, monkeypatch):
    [run], opened, open_all, is_free = leased_runs(acme, 1), [], group_commit._open, threading.Event()

    def open_apart_late(writes):
        opened.append(writes[0].is_apart)
        assert not writes[0].is_apart or is_free.wait(10)
        return open_all(writes)

    monkeypatch.setattr(group_commit, "_open", open_apart_late)
    with ThreadPoolExecutor(2) as threads:
        with psycopg.connect(postgres.url(connections["default"].settings_dict["NAME"])) as outsider:
            outsider.execute("SELECT FROM runs_run WHERE ulid = %s FOR NO KEY UPDATE", [run.id])
            first = threads.submit(run.heartbeat, "a")
            eventually(lambda: opened == [False, True])
            second = threads.submit(run.heartbeat, "a")
            eventually(lambda: any(queue for (_, _, kind), queue in list(batches._queues.items()) if kind is not False))
        is_free.set()
        bare(first.result(10))
        bare(second.result(10))
    assert opened.count(False) == 1
    bare(run.heartbeat("a"))
    assert opened.count(False) == 2


@pytest.mark.parametrize("step", ["orunbase.core.wakeups._send", "orunbase.core.wakeups._transport.send"])
def test_a_failure_after_the_commit_neither_fails_nor_repeats_a_verb(acme, monkeypatch, step):
    run = start_run(acme.state, PLAN)
    run.claim("a")

    def no_descriptor(hints):
        raise OSError("Too many open files")

    monkeypatch.setattr(step, no_descriptor)
    renewal, grant = in_one_batch(partial(run.heartbeat, "a"), partial(run.claim, "b"))
    assert (renewal.status_code, grant["claimed"]) == (200, True)
    assert run.kinds(2) == ["job.lease_renewed", "job.claimed"]


def test_a_tokens_use_is_saved_after_its_batch(acme):
    [run] = leased_runs(acme, 1)
    Token.objects.update(last_used_at=None)
    assert run.frontier() == []
    assert not Token.objects.exclude(last_used_at=None).exists()
    token_use.save_noted()
    assert Token.objects.exclude(last_used_at=None).count() == 1


def test_a_call_that_waits_for_a_transaction_of_its_own_keeps_no_other_waiting(acme, settings):
    settings.TOKEN_REQUESTS_PER_MINUTE = 1000
    [run], agent = leased_runs(acme, 1), Agent(acme)
    agent.put(CLAIM)
    with ThreadPoolExecutor(2) as threads:
        with transaction.atomic():
            assert list(RateCounter.objects.select_for_update())
            counted, frontier = start_together(threads, [partial(agent.get, CLAIM), run.frontier])
            assert frontier.result(10) == []
            assert not counted.done()
        assert counted.result(10).status_code == 200
