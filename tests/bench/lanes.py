"""Lanes of a CI matrix that send what the orun CLI sends, at its pace, and count their errors."""

import asyncio
import copy
import random
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

import orjson
import uvloop

from tests.bench import calls
from tests.bench.wire import Client, WrongReply

FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 2, 15
STEP_SECONDS = 30  # on average. The CLI sends a step's output when it ends
OUTPUT = "compiling the oven's firmware, step by step\n" * 40
TIMEOUT_SECONDS = 30
LOG = "The whole event log"
LOGS_PARSED = 0.05  # as parsing one costs the generator more than sending it costs the server. The rest are counted


@dataclass
class Tally:
    latencies: dict = field(default_factory=lambda: defaultdict(list))
    errors: Counter = field(default_factory=Counter)
    finished: int = 0
    cpu_seconds: float = 0


def _is_whole(log):
    head = re.search(rb'"head":{"seq":(\d+)}.*}$', log.body[-200:])
    return log.status == 200 and head and log.body.count(b'"seq":') == int(head[1]) + 1


class Lane:
    """The CLI has two HTTP clients, and so two connections: one for coordination, and one for objects and logs."""

    def __init__(self, target, source, run, job, tally):
        self.run, self.job, self.tally = copy.copy(run), job, tally
        self.coordination, self.storage = Client(target, source), Client(target, source)

    async def work(self, delay, seconds):
        """A lane that waits gets its job only as the others end, and then runs one short step."""
        end = time.monotonic() + seconds
        await asyncio.sleep(delay)
        run, job = self.run, self.job
        # The CLI stamps the second into its copy of the plan, so most lanes store one of their own.
        run.plan = orjson.dumps({"checksum": run.id, "createdAt": int(time.time()), "jobs": run.jobs})
        async with self.coordination, self.storage:
            if (await self._call(self.storage, "Ask for the plan", run.plan_missing()))["data"]["missing"]:
                await self._call(self.storage, "Store the plan", calls.put_plan(run.plan, run.state))
            await self._call(self.storage, "Create or join the run", run.create())
            claim = run.claim(job, "deps_not_ready")
            while not (lease := await self._call(self.coordination, "Claim", claim))["claimed"]:
                await self._wait_until_runnable()
            beating = asyncio.create_task(self._beat(lease["heartbeatIntervalSeconds"]))
            try:
                await self._steps(end)
            finally:
                beating.cancel()
            await self._call(self.coordination, "Complete", run.complete(job))
        self.tally.finished += 1

    async def _wait_until_runnable(self):
        pause = FIRST_POLL_SECONDS
        while True:
            await asyncio.sleep(pause)
            frontier = await self._call(
                self.coordination, "Frontier", self.run.frontier(lambda jobs: jobs == sorted(jobs))
            )
            if self.run.job_id(self.job) in frontier["jobs"]:
                return
            await self._try(self.coordination, LOG, self.run.log(at_least=1))
            await self._try(self.storage, "Read the plan", self.run.read_plan())
            pause = min(2 * pause, LAST_POLL_SECONDS)

    async def _steps(self, end):
        while True:
            await asyncio.sleep(min(random.uniform(0, 2 * STEP_SECONDS), max(0, end - time.monotonic())))
            await self._try(self.storage, "Append to a job's log", self.run.append(self.job, OUTPUT))
            if time.monotonic() >= end:
                return

    async def _beat(self, every):
        due, request = time.monotonic(), self.run.heartbeat(self.job)
        while True:
            due = max(due + every, time.monotonic())
            await asyncio.sleep(due - time.monotonic())
            await self._try(self.coordination, "Heartbeat", request)

    async def _try(self, client, kind, request):
        """The CLI goes on if one of these fails."""
        try:
            await self._call(client, kind, request)
        except (WrongReply, OSError):
            return

    async def _call(self, client, kind, request):
        started, reply = time.perf_counter(), None
        try:
            reply = await client.send(replace(request, timeout=TIMEOUT_SECONDS))
            return None if kind == LOG and _is_whole(reply) and random.random() > LOGS_PARSED else reply.checked()
        except (WrongReply, OSError) as failure:
            self.tally.errors[kind, reply.body[:100].decode(errors="replace") if reply else repr(failure)] += 1
            raise
        finally:
            self.tally.latencies[kind].append((time.perf_counter() - started) * 1000)


def drive(target, source, runs, arrival_seconds, seconds):
    """A lane for each job of these runs, in a process of its own."""

    async def all_lanes():
        lanes = [Lane(target, source, run, job, tally) for run in runs for job in range(len(run.jobs))]
        # All are there for `seconds`, and then they leave in half the time that they took to arrive.
        delays, whole = [random.uniform(0, arrival_seconds) for _ in lanes], arrival_seconds + seconds
        tasks = [asyncio.create_task(lane.work(at, whole + at / 2)) for lane, at in zip(lanes, delays, strict=True)]
        # The lanes below a failed one would wait for ever.
        done, _ = await asyncio.wait(tasks, timeout=whole + arrival_seconds + LAST_POLL_SECONDS + TIMEOUT_SECONDS)
        for task in done:
            if not isinstance(task.exception(), WrongReply | OSError | None):
                raise task.exception()

    tally, before = Tally(), time.process_time()
    uvloop.run(all_lanes())
    tally.cpu_seconds = time.process_time() - before
    return tally
