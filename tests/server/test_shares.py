"""Whose turn it is at a worker's threads. Slow calls are made to hang here, so nothing depends on speed."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from unittest.mock import Mock

import pytest

from orunbase.accounts.models import Token
from orunbase.api.tenant_views import TokenView
from orunbase.core import clock
from orunbase.server import batches, pools, request_log, senders
from tests.runs.helpers import bare, run_body, start_run
from tests.server.raw import RawClient, head
from tests.support.programs import eventually
from tests.support.tenant import Tenant
from tests.support.threaded import threaded_server

pytestmark = pytest.mark.one_database

CLIENTS = 6
HANGING = {"X-Hang": "yes"}


class Floods:
    """Calls that hang in their threads, once their token has been accepted, until the test is over."""

    def __init__(self, server, clients, monkeypatch):
        self.server, self._clients = server, clients
        self.released, self.hanging, self.replies, self.queued = threading.Event(), [], [], []
        check_access, add, join = TokenView.check_access, pools.Turns.add, batches._join

        def hang(view):
            check_access(view)
            if "X-Hang" in view.request.headers:
                self.hanging.append(view.request.path)
                self.released.wait(60)

        def note(turns, call):
            add(turns, call)
            if call.work.__name__ == "get_response":
                self.queued.append(call.share)

        def note_batched(pool, *args):
            self.queued.append(pools.Share(pool, pools.organization.get()))
            return join(pool, *args)

        monkeypatch.setattr(TokenView, "check_access", hang)
        monkeypatch.setattr(batches, "_join", note_batched)
        monkeypatch.setattr(pools.Turns, "add", note)

    def tenant(self, slug):
        tenant = Tenant(slug, "bakery", self.server.api)
        tenant.run = start_run(tenant.state, {"a": []})
        tenant.run.claim("a")
        tenant.state.timeout = 10
        return tenant

    def send(self, tenant, method, path, **options):
        """Each client has a token that the server has not seen. It returns when all of them have queued."""
        keys = (tenant.key, tenant.workflow_token, lambda: tenant.access_token(tenant.member()))
        wanted = len(self.queued) + CLIENTS
        for number in range(CLIENTS):
            api = tenant.connect(keys[number % len(keys)](), tenant.state_path)
            self.replies.append(self._clients.submit(api.request, method, path, headers=HANGING, **options))
        eventually(lambda: len(self.queued) == wanted, what="the calls to queue")

    def reads(self, tenant):
        self.send(tenant, "GET", f"{tenant.run.path}/frontier")
        self.send(tenant, "GET", tenant.run.path)

    def creations(self, tenant, body):
        self.send(tenant, "POST", "/runs", content=json.dumps(body).ljust(100_000))

    def heartbeats(self, tenant, padding=0):
        body = b'{"runnerId":"runner-1","leaseEpoch":1}'.ljust(padding)
        self.send(tenant, "POST", f"{tenant.run.path}/jobs/a:heartbeat", content=body)

    def statuses(self):
        self.released.set()
        return {reply.result().status_code for reply in self.replies}


@pytest.fixture
def floods(transactional_db, monkeypatch):
    with ExitStack() as stack:
        made = Floods(stack.enter_context(threaded_server()), stack.enter_context(ThreadPoolExecutor(99)), monkeypatch)
        stack.callback(made.released.set)
        yield made


def test_an_organization_with_many_tokens_keeps_no_other_ones_heartbeat_waiting(floods):
    acme, rival = floods.tenant("acme"), floods.tenant("rival")
    floods.creations(rival, run_body(rival.state, {"a": []}))
    floods.reads(rival)
    floods.heartbeats(rival)
    bare(acme.run.heartbeat("a"))
    bare(acme.run.through(acme.state_as(acme.key())).verb("a", ":claim"))
    assert acme.run.frontier() == []
    assert floods.statuses() <= {200, 201, 409}  # slowed, and not refused: the lease is another token's


def test_no_heartbeat_waits_behind_reads_or_creations_not_even_its_own_organizations(floods):
    tenants = [floods.tenant(f"org-{number}") for number in range(3)]
    for tenant, body in [(tenant, run_body(tenant.state, {"a": []})) for tenant in tenants]:
        floods.creations(tenant, body)
    for tenant in tenants:
        floods.reads(tenant)
    for tenant in tenants:
        bare(tenant.run.heartbeat("a"))
    assert floods.statuses() == {200, 201}


def test_an_organization_has_one_heavy_call_at_a_time_and_the_others_go_on(floods):
    acme, rival = floods.tenant("acme"), floods.tenant("rival")
    floods.creations(rival, run_body(rival.state, {"a": []}))
    floods.heartbeats(rival, padding=100_000)
    assert start_run(acme.state, {"b": []}).frontier() == ["b"]
    bare(rival.run.heartbeat("a"))
    assert len(floods.hanging) == 1


@pytest.mark.parametrize("route", ["frontier", "jobs", "runnable"])
def test_a_read_of_many_jobs_is_a_heavy_call(floods, monkeypatch, route):
    monkeypatch.setattr("state.runs.views.progress.LIGHT_FRONTIER", 2)
    monkeypatch.setattr("state.runs.views.runs.LIGHT_LIST", 2)
    acme = Tenant("acme", "bakery", floods.server.api)
    for jobs in ("xy", "xyz"):
        reply = bare(acme.state.get(f"{start_run(acme.state, dict.fromkeys(jobs, ())).path}/{route}"))
        assert len(reply.get("data", reply)["jobs"]) == len(jobs)
        assert (floods.queued[-1].pool is pools.heavy) == (jobs == "xyz")


def test_a_heavy_read_is_dropped_if_its_client_leaves_before_its_turn(floods, monkeypatch):
    """Or clients that give up and ask again would build a queue that never ends."""
    acme, built, ended = floods.tenant("acme"), Mock(return_value=[]), Mock()
    monkeypatch.setattr("state.runs.views.runs.LIGHT_LIST", 0)
    monkeypatch.setattr("state.runs.views.runs.present_jobs", built)
    floods.creations(acme, run_body(acme.state, {"a": []}))
    monkeypatch.setattr(request_log, "write", ended)
    jobs, wanted = f"{acme.run.path}/jobs", len(floods.queued) + 2  # as a light call, then as a heavy one
    with RawClient(floods.server, head("GET", f"{acme.state_path}{jobs}", acme.admin_key)):
        eventually(lambda: len(floods.queued) == wanted)
    eventually(lambda: ended.called, 10, "the request to end")
    assert floods.statuses() == {200, 201}
    assert (acme.state.get(jobs).status_code, built.call_count) == (200, 1)


def test_a_read_of_large_events_is_a_heavy_call(floods, monkeypatch):
    monkeypatch.setattr("state.runs.views.progress.LIGHT_EXCERPT_BYTES", 5000)
    run = floods.tenant("acme").run
    assert (len(run.log()["events"]), floods.queued[-1].pool) == (2, pools.urgent)
    bare(run.complete("a", outcome="failed", errorText="x" * 5000))
    assert (len(run.log()["events"]), floods.queued[-1].pool) == (4, pools.heavy)


def test_creating_a_run_is_a_heavy_call_and_so_is_joining_a_large_one(floods, monkeypatch):
    monkeypatch.setattr("state.runs.creation.MANY_JOBS", 2)
    acme = Tenant("acme", "bakery", floods.server.api)
    for jobs in ("xy", "xyz"):
        body = run_body(acme.state, dict.fromkeys(jobs, ()))
        calls = [(acme.state.post("/runs", json=body).status_code, floods.queued[-1].pool is pools.heavy) for _ in "12"]
        assert calls == [(201, True), (200, jobs == "xyz")]


def test_the_token_says_whose_turn_a_call_takes_and_the_path_does_not(floods):
    acme, rival = floods.tenant("acme"), floods.tenant("rival")
    outsider, revoked = rival.member(), acme.key(name="old")

    def turn_of(token):
        acme.state_as(token).get(acme.run.path)
        return floods.queued[-1].organization

    assert turn_of(revoked) == turn_of(acme.access_token(acme.member())) == acme.organization.id
    assert turn_of(rival.key()) == rival.organization.id
    assert turn_of(rival.access_token(outsider)) == outsider.id
    Token.objects.filter(name="old").update(revoked_at=clock.now())
    turn_of(revoked)
    assert {turn_of(token) for token in (None, "sk_unknown", "a.b.c", revoked)} == {senders.STRANGERS}


def test_organizations_take_turns_however_many_calls_each_has_queued():
    pool, order, go = pools.Pool(1), [], threading.Event()

    async def queue_up():
        calls = [pool.run(go.wait, 60)]
        for organization in "aaaabbc":
            pools.organization.set(organization)
            calls.append(pool.run(order.append, organization))
        calls.pop(2).cancel()
        go.set()
        await asyncio.gather(*calls)

    asyncio.run(queue_up())
    assert "".join(order) == "abcbaa"


def test_calls_one_after_another_use_one_thread_however_many_there_are():
    both = threading.Barrier(2, timeout=60)

    async def threads_used():
        await asyncio.gather(pools.general.run(both.wait), pools.urgent.run(both.wait))
        return {await pool.run(threading.get_ident) for pool in [pools.leases, pools.general, pools.background] * 3}

    assert len(asyncio.run(threads_used())) == 1
