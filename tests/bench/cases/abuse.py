"""What one organization's heartbeats feel of each abuse by another, and how much memory it takes."""

import asyncio
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

from tests.bench import wire_abuses  # noqa: F401  # it adds to ABUSES
from tests.bench.abuses import ABUSES
from tests.bench.calls import Run, put_plan
from tests.bench.report import number
from tests.bench.rounds import percentile
from tests.bench.targets import Target
from tests.bench.wire import TIMEOUT_SECONDS, WrongReply, call, connections
from tests.support import processes

P99_MS, MEGABYTES = 250, 1000
LANES, PAUSE_SECONDS = 20, 0.25

_stop = multiprocessing.get_context("fork").Event()


async def _bystander(target):
    """Another organization, with a run in which every job is claimed."""
    command = target.server.installation.run
    command("org", "create", "other")
    command("project", "create", "other", "other")
    bystander = Target(target.name, target.url, command("token", "create", "other", "runner").stdout.strip(), [])
    run = Run(LANES, LANES, "/v1/organizations/other/projects/other/state")
    await call(bystander, put_plan(run.plan, run.state), run.create(), *map(run.claim, range(LANES)))
    return bystander, run


async def _beat(target, run):
    delays = []

    async def lane(job, connection):
        await asyncio.sleep(PAUSE_SECONDS * job / LANES)
        while not (delays and _stop.is_set()):
            reply = await connection.send(run.heartbeat(job))
            reply.checked()
            delays.append(reply.seconds * 1000)
            await asyncio.sleep(PAUSE_SECONDS - reply.seconds)

    async with connections(target, LANES) as opened:
        await asyncio.gather(*map(lane, range(LANES), opened))
    return delays


def _beat_until_stopped(target, run):
    return asyncio.run(_beat(target, run))


async def _abuse_for(seconds, clients):
    """For that long, and until the server has taken some of it. Returns how many pieces it took."""
    pieces, began = 0, time.monotonic()

    async def drive(client):
        nonlocal pieces
        async for _ in client:
            pieces += 1

    tasks = {asyncio.create_task(drive(client)) for client in clients}
    try:
        while tasks and time.monotonic() - began < (seconds if pieces else TIMEOUT_SECONDS):
            ended, tasks = await asyncio.wait(tasks, timeout=0.1)
            for task in ended:
                task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    if not pieces:
        raise WrongReply("The server took none of the abuse")
    return pieces


async def _delays_beside(clients, seconds, target, run):
    """The heartbeats come from a process of their own, so that the abuse's own clients cannot delay them."""
    _stop.clear()
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        beating = process.submit(_beat_until_stopped, target, run)
        try:
            pieces = await _abuse_for(seconds, clients)
        finally:
            _stop.set()
        return await asyncio.wrap_future(beating), pieces


async def abuse(bench):
    sizes = bench.sizes
    for title, prepare in ABUSES.items():
        for database in bench.databases:
            with bench.new_server(database) as target:
                clients = await prepare(target, sizes)
                delays, pieces = await _delays_beside(clients, sizes.abuse_seconds, *await _bystander(target))
                peak = sum(map(processes.peak_megabytes, processes.family(target.server.process.pid)))
            p99 = percentile(delays, 0.99)
            figure = f"{number(p99)} ms, slowest {number(max(delays))} ms; {peak:,.0f} MB; {pieces:,} taken"
            goal = f"Another organization's heartbeat p99 under {P99_MS} ms; under {MEGABYTES:,} MB"
            bench.report.judge(title.format(sizes=sizes), goal, target.name, figure, p99 < P99_MS and peak < MEGABYTES)
