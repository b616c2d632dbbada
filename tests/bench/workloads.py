"""One round of each kind of load. Each sets a server up, gives a list of requests for each connection, and tidies."""

import random
import secrets
from contextlib import asynccontextmanager

from tests.bench import calls
from tests.bench.calls import Run, record_data, record_path
from tests.bench.insider import bulk
from tests.bench.sizes import CONNECTIONS
from tests.bench.targets import REFERENCE
from tests.bench.wire import call_lanes, dealt

LANES = range(CONNECTIONS)
LAYERS = 10
FIRST_READS = 4  # in a round


def spread(requests):
    return dealt(requests, CONNECTIONS)


async def new_records(target, count):
    group = secrets.token_hex(4)
    await call_lanes(target, spread([calls.put_record(record_path(group, n), record_data(n), 0) for n in range(count)]))
    return group


async def run_with_events(target, count):
    """Nearly all heartbeats, as a long run's log is."""
    run = await Run(CONNECTIONS, CONNECTIONS).start(target)
    beats = count // CONNECTIONS - 2
    await call_lanes(target, [[run.claim(job), *[run.heartbeat(job)] * beats, run.complete(job)] for job in LANES])
    return run


@asynccontextmanager
async def bare_view(target, sizes):
    yield spread([calls.health()] * sizes.reads)


@asynccontextmanager
async def record_get(target, sizes):
    group = await target.once(new_records, sizes.records)
    numbers = random.choices(range(sizes.records), k=sizes.reads)
    yield spread([calls.get_record(record_path(group, n), record_data(n)) for n in numbers])


@asynccontextmanager
async def record_put(target, sizes):
    await target.once(new_records, sizes.records)
    lanes, versions = range(sizes.loaded_connections), range(1, sizes.loaded_requests + 1)
    group = await new_records(target, len(lanes))
    yield [[calls.put_record(record_path(group, n), record_data(seen), seen) for seen in versions] for n in lanes]


@asynccontextmanager
async def record_list(target, sizes):
    group = await target.once(new_records, sizes.records)
    starts = random.choices(range(sizes.records - sizes.page), k=max(sizes.reads // 4, 2 * CONNECTIONS))
    yield spread([calls.list_records(group, first, sizes.page) for first in starts])


async def _chains(count, target, sizes):
    """For each connection, one of `count` new runs and a chain of jobs in it."""
    width = sizes.plan // LAYERS
    runs = [await Run(sizes.plan, width).start(target) for _ in range(count)]
    return [(runs[n % count], range(n // count, sizes.plan, width)) for n in range(sizes.loaded_connections)]


@asynccontextmanager
async def claim_and_complete(runs, target, sizes):
    chains = await _chains(runs, target, sizes)
    yield [
        [verb(job) for job in jobs[: sizes.loaded_requests // 2] for verb in (run.claim, run.complete)]
        for run, jobs in chains
    ]


@asynccontextmanager
async def heartbeat(runs, target, sizes):
    chains = await _chains(runs, target, sizes)
    await call_lanes(target, spread([run.claim(jobs[0]) for run, jobs in chains]))
    yield [[run.heartbeat(jobs[0])] * sizes.loaded_requests for run, jobs in chains]
    await call_lanes(target, spread([run.complete(jobs[0]) for run, jobs in chains]))


@asynccontextmanager
async def mixed_verbs(runs, target, sizes):
    chains = await _chains(runs, target, sizes)
    yield [
        [
            verb(job)
            for job in jobs[: sizes.loaded_requests // 4]
            for verb in (run.claim, run.heartbeat, run.heartbeat, run.complete)
        ]
        for run, jobs in chains
    ]


@asynccontextmanager
async def frontier(target, sizes):
    width = sizes.plan // LAYERS
    run, runnable = await Run(sizes.plan, width).start(target), [calls.job_id(job) for job in range(width)]
    yield spread([run.frontier(lambda jobs: sorted(jobs) == runnable)] * sizes.reads)


@asynccontextmanager
async def whole_log(target, sizes):
    run = await target.once(run_with_events, sizes.events)
    # The emulator closes a connection that it has not got round to in 5 s, so its round must be shorter than that.
    reads = 5 if target.name == REFERENCE else 12
    yield spread([run.log(at_least=sizes.events)] * reads * CONNECTIONS)


async def unread_logs(target, sizes):
    run = await target.once(run_with_events, sizes.events)
    copies = [Run(1, 1) for _ in range(FIRST_READS * (sizes.rounds + 1))]
    bulk(target, "copy_logs", run.id, [copy.id for copy in copies])
    return copies


@asynccontextmanager
async def unread_log(ours, target, sizes):
    """The known log is the lead-in. The other servers keep no copy of what they have sent, so they send it again."""
    run = await target.once(run_with_events, sizes.events)
    runs = await target.once(unread_logs, sizes) if target in ours else [run] * FIRST_READS
    yield [[each.log(at_least=sizes.events) for each in (run, runs.pop())] for _ in range(FIRST_READS)]


def shapes(sizes):
    """The loaded cases' names for how their connections are spread, with the number of runs."""
    lanes = f"{sizes.loaded_connections} connections"
    return {f"{lanes} over {sizes.loaded_runs} runs": sizes.loaded_runs, f"{lanes} on one run": 1}
