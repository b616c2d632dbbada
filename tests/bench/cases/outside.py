"""Outside parties: what calls that do not need one feel while it hangs, and the longest call that needs S3."""

import asyncio
import hashlib
import os
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from statistics import fmean

from tests.bench import targets
from tests.bench.calls import STATE, Run, put_plan
from tests.bench.cases.issuers import trust
from tests.bench.report import number
from tests.bench.rounds import over_http
from tests.bench.sizes import CONNECTIONS
from tests.bench.wire import Request, WrongReply, call, connections
from tests.bench.workloads import LANES
from tests.links.github import Issuer
from tests.objects.helpers import ChunkedUpload
from tests.support.http import data
from tests.support.s3 import S3Server
from tests.support.s3_front import S3Front

MAX_RATIO = 1.2
NEEDY_CLIENTS = 24  # more than both workers have threads
ONSET_SECONDS = 30  # at most
PAIRS = 10  # of calls, from each lane in a round
PART_MIB, JOIN_SECONDS = 25, 30


@contextmanager
def _front():
    with ExitStack() as stack:
        s3 = S3Server().start()
        stack.callback(s3.remove)
        yield stack.enter_context(S3Front(s3))


@contextmanager
def _silent(issuer):
    issuer.delay, issuer.handle_error = 10, lambda *_: None  # the server hangs up on it
    try:
        yield
    finally:
        issuer.delay = 0


async def _ask_every_second(connection, request, statuses):
    while True:
        statuses.add((await connection.send(request)).status)
        await asyncio.sleep(1)


async def _wait_for(status, statuses):
    deadline = time.monotonic() + ONSET_SECONDS
    while status not in statuses:
        if time.monotonic() > deadline:
            raise WrongReply(f"The calls that need the party got {sorted(statuses)}, and never {status}")
        await asyncio.sleep(0.05)


async def _rounds_for(seconds, target, lanes):
    rounds, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline:
        rounds.append(await over_http(target, lanes))
    return rounds


async def _compare(bench, target, party, hang, needy, request):
    """Heartbeats and reads of a run, beside clients that need the party.

    A hang takes seconds to set in, so there is only one. It is compared with the times before and after it, which
    evens out a drift in the machine's speed.
    """
    run, seconds, statuses = await Run(CONNECTIONS, CONNECTIONS).start(target), bench.sizes.hang_seconds, set()
    await call(target, *map(run.claim, LANES))
    lanes = [[run.heartbeat(job), Request("GET", run.path, bool)] * PAIRS for job in LANES]
    async with connections(needy, NEEDY_CLIENTS) as opened:
        asking = [asyncio.create_task(_ask_every_second(each, request, statuses)) for each in opened]
        await _wait_for(request.statuses[0], statuses)
        await over_http(target, lanes)  # warms the caches
        answers = await _rounds_for(seconds / 2, target, lanes)
        with hang():
            statuses.clear()
            await _wait_for(503, statuses)
            await asyncio.sleep(1)  # the other worker's clients may have asked that much later
            hangs = await _rounds_for(seconds, target, lanes)
        answers += await _rounds_for(seconds / 2, target, lanes)
        for task in asking:
            if not task.cancel():
                task.result()
    # Means, as a median would hide a stall.
    ratio = fmean(each.seconds for each in hangs) / fmean(each.seconds for each in answers)
    case, goal = f"Other calls while {party} hangs", f"At most {MAX_RATIO} times slower"
    bench.report.judge(case, goal, target.name, f"{number(ratio)} times", ratio <= MAX_RATIO)


async def hanging(bench):
    with _front() as front:
        for database in bench.databases:
            with targets.orunbase(database, LEASE_SECONDS=600, **front.settings) as target, Issuer() as issuer:
                stored = put_plan(os.urandom(100_000))
                await call(target, stored)
                read = Request("GET", stored.path, bool)
                await _compare(bench, target, "S3", front.hung, target, read)
                await trust(target, issuer)
                # Its key is not one that the issuer lists, so the server keeps asking.
                stranger = replace(target, token=issuer.token("unlisted", exp=int(time.time()) + 3600))
                refused = replace(read, statuses=(401,))
                await _compare(bench, target, "the issuer", lambda issuer=issuer: _silent(issuer), stranger, refused)


async def join(bench):
    part, count = os.urandom(PART_MIB * 2**20), max(2, bench.sizes.object_mib // PART_MIB)
    digest = hashlib.sha256()
    for _ in range(count):
        digest.update(part)
    with _front() as front:
        for database in bench.databases:
            with targets.orunbase(database, **front.settings) as target:
                upload = ChunkedUpload(target.server.api(target.token, STATE), f"sha256:{digest.hexdigest()}")
                upload.api.timeout = 600
                for each in range(count):
                    data(upload.part(each + 1, part))
                reply = upload.complete()
                data(reply, 201)
            case, seconds = f"Completing {count * PART_MIB:,} MiB in S3", reply.elapsed.total_seconds()
            bench.report.judge(
                case, f"Under {JOIN_SECONDS} s", target.name, f"{number(seconds)} s", seconds < JOIN_SECONDS
            )
