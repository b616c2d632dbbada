"""The CPU that a request costs, beside the reference servers and an earlier release."""

from functools import partial

from tests.bench import workloads
from tests.bench.rounds import interleave, seed_all, steady_turn
from tests.bench.targets import REFERENCE, baseline_of, on_each

TITLE = "Cost of a request"


async def _compare(bench, rivals, workload, case, than_reference=None, than_baseline=None):
    """The targets are how many times less CPU it should take."""
    turns = {target.name: steady_turn(workload, target, bench.sizes) for target in rivals}
    results = await interleave(turns, bench.sizes)
    for name, figures in results.items():
        bench.report.add_load(TITLE, case, name, figures)
    for name in (target.name for target in bench.ours):
        others = {"reference": (REFERENCE, than_reference), "baseline": (baseline_of(name), than_baseline)}
        for word, (other, at_least) in others.items():
            if at_least and other in results:
                ratio = results[other].cpu_ms / results[name].cpu_ms
                bench.report.judge_ratio(case, f"Less CPU than the {word}", name, ratio, at_least)


async def bare_view(bench):
    await _compare(bench, [*bench.ours, *bench.baselines], workloads.bare_view, "A bare view")


async def _records(workload, case, than_reference, bench):
    await seed_all(rivals := bench.rivals("records"), workloads.new_records, bench.sizes.records)
    await _compare(bench, rivals, workload, case.format(**vars(bench.sizes)), than_reference)


async def _verbs(workload, verbs, bench):
    for shape, runs in workloads.shapes(bench.sizes).items():
        case = f"{verbs}, {shape}"
        await _compare(bench, bench.rivals("runs"), partial(workload, runs), case, on_each(3, 1.5), on_each(2, 2.3))


async def frontier(bench):
    case = f"Frontier, plan of {bench.sizes.plan:,}"
    await _compare(bench, bench.rivals("runs"), workloads.frontier, case, on_each(4, 2.5))


async def log(bench):
    await seed_all(rivals := bench.rivals("runs"), workloads.run_with_events, bench.sizes.events)
    reads = {"read again": workloads.whole_log, "first read": partial(workloads.unread_log, bench.ours)}
    for read, workload in reads.items():
        await _compare(bench, rivals, workload, f"A log of {bench.sizes.events:,} events, {read}", on_each(10, 8))


record_get = partial(_records, workloads.record_get, "Record GET", on_each(5, 3))
record_put = partial(_records, workloads.record_put, "Record CAS PUT, {loaded_connections} connections", on_each(3, 2))
record_list = partial(_records, workloads.record_list, "List {page} of {records:,} records", on_each(2, 2))
claim = partial(_verbs, workloads.claim_and_complete, "Claim and complete")
heartbeat = partial(_verbs, workloads.heartbeat, "Heartbeat")
