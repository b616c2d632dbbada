"""Job verbs a second when each sync is slow, beside an earlier release."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

from tests.bench import workloads
from tests.bench.cases import lone
from tests.bench.rounds import interleave, steady_turn
from tests.bench.targets import baseline_of, on_each
from tests.bench.wire import WrongReply

SYNC_MS = 5
TITLE = f"When a sync takes {SYNC_MS} ms"
TIMES_AS_MANY = on_each(5, 5)


@contextmanager
def _shim():
    with tempfile.TemporaryDirectory(prefix="orunbase-bench-") as folder:
        os.chmod(folder, 0o755)  # PostgreSQL may run as another user
        source, library = Path(__file__).parents[1] / "slow_sync.c", f"{folder}/slow_sync.so"
        subprocess.run(["cc", "-shared", "-fPIC", f"-DSYNC_MS={SYNC_MS}", "-o", library, source], check=True)
        os.chmod(library, 0o755)
        yield library


async def _require_slow_commits(bench, target):
    """A quicker reply would mean that the shim is not in effect, or that the reply did not wait for its commit."""
    quickest = min((await lone.one_at_a_time(lone.heartbeats, target, bench.sizes)).latencies) * 1000
    bench.report.add(f"{TITLE}: the quickest lone heartbeat", ("Server", "ms"), target.name, quickest)
    if quickest < SYNC_MS:
        raise WrongReply(f"{target.name} answered a heartbeat in {quickest:.1f} ms, which is less than a sync")


async def verbs(bench):
    if not shutil.which("cc"):
        bench.report.notes.append("The slow disk was skipped, as there is no C compiler.")
        return
    # A shorter round, as a server that syncs for each verb does under 200 a second.
    sizes = replace(bench.sizes, loaded_requests=max(4, bench.sizes.loaded_requests * 3 // 5))
    with _shim() as library, ExitStack() as stack:
        with mock.patch.dict(os.environ, LD_PRELOAD=library):
            rivals = list(map(stack.enter_context, [*map(bench.new_server, bench.databases), *bench.new_baselines()]))
        for target in rivals:
            await _require_slow_commits(bench, target)
        for shape, runs in workloads.shapes(sizes).items():
            case, workload = f"Job verbs, {shape}", partial(workloads.mixed_verbs, runs)
            turns = {target.name: steady_turn(workload, target, sizes) for target in rivals}
            results = await interleave(turns, sizes)
            for name, figures in results.items():
                bench.report.add_load(TITLE, case, name, figures)
                # PostgreSQL has always shared a sync among different runs.
                if (baseline := results.get(baseline_of(name))) and (runs == 1 or name == "SQLite"):
                    ratio, goal = figures.per_second / baseline.per_second, "More a second than the baseline"
                    bench.report.judge_ratio(f"{case}, {SYNC_MS} ms syncs", goal, name, ratio, TIMES_AS_MANY)
