"""Requests that wait: how soon they wake, and what they cost meanwhile."""

import asyncio
import random
from functools import partial
from typing import NamedTuple

from django.conf import settings

from tests.bench.balance import even_connections
from tests.bench.calls import Run
from tests.bench.report import number
from tests.bench.rounds import Round, interleave, over_http
from tests.bench.targets import REFERENCE, WORKERS
from tests.bench.wire import WrongReply, call, call_lanes, connections
from tests.bench.workloads import spread
from tests.support import processes

TIMES_SOONER = 10
MAX_MORE_MEGABYTES = 100
MAX_SLOWDOWN = 1.2
FIRST_DUTY_SECONDS = 11  # by when a worker's duties have taken their memory
# The reference looks again every 250 ms, so a change must fall anywhere in such a span.
PAUSE_SECONDS = (0.05, 0.3)


def connections_to_two_workers(target):
    return even_connections(target, 2)


async def _wakeups(target, sizes):
    """Each delay runs from sending a heartbeat to reading its event, so it includes the commit."""
    run, delays = await Run(1, 1).start(target), []
    first = (await call(target, run.claim(0)))["seq"]
    async with connections_to_two_workers(target) as [reader, writer]:
        for seq in range(first, first + sizes.wakeups):
            poll = asyncio.create_task(reader.send(run.log(seq, at_least=1, wait=20)))
            await asyncio.sleep(random.uniform(*PAUSE_SECONDS))
            change, news = await writer.send(run.heartbeat(0)), await poll
            change.checked(), news.checked()
            delays.append(news.received - change.sent)
    await call(target, run.complete(0))
    return Round(delays, 0, 0)


async def wakeup(bench):
    case = "Long-poll wake-up, across workers"
    turns = {target.name: partial(_wakeups, target, bench.sizes) for target in bench.rivals("runs")}
    results = await interleave(turns, bench.sizes)
    for name, figures in results.items():
        bench.report.add(case, ("Server", "Median ms", "p99 ms"), name, *map(figures.latency_ms, (0.5, 0.99)))
    for target in bench.ours if REFERENCE in results else ():
        ratio = results[REFERENCE].latency_ms(0.5) / results[target.name].latency_ms(0.5)
        goal = f"{TIMES_SOONER} times sooner than the reference"
        bench.report.judge(case, goal, target.name, f"{number(ratio)} times", ratio >= TIMES_SOONER)


class Footprint(NamedTuple):
    megabytes: float
    threads: int
    connections: int


def _footprint(target):
    workers = target.server.worker_pids
    used = (sum(map(measure, workers)) for measure in (processes.megabytes, processes.threads))
    return Footprint(*used, target.database_connections())


async def until_quiet(target):
    while True:
        meter = processes.CpuMeter(target.pids)
        await asyncio.sleep(0.2)
        if meter.seconds() < 0.02:
            return


async def _claims_beside(target, sizes, waiters, footprints):
    """Half of those that wait are held claims on the run being claimed from, and half are long polls on another."""
    width = max(sizes.requests, sizes.waiters // 2)
    busy, quiet = await Run(2 * width, width).start(target), await Run(1, 1).start(target)
    requests = [busy.claim(width + job, "terminal", wait=60) for job in range(waiters // 2)]
    requests += [quiet.log(1, at_least=1, wait=60)] * (waiters // 2)
    async with connections(target, len(requests)) as opened:
        waiting = [asyncio.create_task(one.send(request)) for one, request in zip(opened, requests, strict=True)]
        await until_quiet(target)
        measured = await over_http(target, spread([busy.claim(job) for job in range(sizes.requests)]))
        footprints.append(_footprint(target))
        if any(task.done() for task in waiting):
            raise WrongReply("A request that should wait was answered")
        await call(target, busy.cancel(), quiet.cancel())
        for reply in await asyncio.gather(*waiting):
            reply.checked()
    await until_quiet(target)
    return measured


async def _fill_pools(target, sizes):
    """Threads start and connect on first use, and so does the listener for wake-ups. None of that is per waiter."""
    run = await Run(1, 1).start(target)
    async with connections_to_two_workers(target) as opened:
        await asyncio.gather(*(one.call(run.log(1, at_least=0, wait=0.2)) for one in opened))
    await asyncio.sleep(min(FIRST_DUTY_SECONDS, sizes.lease_seconds / 5))
    for _ in range(3):
        await call_lanes(target, [[run.read_plan(), run.frontier(bool)] * 2] * (sizes.requests // 4))


async def waiters(bench):
    sizes, case = bench.sizes, f"{bench.sizes.waiters:,} waiting requests"
    for database in bench.databases:
        # A new server, as memory that earlier cases freed would hide the growth.
        with bench.new_server(database) as target:
            await _fill_pools(target, sizes)
            without, beside = [], []
            turns = {
                "Claim, nothing waiting": partial(_claims_beside, target, sizes, 0, without),
                f"Claim, {sizes.waiters:,} waiting": partial(_claims_beside, target, sizes, sizes.waiters, beside),
            }
            results = await interleave(turns, sizes)
        for name, figures in results.items():
            bench.report.add_load("Claims beside waiting requests", name, target.name, figures)
        alone, crowded = results.values()
        slowdown = alone.per_second / crowded.per_second
        more = Footprint(*(max(peaks) - before for before, *peaks in zip(without[0], *beside, strict=True)))
        verdicts = {
            f"Under {MAX_MORE_MEGABYTES} MB more": (f"{more.megabytes:.0f} MB", more.megabytes < MAX_MORE_MEGABYTES),
            "Threads and database connections within the workers' limit": (
                f"{more.threads:+} on {without[0].threads}; {more.connections:+} on {without[0].connections}",
                max(more.threads, without[0].connections + more.connections) <= WORKERS * settings.DATABASE_CONNECTIONS,
            ),
            f"Claims at most {MAX_SLOWDOWN} times slower": (f"{number(slowdown)} times", slowdown <= MAX_SLOWDOWN),
        }
        for goal, verdict in verdicts.items():
            bench.report.judge(case, goal, target.name, *verdict)
