"""Webhooks: how soon an event arrives, how many do beside receivers that hang, and what a job verb pays."""

import asyncio
import random
import statistics
import time
from contextlib import asynccontextmanager
from dataclasses import replace

import httptools
import orjson

from tests.bench import targets
from tests.bench.calls import ORGANIZATION, Run
from tests.bench.cases.gate import VERBS, WITH_NO_GATE
from tests.bench.insider import bulk
from tests.bench.report import number
from tests.bench.rounds import over_http
from tests.bench.sizes import CONNECTIONS
from tests.bench.wire import Request, WrongReply, call, call_lanes, dealt
from tests.bench.workloads import LANES
from tests.support.processes import CpuMeter

MAX_MEDIAN_MS, MIN_PER_SECOND = 1000, 200
HANGING, ANSWERING = 20, 5  # receivers
PATIENCE_SECONDS = 120
HEARTBEATS = 40  # from each lane in a round


class _Connection(asyncio.Protocol):
    """It answers at once, unless the path says to hang."""

    def __init__(self, receiver):
        self._receiver, self._parser = receiver, httptools.HttpRequestParser(self)

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        self._parser.feed_data(data)

    def on_url(self, path):
        self._hangs, self._body = path == b"/hang", b""

    def on_body(self, piece):
        self._body += piece

    def on_message_complete(self):
        if self._hangs:
            self._receiver.hung += 1
        else:
            self._receiver.arrivals.put_nowait((time.perf_counter(), orjson.loads(self._body)))
            self._transport.write(b"HTTP/1.1 204 No Content\r\n\r\n")


class Receiver:
    def __init__(self):
        self.arrivals, self.hung, self.url = asyncio.Queue(), 0, ""

    async def take(self, count, event_type):
        """When the last of them arrived."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            got = [await self.arrivals.get() for _ in range(count)]
        if (types := {event["type"] for _, event in got}) != {event_type}:
            raise WrongReply(f"The receiver got {types}, and not {event_type}")
        return got[-1][0]


@asynccontextmanager
async def _server_and_receiver(database):
    receiver = Receiver()
    listener = await asyncio.get_running_loop().create_server(lambda: _Connection(receiver), "127.0.0.1", 0)
    receiver.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    try:
        with targets.orunbase(database, LEASE_SECONDS=600, WEBHOOK_ALLOWED_NETWORKS="127.0.0.1") as target:
            token = target.server.installation.run("token", "create", "default", "admin", "--role", "admin").stdout
            yield replace(target, token=token.strip()), receiver
    finally:
        listener.close()


def _post(path, **body):
    return Request("POST", f"{ORGANIZATION}/webhooks/{path}", bool, orjson.dumps(body), statuses=(201,))


async def _subscribe(target, url, *patterns):
    endpoint = (await call(target, _post("endpoints", url=url)))["data"]["id"]
    await call(target, *(_post("subscriptions", endpointId=endpoint, eventType=each) for each in patterns))


def _renaming():
    body = orjson.dumps({"name": f"Project {random.random()}"})
    return Request("PATCH", f"{ORGANIZATION}/projects/default", bool, body)


async def _a_change(target):
    return _renaming()


async def _a_runs_last_job(target):
    run = await Run(1, 1).start(target)
    await call(target, run.claim(0))
    return run.complete(0)


async def latency(bench):
    """From just before the request that commits, which is the earliest that the commit can have been."""
    ways = {"project.renamed": _a_change, "state.run.completed": _a_runs_last_job}
    for database in bench.databases:
        async with _server_and_receiver(database) as (target, receiver):
            await _subscribe(target, receiver.url, *ways)
            for event_type, prepare in ways.items():
                times = []
                for _ in range(bench.sizes.rounds * bench.sizes.wakeups):
                    request = await prepare(target)
                    await asyncio.sleep(random.uniform(0, 0.5))  # or it would keep step with the duties
                    sent = time.perf_counter()
                    await call(target, request)
                    times.append((await receiver.take(1, event_type) - sent) * 1000)
                median, columns = statistics.median(times), ("Server", "Event", "Median ms", "Longest ms")
                bench.report.add("From a commit to its delivery", columns, target.name, event_type, median, max(times))
                case, goal = f"Delivery of `{event_type}`", f"A median under {MAX_MEDIAN_MS:,} ms"
                bench.report.judge(case, goal, target.name, f"{number(median)} ms", median < MAX_MEDIAN_MS)


async def _heartbeat_ms(target, run, rounds):
    lanes = [[run.heartbeat(job)] * HEARTBEATS for job in LANES]
    seconds = [(await over_http(target, lanes)).seconds for _ in range(rounds)]
    return statistics.fmean(seconds) * 1000 / HEARTBEATS


async def beside_hangs(bench):
    """Every event goes to each receiver, so the time includes making the events and the deliveries that hang."""
    events, rounds = bench.sizes.reads, bench.sizes.rounds
    for database in bench.databases:
        async with _server_and_receiver(database) as (target, receiver):
            run = await Run(CONNECTIONS, CONNECTIONS).start(target)
            await call(target, *map(run.claim, LANES))
            await _heartbeat_ms(target, run, 1)  # warms the caches
            alone = await _heartbeat_ms(target, run, rounds)
            for path in ["/hang"] * HANGING + ["/answer"] * ANSWERING:
                await _subscribe(target, receiver.url + path, "project.renamed")
            meter, started = CpuMeter(target.pids), time.perf_counter()
            await call_lanes(target, dealt([_renaming() for _ in range(events)], 2))
            rate = events * ANSWERING / (await receiver.take(events * ANSWERING, "project.renamed") - started)
            cpu_ms = meter.seconds() * 1000 / (events * ANSWERING)
            if receiver.hung < HANGING:
                raise WrongReply(f"Only {receiver.hung} requests hung")
            beside = await _heartbeat_ms(target, run, rounds)
        columns = ("Server", "Deliveries a second", "CPU ms for each", "Heartbeat ms, no webhook", "Beside the hangs")
        case = f"Deliveries beside {HANGING} receivers that hang"
        bench.report.add(case, columns, target.name, rate, cpu_ms, alone, beside)
        bench.report.judge(case, f"{MIN_PER_SECOND} a second", target.name, number(rate), rate >= MIN_PER_SECOND)


async def round_trips(bench):
    """A run's last completion has news. It has always had one more statement, for the run's own event."""
    before = [*WITH_NO_GATE, WITH_NO_GATE[-1] + 1]
    for database in bench.databases:
        async with _server_and_receiver(database) as (target, receiver):
            for name in ("Nobody subscribes", "A subscriber to all"):
                run = await Run(2, 2).start(target)
                await call(target, run.claim(0))
                requests = [run.claim(1), run.heartbeat(1), run.append(1, "x"), run.complete(1), run.complete(0)]
                counts = bulk(target, "statements", target.token, [(r.method, r.path, r.body) for r in requests])
                columns = ("Server", "Webhooks", *VERBS, "the run's last")
                bench.report.add("Statements for a job verb", columns, target.name, name, *counts)
                figure, met = f"{counts}, against {before}", all(map(int.__le__, counts, before))
                bench.report.judge(f"Job verbs: {name.lower()}", "No statement for webhooks", target.name, figure, met)
                await _subscribe(target, f"{receiver.url}/hang", "*")
