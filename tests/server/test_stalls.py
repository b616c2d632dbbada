"""What one connection may send, and how long it may keep the server waiting."""

import asyncio
import itertools
import json
import os
import time
from contextlib import ExitStack
from http.client import IncompleteRead

import pytest
from django.http import HttpRequest, HttpResponse

from orunbase.core.units import KIB, MIB
from orunbase.server import backlog, connection, handler, intake, spool
from orunbase.server.handler import Handler
from state.runs.views import progress
from tests.runs.helpers import bare, start_run
from tests.server.raw import RawClient, head
from tests.support.programs import eventually
from tests.support.tenant import Tenant
from tests.support.threaded import threaded_server

pytestmark = pytest.mark.slow_on_postgres

HEALTH = head("GET", "/v1/health")
STALL = 0.5
REPLY = bytes(8 * MIB)


@pytest.fixture
def quick(settings, transactional_db):
    settings.STALL_SECONDS = STALL
    with threaded_server() as running:
        yield running


@pytest.fixture
def connect(quick):
    with ExitStack() as clients:
        yield lambda sending=b"": clients.enter_context(RawClient(quick, sending))


@pytest.fixture
def tenant(quick):
    return Tenant("acme", "bakery", quick.api)


@pytest.fixture
def large_replies(monkeypatch):
    monkeypatch.setattr(Handler, "get_response", lambda *_: HttpResponse(REPLY, headers={"X-Request-Id": "1"}))


def chunks(count):
    return b"1\r\n \r\n" * count + b"0\r\n\r\n"


OVERSIZED = {
    "url": (414, lambda: head("GET", "/v1/health?" + "a" * 17 * KIB)),
    "endless url": (414, lambda: b"GET /" + b"a" * 20 * MIB),
    "header": (431, lambda: head("GET", "/v1/health", X="a" * 64 * KIB)),
    "endless header": (431, lambda: b"GET / HTTP/1.1\r\nX: " + b"a" * 20 * MIB),
    "endless name": (431, lambda: b"GET / HTTP/1.1\r\n" + b"a" * MIB),
    "many headers": (431, lambda: head("GET", "/v1/health", **{f"X{n}": "" for n in range(200)})),
    "media type": (431, lambda: head("GET", "/v1/health", Content_Type='a/b; c="' + ";" * KIB)),
    "cookie": (431, lambda: head("GET", "/", Cookie='a="' + "\\" * 202 + '"')),
    "blank lines": (431, lambda: b"\r\n" * MIB),
    "trailer": (431, lambda: head("POST", "/", Transfer_Encoding="chunked") + b"0\r\nX: " + b"a" * MIB),
    "chunks": (413, lambda: head("POST", "/", Transfer_Encoding="chunked") + chunks(100_001)),
}


def test_oversized_framing_is_refused_with_its_cause_and_the_largest_allowed_is_served(server):
    for name, (status, request) in OVERSIZED.items():
        with RawClient(server, request()) as client:
            reply = client.reply()
            assert (name, reply.status) == (name, status)
            assert json.load(reply)["error"]["requestId"] == reply.headers["X-Request-Id"]
            assert client.rest() == b""
    url = "/v1/health?".ljust(16 * KIB, "a")
    largest = head("GET", url, Cookie="a" * (64 * KIB - len(head("GET", url, Cookie=""))))
    with RawClient(server) as client:
        for _ in range(3):
            client.sendall(largest)
            assert json.load(client.reply())["status"] == "ok"
    assert "Traceback" not in server.log


def test_a_few_requests_may_be_pipelined_and_a_flood_is_cut(connect):
    last = head("GET", "/v1/health", Connection="close")
    assert connect(HEALTH * 20 + last).rest().count(b"200 OK") == 21
    assert connect(HEALTH * 1000 + last).rest().count(b"200 OK") < 33


@pytest.fixture
def spools(monkeypatch):
    made = []
    monkeypatch.setattr(handler, "Spool", lambda: made.append(spool.Spool()) or made[-1])
    return made


def test_a_connection_that_stalls_is_cut_and_its_spool_is_freed(connect, tenant, spools):
    upload = head("POST", f"{tenant.state_path}/runs", tenant.admin_key, Content_Length=4 * MIB)
    silent, half_a_head, half_a_body, reused = (
        connect(),
        connect(HEALTH[:-5]),
        connect(upload + bytes(2 * MIB)),
        connect(HEALTH),
    )
    reused.reply().read()
    reused.sendall(HEALTH[:-5])
    assert silent.rest() == b""
    assert [client.rest()[:12] for client in (half_a_head, half_a_body, reused)] == [b"HTTP/1.1 408"] * 3
    eventually(lambda: len(spools) == 2 and all(each.closed for each in spools))


def dribble(client, count):
    for _ in range(count):
        time.sleep(STALL / 10)
        client.sendall(b" ")


@pytest.mark.parametrize(
    "start",
    [b"GET / HTTP/1.1\r\nX: a", head("POST", "/v1/organizations", Content_Length=10**12)],
    ids=["head", "refused"],
)
def test_dribbling_keeps_neither_a_head_nor_a_refused_body_open(connect, start):
    with pytest.raises(ConnectionError):
        dribble(connect(start), 200)


def test_a_slow_upload_is_not_cut_unless_it_outlasts_all_patience(connect, tenant, monkeypatch):
    def start(padding):
        body = b'{"name": "slow"}'
        path = f"{tenant.org_path}/projects"
        return connect(head("POST", path, tenant.admin_key, Content_Length=len(body) + padding) + body)

    dribble(client := start(25), 25)
    assert client.reply().status == 201
    monkeypatch.setattr(connection, "MAX_CHECKS_IN_A_REQUEST", 5)
    with pytest.raises(ConnectionError):
        dribble(start(200), 200)


def test_what_waits_for_the_server_or_is_idle_is_not_cut(connect, tenant):
    run = start_run(tenant.state, {"a": [], "b": ["a"]})
    run.claim("a")
    log, claim = f"{tenant.state_path}{run.path}/log", b'{"runnerId": "second", "wait": 20}'
    poll = connect(head("GET", f"{log}?from=2&wait=20", tenant.admin_key))
    stream = connect(head("GET", log, tenant.admin_key, Accept="text/event-stream", Connection="close"))
    path = f"{tenant.state_path}{run.path}/jobs/b:claim"
    held = connect(head("POST", path, tenant.admin_key, Content_Length=len(claim)) + claim)
    idle, refused = connect(HEALTH), connect(head("POST", "/v1/organizations", Content_Length=MIB))
    idle.reply().read()
    refused.reply().read()
    refused.sendall(bytes(MIB))

    time.sleep(2.5 * STALL)
    bare(run.complete("a"))
    assert json.load(poll.reply())["events"][0]["kind"] == "state.job.succeeded"
    assert json.load(held.reply())["claimed"] is True
    bare(run.complete("b", runnerId="second"))
    assert b"run.completed" in stream.rest()
    for client in (idle, refused):
        client.sendall(HEALTH)
        assert client.reply().status == 200


def test_the_stream_of_a_run_that_never_finishes_ends_at_last(connect, tenant, monkeypatch):
    monkeypatch.setattr(progress, "MAX_STREAM_SECONDS", 0.3)
    monkeypatch.setattr(progress, "KEEPALIVE_SECONDS", 0.1)
    path = f"{tenant.state_path}{start_run(tenant.state, {'a': []}).path}/log"
    reply = connect(head("GET", path, tenant.admin_key, Accept="text/event-stream")).reply()
    lines = list(itertools.islice(reply, 40))
    assert (lines[0], reply.isclosed()) == (b"id: 1\n", True)


def test_only_so_many_half_sent_bodies_stay_in_memory(connect, settings, spools, monkeypatch):
    settings.STALL_SECONDS = 60
    monkeypatch.setattr(spool, "MAX_LARGE_IN_MEMORY", 2)
    for _ in range(5):
        connect(head("POST", "/", Content_Length=MIB) + bytes(MIB // 2))
    eventually(lambda: [each.tell() for each in spools] == [MIB // 2] * 5)
    assert sum(each.name is None for each in spools) == 2


def test_large_bodies_leave_little_for_a_commit_to_wait_behind(connect, tenant, settings, spools, monkeypatch):
    settings.STALL_SECONDS = 60
    monkeypatch.setattr(spool, "MAX_UNSYNCED_BYTES", 12 * MIB)
    monkeypatch.setattr(spool, "SYNCED_EVERY_BYTES", 2 * MIB)
    synced = {}
    monkeypatch.setattr(os, "fdatasync", lambda file: synced.update({file: os.fstat(file).st_size}))
    upload = head("POST", f"{tenant.state_path}/runs", tenant.admin_key, Content_Length=11 * MIB) + bytes(10 * MIB)
    connect(upload)
    eventually(lambda: [each.tell() for each in spools] == [10 * MIB])
    assert not synced
    for _ in range(3):
        connect(upload)
    eventually(lambda: [each.tell() for each in spools] == [10 * MIB] * 4)
    assert 40 * MIB - sum(synced.values()) <= (12 + 4 * 2) * MIB


def test_large_bodies_move_one_piece_in_a_round_of_the_event_loop():
    rounds, writes = itertools.count(), []

    async def receive():
        return {"type": "http.request", "body": bytes(KIB), "more_body": len(writes) < 20}

    async def upload():
        request = HttpRequest()
        request.META["CONTENT_LENGTH"] = MIB
        with spool.Spool() as body:
            body.write = lambda piece: writes.append(this_round) or len(piece)
            await intake.read_body(request, body, receive, MIB, lambda: asyncio.sleep(0, True))

    async def count_rounds():
        nonlocal this_round
        uploads = asyncio.gather(*(upload() for _ in range(10)))
        while not uploads.done():
            this_round = next(rounds)
            await asyncio.sleep(0)

    this_round = 0
    asyncio.run(count_rounds())
    assert len(set(writes)) == len(writes) >= 20


def test_a_large_form_in_parts_is_refused(connect):
    request = head("POST", "/admin/login/", Content_Type="multipart/form-data; boundary=b", Content_Length=65 * KIB)
    assert connect(request).reply().status == 413


def read_slowly(reply, pieces):
    size = 0
    for _ in range(pieces):
        time.sleep(STALL / 10)
        size += len(reply.read(256 * KIB))
    return size + len(reply.read())


def test_a_client_that_stops_reading_is_cut_and_a_slow_one_is_not(large_replies, connect):
    stopped, slow = connect(HEALTH).reply(), connect(HEALTH).reply()
    assert read_slowly(slow, 25) == len(REPLY)
    with pytest.raises((IncompleteRead, ConnectionError)):
        stopped.read()


def test_unread_replies_share_a_bounded_memory_and_one_that_moves_is_spared(
    large_replies, connect, settings, monkeypatch
):
    settings.STALL_SECONDS = 60
    monkeypatch.setattr(backlog, "MAX_BYTES", 3 * len(REPLY))
    moving, unread, size = connect(HEALTH).reply(), [], 0
    for _ in range(6):
        size += len(moving.read(MIB))
        unread.append(connect(head("GET", "/v1/health", Connection="close")))
        unread[-1].recv(1)
    assert size + len(moving.read()) == len(REPLY)
    assert [len(client.rest()) > len(REPLY) for client in unread] == [False] * 4 + [True] * 2
