"""What one client may do to a server.

An abuse prepares what it needs and returns its clients. Each is a generator that yields whenever the server has
taken one piece of the abuse, and is cancelled when the time is up.
"""

import itertools
from dataclasses import replace

from tests.bench.calls import Run, job_id, put_plan, put_record, record_path
from tests.bench.wire import Request, call, connections

ABUSES = {}


def abuse(title):
    """The title may name sizes, as in {sizes.large_plan}."""
    return lambda function: ABUSES.setdefault(title, function)


async def keep_sending(target, requests):
    """One client. It parses only a reply of the wrong status, to leave the cores to the server."""
    async with connections(target, 1) as (connection,):
        for request in requests:
            if (reply := await connection.send(request)).status not in request.statuses:
                reply.checked()
            yield


@abuse("{sizes.pollers} clients poll a frontier of {sizes.large_plan:,} jobs")
async def polling(target, sizes):
    run = await Run(sizes.large_plan, sizes.large_plan).start(target)
    await call(target, frontier := run.frontier(lambda jobs: len(jobs) == sizes.large_plan))
    return [keep_sending(target, itertools.repeat(frontier)) for _ in range(sizes.pollers)]


@abuse("{sizes.writers} clients list the {sizes.large_plan:,} jobs of a run")
async def listing(target, sizes):
    run = await Run(sizes.large_plan, sizes.large_plan).start(target)
    await call(
        target, jobs := Request("GET", f"{run.path}/jobs", lambda reply: len(reply["data"]["jobs"]) == len(run.jobs))
    )
    return [keep_sending(target, itertools.repeat(jobs)) for _ in range(sizes.writers)]


@abuse("Six runs of {sizes.large_plan:,} jobs, with ten dependencies each, are created at once")
async def creating(target, sizes):
    runs = [Run(0, 1) for _ in range(6)]
    jobs = [
        {"jobId": job_id(n), "deps": [job_id(dep) for dep in range(max(0, n - 10), n)]} for n in range(sizes.large_plan)
    ]
    await call(target, put_plan(runs[0].plan))
    for run in runs:
        run.jobs = jobs
    return [keep_sending(target, [replace(run.create(), statuses=(201,))]) for run in runs]


@abuse("{sizes.writers} clients write records of 0.9 MB")
async def writing(target, sizes):
    data = [{"step": n % 10, "ok": True} for n in range(43_000)]

    def writes(path):
        request = put_record(path, data, 0)
        yield request
        for version in itertools.count(1):
            request.headers, request.statuses = {"If-Match": version}, (200,)
            yield request

    return [keep_sending(target, writes(f"archive/{record_path('big', n)}")) for n in range(sizes.writers)]
