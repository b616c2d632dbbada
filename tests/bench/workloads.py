"""One round of each kind of load. Each sets a server up, gives a list of requests for each connection, and tidies."""

import random
import secrets
from contextlib import asynccontextmanager

from tests.bench import calls
from tests.bench.calls import Run, record_data, record_path
from tests.bench.sizes import CONNECTIONS
from tests.bench.wire import call, call_lanes, dealt

LANES = range(CONNECTIONS)
LAYERS = 10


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
    yield spread([calls.health()] * sizes.requests)


@asynccontextmanager
async def record_get(target, sizes):
    group = await target.once(new_records, sizes.records)
    numbers = random.choices(range(sizes.records), k=sizes.requests)
    yield spread([calls.get_record(record_path(group, n), record_data(n)) for n in numbers])


@asynccontextmanager
async def record_put(target, sizes):
    await target.once(new_records, sizes.records)
    group, versions = await new_records(target, CONNECTIONS), range(1, sizes.requests // CONNECTIONS + 1)
    yield [[calls.put_record(record_path(group, n), record_data(seen), seen) for seen in versions] for n in LANES]


@asynccontextmanager
async def record_list(target, sizes):
    group = await target.once(new_records, sizes.records)
    starts = random.choices(range(sizes.records - sizes.page), k=sizes.requests // 2)
    yield spread([calls.list_records(group, first, sizes.page) for first in starts])


@asynccontextmanager
async def claim_and_complete(target, sizes):
    run = await Run(sizes.plan, sizes.plan // LAYERS).start(target)
    yield [
        [verb(job) for job in jobs for verb in (run.claim, run.complete)] for jobs in spread(range(sizes.requests // 2))
    ]


@asynccontextmanager
async def heartbeat(target, sizes):
    run = await Run(sizes.plan, sizes.plan // LAYERS).start(target)
    await call(target, *map(run.claim, LANES))
    yield [[run.heartbeat(job)] * (sizes.requests // CONNECTIONS) for job in LANES]
    await call(target, *map(run.complete, LANES))


@asynccontextmanager
async def frontier(target, sizes):
    width = sizes.plan // LAYERS
    run, runnable = await Run(sizes.plan, width).start(target), [calls.job_id(job) for job in range(width)]
    yield spread([run.frontier(lambda jobs: sorted(jobs) == runnable)] * sizes.requests)


@asynccontextmanager
async def whole_log(target, sizes):
    run = await target.once(run_with_events, sizes.events)
    yield spread([run.log(at_least=sizes.events)] * 2 * CONNECTIONS)
