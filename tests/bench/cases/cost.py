"""The CPU that a request costs, beside the reference servers and the floors."""

from functools import partial

from tests.bench import workloads
from tests.bench.report import number
from tests.bench.rounds import interleave, seed_all, turn
from tests.bench.targets import REFERENCE

TITLE = "Cost of a request"


async def bare_view(bench):
    turns = {target.name: turn(workloads.bare_view, target, bench.sizes) for target in bench.ours}
    for name, figures in (await interleave(turns, bench.sizes)).items():
        bench.report.add_load(TITLE, "A bare view", name, figures)


async def _against_reference(protocol, workload, case, times_less, bench):
    sizes, rivals = bench.sizes, bench.rivals(protocol)
    case = case.format(**vars(sizes))
    if protocol == "records":
        await seed_all(rivals, workloads.new_records, sizes.records)
    if workload is workloads.whole_log:
        await seed_all(rivals, workloads.run_with_events, sizes.events)
    turns = {target.name: turn(workload, target, sizes) for target in rivals}
    turns |= {f"{ours.name} alone": turn(workload, ours, sizes, floor.send) for ours, floor in bench.floors.items()}
    results = await interleave(turns, sizes)
    for name, figures in results.items():
        bench.report.add_load(TITLE, case, name, figures)
    for target in bench.ours if REFERENCE in results else ():
        ratio = results[REFERENCE].cpu_ms / results[target.name].cpu_ms
        goal = f"{times_less} times less CPU than the reference"
        bench.report.judge(case, goal, target.name, f"{number(ratio)} times", ratio >= times_less)


record_get = partial(_against_reference, "records", workloads.record_get, "Record GET", 3)
record_put = partial(_against_reference, "records", workloads.record_put, "Record CAS PUT", 1.5)
record_list = partial(_against_reference, "records", workloads.record_list, "List {page} of {records:,} records", 2)
claim = partial(_against_reference, "runs", workloads.claim_and_complete, "Claim and complete, plan of {plan:,}", 1.2)
heartbeat = partial(_against_reference, "runs", workloads.heartbeat, "Heartbeat, plan of {plan:,}", 1.5)
frontier = partial(_against_reference, "runs", workloads.frontier, "Frontier, plan of {plan:,}", 2)
log = partial(_against_reference, "runs", workloads.whole_log, "A log of {events:,} events", 8)
