"""What a second node adds. Each node is one worker on a core of its own, and PostgreSQL shares those cores."""

import copy
import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from tests.bench import wire, workloads
from tests.bench.report import number
from tests.bench.rounds import after_lead_in, interleave

TITLE = "A second node"
WORKLOADS = {"Heartbeat": workloads.heartbeat, "Claim and complete": workloads.claim_and_complete}


def _node(stack, target, core):
    """They share one data folder, for the keys."""
    installation = copy.copy(target.server.installation)
    installation.program = ["taskset", "--cpu-list", str(core), *installation.program]
    server = stack.enter_context(installation.serve(workers=1))
    return replace(target, url=server.url, server=server, pids=[server.process.pid, *target.database_pids])


async def _over(nodes, workload, sizes):
    """As behind a balancer that knows nothing of runs, so each run's lanes are on every node."""
    together = replace(nodes[0], pids=list({pid for node in nodes for pid in node.pids}))
    share = sizes.loaded_connections // len(nodes)
    async with (
        workload(together, sizes) as lanes,
        wire.connections(nodes[0], share) as first,
        wire.connections(nodes[-1], len(lanes) - share) as rest,
    ):
        return await after_lead_in(together, first + rest, lanes)


async def second_node(bench):
    if "postgres" not in bench.databases:
        return
    sizes, cores = bench.sizes, sorted(os.sched_getaffinity(0))
    with bench.new_server("postgres") as target, ExitStack() as stack:
        target.server.stop()
        nodes = [_node(stack, target, core) for core in (cores[0], cores[-1])]
        for verbs, workload in WORKLOADS.items():
            for shape, runs in workloads.shapes(sizes).items():
                case, sets = f"{verbs}, {shape}", {"One node": nodes[:1], "Two nodes": nodes}
                turns = {name: partial(_over, some, partial(workload, runs), sizes) for name, some in sets.items()}
                results = await interleave(turns, sizes)
                for name, figures in results.items():
                    bench.report.add_load(TITLE, case, name, figures)
                one, two = results.values()
                row = f"{number(two.per_second / one.per_second)} times", f"{number(two.cpu_ms / one.cpu_ms)} times"
                bench.report.add("Two nodes against one", ("Case", "Requests a second", "CPU a request"), case, *row)
