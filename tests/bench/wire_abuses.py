"""Abuses by a client that sends too much, or stops sending or reading."""

import asyncio
import itertools
import socket
from contextlib import closing
from dataclasses import replace

import orjson

from orunbase.core.units import KIB, MIB
from tests.bench.abuses import abuse, keep_sending
from tests.bench.calls import STATE, Run, put_plan, put_record, record_path
from tests.bench.wire import Request, WrongReply, call, connections
from tests.server.raw import head

TERRAFORM = f"{STATE}/tfstate/network/production"
OK = b"HTTP/1.1 200"


def _any(reply):
    return True


def _refused(request, cause):
    return replace(request, expect=lambda reply: cause in str(reply["error"]), statuses=(422,))


async def _send_and_stall(target, content):
    _, writer = await asyncio.open_connection(*target.address)
    with closing(writer):
        writer.write(content)
        await writer.drain()
        yield
        await asyncio.Future()


async def _ask_and_stall(target, path):
    """It takes only the status line. A stream would read ahead, by more than some replies hold."""
    loop = asyncio.get_running_loop()
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * KIB)
        client.setblocking(False)
        await loop.sock_connect(client, target.address)
        await loop.sock_sendall(client, head("GET", path, target.token))
        if (line := await loop.sock_recv(client, len(OK))) != OK:
            raise WrongReply(f"GET {path} answered {line!r}")
        yield
        await asyncio.Future()


async def _keep_being_refused(target, start, filler, mebibytes, status):
    piece = filler * (MIB // len(filler))
    while True:
        reader, writer = await asyncio.open_connection(*target.address)
        with closing(writer):
            writer.write(start)
            for _ in range(mebibytes):
                writer.write(piece)
                await writer.drain()
            if not (line := await reader.readline()).startswith(b"HTTP/1.1 %d" % status):
                raise WrongReply(f"{start!r} answered {line!r}")
        yield


def _state(mebibytes):
    resource = {"mode": "managed", "type": "file", "name": "a", "instances": [{"attributes": {"text": "x" * 930}}]}
    return orjson.dumps({"version": 4, "serial": 1, "lineage": "a", "resources": [resource] * (mebibytes * KIB)})


@abuse("A URL, a header and one-byte chunks of {sizes.flood_mib} MiB, again and again, with no token")
async def framing(target, sizes):
    return [
        _keep_being_refused(target, b"GET /", b"a", sizes.flood_mib, 414),
        _keep_being_refused(target, b"GET / HTTP/1.1\r\nX: ", b"a", sizes.flood_mib, 431),
        _keep_being_refused(
            target, head("POST", "/", Transfer_Encoding="chunked"), b"1\r\na\r\n", sizes.flood_mib, 413
        ),
    ]


@abuse("Six clients create runs of {sizes.flood_mib} MiB of empty jobs")
async def flooding(target, sizes):
    body = b'{"jobs":[' + b"{}," * (sizes.flood_mib * MIB // 3) + b"{}]}"
    await call(target, request := _refused(Request("POST", f"{STATE}/runs", _any, body), "values"))
    return [keep_sending(target, itertools.repeat(request)) for _ in range(6)]


@abuse("Six clients write a Terraform state of {sizes.flood_mib} MiB")
async def writing_states(target, sizes):
    state = _state(sizes.flood_mib)

    def writes(path):
        for serial in itertools.count(1):  # the same bytes again would not be stored
            yield Request("POST", path, _any, state.replace(b'"serial":1', b'"serial":%d' % serial, 1))

    return [keep_sending(target, writes(f"{TERRAFORM}-{n}")) for n in range(6)]


@abuse("{sizes.non_readers} clients ask for a Terraform state of {sizes.flood_mib} MiB, and read nothing")
async def not_reading_a_state(target, sizes):
    async with connections(target, 1) as (connection,):
        if (reply := await connection.send(Request("POST", TERRAFORM, _any, _state(sizes.flood_mib)))).status != 200:
            reply.checked()
    return [_ask_and_stall(target, TERRAFORM) for _ in range(sizes.non_readers)]


@abuse("{sizes.pollers} clients ask for {sizes.large_plan:,} jobs or for long lists of records, and read nothing")
async def not_reading_lists(target, sizes):
    run = await Run(sizes.large_plan, sizes.large_plan).start(target)
    await call(target, *(put_record(record_path("wide", n), "x" * 80_000, 0) for n in range(sizes.page)))
    paths = itertools.cycle([f"{run.path}/jobs", "/v1/state?prefix=claims/acme/wide"])
    return [_ask_and_stall(target, next(paths)) for _ in range(sizes.pollers)]


@abuse("{sizes.stallers} connections send nothing, half a header or half a body")
async def stalling(target, sizes):
    half_a_head = b"GET / HTTP/1.1\r\nX: " + b"a" * 60 * KIB
    half_a_body = head("POST", "/admin/login/", Content_Length=MIB) + bytes(MIB - 1)
    starts = itertools.cycle([b"", half_a_head, half_a_body])
    return [_send_and_stall(target, next(starts)) for _ in range(sizes.stallers)]


@abuse("Runs whose job ids name 45,000 environments")
async def naming_environments(target, sizes):
    run = Run(0, 1)
    await call(target, put_plan(run.plan))
    run.jobs = [{"jobId": f"api.place-{n}.deploy", "component": "api"} for n in range(45_000)]
    await call(target, request := _refused(run.create(), "45,000 new ones"))
    return [keep_sending(target, itertools.repeat(request))]
