"""Thousands of lanes at once, over many runs. Most run a job from start to end, and the rest poll until one ends."""

import asyncio
import multiprocessing
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

from tests.bench import lanes
from tests.bench.calls import Run
from tests.bench.cases.soak import MAX_HEARTBEAT_MS
from tests.bench.report import number
from tests.bench.rounds import percentile
from tests.bench.targets import Target
from tests.bench.wire import connections, dealt, send_lanes
from tests.support.processes import lifetime_cpu_seconds, proportional_megabytes

GENERATORS = 4  # as a process may have too few open files for all the lanes
MAX_MEGABYTES = 1000
USE = ("Server", "Requests a second", "Cores", "PostgreSQL's", "The generators'", "Peak MB", "PostgreSQL's")


async def _drive(target, runs, arrival_seconds, seconds):
    """The generators' tallies, and the peaks of all the server's memory and of PostgreSQL's."""
    address, peaks = Target(target.name, target.url, target.token, []), [0, 0]
    with ProcessPoolExecutor(GENERATORS, multiprocessing.get_context("spawn")) as pool:
        shares = enumerate(dealt(runs, GENERATORS), 2)
        started = (
            pool.submit(lanes.drive, address, f"127.0.0.{n}", share, arrival_seconds, seconds)
            for n, share in shares
            if share
        )
        tallies = asyncio.gather(*map(asyncio.wrap_future, started))
        while not tallies.done():
            peaks = list(map(max, peaks, map(proportional_megabytes, (target.pids, target.database_pids))))
            await asyncio.wait([tallies], timeout=min(seconds / 10, 10))
    return tallies.result(), *peaks


async def _lost_leases(target, runs):
    """A run that was never made has its lanes' errors to show for it."""
    async with connections(target, 1) as opened:
        replies = await send_lanes(opened, [[run.log(at_least=1) for run in runs]])
    logs = (reply.checked() for reply in replies if reply.status != 404)
    return sum(event["kind"] == "state.job.lease_expired" for log in logs for event in log["events"])


def _report_requests(report, case, server, tallies):
    latencies = defaultdict(list)
    for tally in tallies:
        for kind, times in tally.latencies.items():
            latencies[kind] += times
    for kind, times in latencies.items():
        row = f"{len(times):,}", percentile(times, 0.5), percentile(times, 0.99), max(times)
        report.add(case, ("Server", "Request", "Count", "Median ms", "p99 ms", "Slowest"), server, kind, *row)
    for (kind, cause), count in sum((tally.errors for tally in tallies), Counter()).most_common(8):
        report.add(f"{case}: errors", ("Server", "Request", "Count", "Cause"), server, kind, count, cause)
    return latencies


async def fleet(bench):
    sizes, report = bench.sizes, bench.report
    total, waiting = sizes.fleet_runs * sizes.fleet_lanes, sizes.fleet_lanes * min(50, sizes.waiting_percent) // 100
    case = f"{total:,} lanes over {sizes.fleet_runs} runs for {sizes.soak_seconds:.0f} s"
    arrival = min(sizes.arrival_seconds, sizes.soak_seconds)
    case += f", arriving within {arrival:.0f} s, {waiting * sizes.fleet_runs:,} of them polling"
    for database in bench.databases:
        runs = [Run(sizes.fleet_lanes, sizes.fleet_lanes - waiting) for _ in range(sizes.fleet_runs)]
        with bench.new_server(database) as target:
            parts, started = (target.pids, target.database_pids), time.monotonic()
            before = list(map(lifetime_cpu_seconds, parts))
            tallies, megabytes, database_megabytes = await _drive(target, runs, arrival, sizes.soak_seconds)
            seconds = time.monotonic() - started
            used = [lifetime_cpu_seconds(pids) - then for pids, then in zip(parts, before, strict=True)]
            used.append(sum(tally.cpu_seconds for tally in tallies))
            lost = await _lost_leases(target, runs)
        latencies = _report_requests(report, case, target.name, tallies)
        rate = sum(map(len, latencies.values())) / seconds
        row = rate, *(each / seconds for each in used), megabytes, database_megabytes
        report.add(f"{case}: what they take", USE, target.name, *row)
        errors, finished = sum(tally.errors.total() for tally in tallies), sum(tally.finished for tally in tallies)
        figure, slow = f"{errors} errors, {lost} lost, {finished:,} finished", percentile(latencies["Heartbeat"], 0.99)
        verdicts = {
            "No error and no lost lease": (figure, not errors and not lost and finished == total),
            f"Heartbeat p99 under {MAX_HEARTBEAT_MS} ms": (f"{number(slow)} ms", slow < MAX_HEARTBEAT_MS),
            f"Under {MAX_MEGABYTES:,} MB, with the database": (f"{megabytes:,.0f} MB", megabytes < MAX_MEGABYTES),
        }
        for goal, verdict in verdicts.items():
            report.judge(case, goal, target.name, *verdict)
        report.print_news()
