"""What the gate costs: a project that protects nothing, and a claim that it holds, beside an ordinary held claim."""

import asyncio
from functools import partial

from state.runs.reporting import RUNS_PER_BATCH
from tests.bench.calls import ORGANIZATION, Run
from tests.bench.cases.waiting import connections_to_two_workers
from tests.bench.insider import bulk
from tests.bench.production import Deploy, protected
from tests.bench.report import number
from tests.bench.rounds import Round, interleave
from tests.bench.wire import Request, WrongReply, call, connections
from tests.support.processes import CpuMeter

VERBS = ("claim", "heartbeat", "log append", "complete")
WITH_NO_GATE = [7, 7, 7, 8]
MAX_RATIO = 1.3
MAX_WAKE_MS = 50
WAIT = {"wait": 600}


async def round_trips(bench):
    for target in bench.ours:
        admin = await protected(target, approvals=0)
        counts = {}
        for name, run in {"Protects nothing": Run(3, 3), "A protected job": Deploy(3)}.items():
            await run.start(admin)
            # The first use of a key is noted, which is no part of a verb.
            requests = [run.claim(0), run.claim(1), run.heartbeat(1), run.append(1, "x"), run.complete(1)]
            counts[name] = bulk(target, "statements", admin.token, [(r.method, r.path, r.body) for r in requests])[1:]
            await call(admin, run.cancel())
            bench.report.add(
                "Statements for a job verb", ("Server", "Project", *VERBS), target.name, name, *counts[name]
            )
        now, before = counts["Protects nothing"], WITH_NO_GATE
        goal, met = "No statement for the gate", all(map(int.__le__, now, before))
        bench.report.judge("Job verbs with no protection", goal, target.name, f"{now}, against {before}", met)


async def _behind_a_lease(target, runs, lanes):
    """Each way of holding claims gives who sends them, the claims, and the runs to cancel afterwards."""
    started = [await Run(2 * lanes, lanes).start(target) for _ in range(runs)]
    await call(target, *(run.claim(0) for run in started))
    return target, [run.claim(lanes + job, "terminal", **WAIT) for run in started for job in range(lanes)], started


async def _awaiting_approval(target, runs, lanes):
    admin = await protected(target, approvals=1)
    started = [await Deploy(lanes).start(admin) for _ in range(runs)]
    return admin, [run.claim(job, "terminal", **WAIT) for run in started for job in range(lanes)], started


async def _queued(target, runs, lanes):
    admin = await protected(target, approvals=0)
    holder, *started = [await Deploy(lanes).start(admin) for _ in range(1 + runs)]
    await call(admin, *map(holder.claim, range(lanes)))
    return admin, [run.claim(job, "terminal", **WAIT) for run in started for job in range(lanes)], [*started, holder]


async def _cpu_ms_a_second(target, seconds, runs):
    """Once the claims have arrived, and their runs have been reported, which each of these reads does for a batch."""
    await asyncio.sleep(1)
    await call(
        target, *[Request("GET", f"{ORGANIZATION}/deployments?limit=1", bool)] * (2 + 2 * runs // RUNS_PER_BATCH)
    )
    meter = CpuMeter(target.pids)
    await asyncio.sleep(seconds)
    return meter.seconds() * 1000 / seconds


async def _while_held(target, seconds, sender, claims, runs):
    async with connections(sender, len(claims)) as opened:
        held = [asyncio.create_task(one.send(claim)) for one, claim in zip(opened, claims, strict=True)]
        used = await _cpu_ms_a_second(target, seconds, len(runs))
        if any(task.done() for task in held):
            raise WrongReply("A claim that should be held was answered")
        await call(sender, *(run.cancel() for run in runs))
        for reply in await asyncio.gather(*held):
            reply.checked()
    return used


async def holding(bench):
    """The servers are measured together, as they are nearly idle."""
    sizes, count = bench.sizes, bench.sizes.held_claims
    ways = {"Ordinary": _behind_a_lease, "Awaiting approval": _awaiting_approval, "Queued": _queued}
    shapes = {f"{count} runs": (count, 1), f"{count} lanes of one run": (1, count)}

    async def measure(target):
        rows = {}
        for shape, size in shapes.items():
            rows[shape] = [
                await _while_held(target, sizes.hold_seconds, *await way(target, *size)) for way in ways.values()
            ]
        return rows

    for target, rows in zip(bench.ours, await asyncio.gather(*map(measure, bench.ours)), strict=True):
        for shape, (ordinary, *gated) in rows.items():
            columns = ("Server", "Held claims", *ways)
            bench.report.add("A server's CPU ms a second", columns, target.name, shape, ordinary, *gated)
            ratio, goal = max(gated) / ordinary, f"Within {MAX_RATIO} times the CPU of ordinary held claims"
            bench.report.judge(f"Gated, {shape}", goal, target.name, f"{number(ratio)} times", ratio <= MAX_RATIO)


async def _a_dependency_ends(target):
    """Each way of waking a claim gives who sends it, the claim, what wakes it, and what then ends its job."""
    run = await Run(2, 1).start(target)
    await call(target, run.claim(0))
    return run.claim(1, **WAIT), run.complete(0), run.complete(1)


async def _a_turn_is_freed(admin):
    holder, run = await Deploy().start(admin), await Deploy().start(admin)
    await call(admin, holder.claim(0))
    return run.claim(0, **WAIT), holder.complete(0), run.complete(0)


async def _it_is_approved(admin):
    run = await Deploy().start(admin)
    return run.claim(0, **WAIT), await run.approval(admin), run.complete(0)


async def _grants(target, sizes, way):
    """CPU counts from the claim's arrival, and the delay from sending what wakes it, through another worker."""
    admin, delays, used = await protected(target, approvals=int(way is _it_is_approved)), [], []
    async with connections_to_two_workers(admin) as [lane, other]:
        for _ in range(sizes.wakeups):
            claim, change, end = await way(admin)
            meter, held = CpuMeter(target.pids), asyncio.create_task(lane.send(claim))
            await asyncio.sleep(0.05)
            cause, grant = await other.send(change), await held
            used.append(meter.seconds())
            cause.checked(), grant.checked()
            delays.append(grant.received - cause.sent)
            await lane.call(end)
    return Round(delays, 0, sorted(used)[len(used) // 2] * len(used))


async def granting(bench):
    ways = {
        "A dependency ends": _a_dependency_ends,
        "A turn is freed": _a_turn_is_freed,
        "An approval": _it_is_approved,
    }
    for target in bench.ours:
        turns = {name: partial(_grants, target, bench.sizes, way) for name, way in ways.items()}
        results = await interleave(turns, bench.sizes)
        for name, figures in results.items():
            columns = ("Server", "Cause", "Median ms", "p99 ms", "CPU ms, with the cause's")
            row = *map(figures.latency_ms, (0.5, 0.99)), figures.cpu_ms
            bench.report.add("From its cause to a held claim's grant", columns, target.name, name, *row)
        slowest, goal = max(each.latency_ms(0.5) for each in results.values()), f"A median under {MAX_WAKE_MS} ms"
        case = "From an approval or a freed turn to the grant"
        bench.report.judge(case, goal, target.name, f"{number(slowest)} ms", slowest < MAX_WAKE_MS)
