"""How long one request takes on an idle server, beside an earlier release. Batching must not make it wait."""

import asyncio
import random
from contextlib import asynccontextmanager
from functools import partial

from tests.bench import calls, workloads
from tests.bench.balance import even_connections
from tests.bench.calls import Run, record_data, record_path
from tests.bench.rounds import Figures, interleave, measure, over_http
from tests.bench.targets import baseline_of, on_each
from tests.bench.wire import WrongReply, call, connections

TITLE = "On an idle server"
TIMES_SOONER = on_each(1, 1.5)
PAUSE_SECONDS = 0.01
HOLD_SECONDS = 0.05
QUIET_SECONDS = 3  # by when a worker has closed its idle database connections


@asynccontextmanager
async def _claims(target, jobs):
    run = await Run(len(jobs), len(jobs)).start(target)
    yield list(map(run.claim, jobs))
    await call(target, run.cancel())


@asynccontextmanager
async def heartbeats(target, jobs):
    run = await Run(1, 1).start(target)
    await call(target, run.claim(0))
    yield [run.heartbeat(0) for _ in jobs]
    await call(target, run.complete(0))


@asynccontextmanager
async def _completions(target, jobs):
    run = await Run(len(jobs), len(jobs)).start(target)
    await call(target, *map(run.claim, jobs))
    yield list(map(run.complete, jobs))


@asynccontextmanager
async def _record_puts(target, jobs):
    path = record_path(await workloads.new_records(target, 1), 0)
    yield [calls.put_record(path, record_data(seen), seen + 1) for seen in jobs]


async def one_at_a_time(workload, target, sizes):
    async def send(connection, requests):
        replies = []
        for request in requests:
            await asyncio.sleep(PAUSE_SECONDS)
            replies.append(await connection.send(request))
        return replies

    async with workload(target, range(sizes.lone_requests + 1)) as requests, connections(target, 1) as [connection]:
        await connection.call(requests[0])
        return await measure(target, send(connection, requests[1:]))


async def _after_quiet(targets, sizes):
    """The servers share each pause."""
    count = 2 * sizes.rounds
    runs = {target: await Run(count, count).start(target) for target in targets}
    results = {target.name: Figures() for target in targets}
    for job in range(count):
        await asyncio.sleep(QUIET_SECONDS)
        for target in random.sample(targets, len(targets)):
            results[target.name].rounds.append(await over_http(target, [[runs[target].claim(job)]]))
    for target, run in runs.items():
        await call(target, run.cancel())
    return results


async def _hand_offs(target, sizes):
    """Each runs from sending a completion to reading the grant of the claim that another worker held."""
    run = await Run(sizes.wakeups + 2, 1).start(target)
    await call(target, run.claim(0))

    async def send(holder, completer, jobs):
        grants = []
        for job in jobs:
            held = asyncio.create_task(holder.send(run.claim(job + 1, wait=20)))
            await asyncio.sleep(HOLD_SECONDS)
            if held.done():
                raise WrongReply("A claim that should be held was answered")
            cause, grant = await completer.send(run.complete(job)), await held
            cause.checked()
            grant.sent = cause.sent
            grants.append(grant)
        return grants

    async with even_connections(target, 2) as opened:
        await measure(target, send(*opened, [0]))
        measured = await measure(target, send(*opened, range(1, sizes.wakeups + 1)))
    await call(target, run.complete(sizes.wakeups + 1))
    return measured


async def _compare(bench, case, one_round):
    turns = {target.name: partial(one_round, target, bench.sizes) for target in (*bench.ours, *bench.baselines)}
    _report(bench, case, await interleave(turns, bench.sizes))


def _report(bench, case, results):
    for name, figures in results.items():
        row = *map(figures.latency_ms, (0.5, 0.99)), figures.cpu_ms, figures.ms_a_request("database_seconds") or ""
        bench.report.add(TITLE, ("Case", "Server", "Median ms", "p99 ms", "CPU ms", "PostgreSQL's"), case, name, *row)
        if baseline := results.get(baseline_of(name)):
            ratio = baseline.latency_ms(0.5) / figures.latency_ms(0.5)
            bench.report.judge_ratio(case, "Sooner than the baseline", name, ratio, TIMES_SOONER)


async def requests(bench):
    kinds = {"claim": _claims, "heartbeat": heartbeats, "completion": _completions, "record PUT": _record_puts}
    for kind, workload in kinds.items():
        await _compare(bench, f"A lone {kind}", partial(one_at_a_time, workload))
    results = await _after_quiet([*bench.ours, *bench.baselines], bench.sizes)
    _report(bench, f"A claim after {QUIET_SECONDS} s of quiet", results)


async def hand_off(bench):
    await _compare(bench, "The hand-off, across workers", _hand_offs)
