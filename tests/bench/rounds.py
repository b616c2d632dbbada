"""Interleaved rounds. A machine's speed drifts, so only figures that took turns are compared."""

import asyncio
import math
import statistics
import time
from dataclasses import dataclass, field

from tests.bench import wire
from tests.bench.balance import even_connections
from tests.support.processes import CpuMeter


def percentile(values, share):
    return sorted(values)[math.ceil(len(values) * share) - 1]


@dataclass
class Round:
    latencies: list
    seconds: float
    cpu_seconds: float
    database_seconds: float = 0  # the part of that CPU that was PostgreSQL's
    generator_seconds: float = 0


@dataclass
class Figures:
    """Rates and CPU are those of the median round. Latencies are over all rounds."""

    rounds: list = field(default_factory=list)

    @property
    def per_second(self):
        return statistics.median(len(one.latencies) / one.seconds for one in self.rounds)

    @property
    def cpu_ms(self):
        return self.ms_a_request("cpu_seconds")

    def ms_a_request(self, part):
        return statistics.median(getattr(one, part) / len(one.latencies) for one in self.rounds) * 1000

    def latency_ms(self, share):
        return percentile([latency for one in self.rounds for latency in one.latencies], share) * 1000


async def measure(target, sending):
    """`sending` is a coroutine that gives replies."""
    whole, database = CpuMeter(target.pids), CpuMeter(target.database_pids)
    started, own = time.perf_counter(), time.process_time()
    replies = await sending
    seconds, own = time.perf_counter() - started, time.process_time() - own
    measured = Round([reply.seconds for reply in replies], seconds, whole.seconds(), database.seconds(), own)
    for reply in replies:
        reply.checked()
    return measured


async def over_http(target, lanes):
    async with wire.connections(target, len(lanes)) as opened:
        return await measure(target, wire.send_lanes(opened, lanes))


def turn(workload, target, sizes):
    async def one_round():
        async with workload(target, sizes) as lanes:
            return await over_http(target, lanes)

    return one_round


async def after_lead_in(target, opened, lanes):
    """Each lane's first fifth is not measured. While the others took turns, a worker closed its idle connections."""
    lead = max(1, len(lanes[0]) // 5)
    for reply in await wire.send_lanes(opened, [lane[:lead] for lane in lanes]):
        reply.checked()
    return await measure(target, wire.send_lanes(opened, [lane[lead:] for lane in lanes]))


def steady_turn(workload, target, sizes):
    async def one_round():
        async with workload(target, sizes) as lanes, even_connections(target, len(lanes)) as opened:
            try:
                return await after_lead_in(target, opened, lanes)
            except wire.WrongReply as failure:
                failure.add_note(f"The server was: {target.name}")
                raise

    return one_round


async def interleave(turns, sizes):
    """Takes a function for each contender that runs one round. A first round, which warms caches, is dropped."""
    figures, order = {name: Figures() for name in turns}, list(turns)
    for name in order:
        await turns[name]()
    for _ in range(sizes.rounds):
        order.reverse()
        for name in order:
            figures[name].rounds.append(await turns[name]())
    return figures


async def seed_all(targets, seed, *arguments):
    await asyncio.gather(*(target.once(seed, *arguments) for target in targets))
