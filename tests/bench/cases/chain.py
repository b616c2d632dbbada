"""The real orun CLI: one lane for each job of a chain, all started together."""

import asyncio
import json
import os
import shutil
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.bench.report import number
from tests.clients.orun import Orun, output_of

MAX_HAND_OFF_MS = 50
CLAIM_WAIT_SECONDS = 600


class Relay:
    """Stands between the CLI and the server, and notes when each :complete and each granted claim passes."""

    def __init__(self, target):
        self._target, self.completions, self.grants = target, [], []

    async def serve(self, from_cli, to_cli):
        from_server, to_server = await asyncio.open_connection(*self._target.address)
        await asyncio.gather(
            self._copy(from_cli, to_server, b":complete HTTP/", self.completions),
            self._copy(from_server, to_cli, b'"claimed":true', self.grants),
        )

    async def _copy(self, source, sink, mark, times):
        with suppress(ConnectionError):
            while piece := await source.read(2**16):
                if mark in piece:
                    times.append(time.perf_counter())
                sink.write(piece)
        sink.close()


def _plan_chain(orun, sizes):
    """Replace the bakery's components with a chain, and return its job ids."""
    for folder in ("infra", "libs", "services"):
        shutil.rmtree(orun.folder / folder)
        (orun.folder / folder).mkdir()
    for link in range(sizes.chain):
        needs = [{"component": f"link{link - 1}"}] if link else []
        spec = {"type": "shell-task", "subscribe": {"environments": ["staging"]}, "dependsOn": needs}
        component = {"apiVersion": "sourceplane.io/v1", "kind": "Component", "metadata": {"name": f"link{link}"}}
        (orun.folder / f"services/link{link}").mkdir()
        (orun.folder / f"services/link{link}/component.yaml").write_text(json.dumps({**component, "spec": spec}))
    orun.commit()
    orun.plan("--env", "staging")
    return [f"link{link}.staging.ship" for link in range(sizes.chain)]


def _run_lanes(orun, jobs, sizes):
    started, slow = time.perf_counter(), {"BAKERY_SECONDS": str(sizes.job_seconds)}
    lanes = [orun.start(*orun.run_arguments("chain", job), BAKERY_SLOW=job.split(".")[0], **slow) for job in jobs]
    try:
        for lane in lanes:
            output_of(lane)
    finally:
        for lane in lanes:
            lane.kill()
    return time.perf_counter() - started


async def _pipeline(target, project, sizes):
    """Its seconds, and each hand-off's milliseconds."""
    relay = Relay(target)
    async with await asyncio.start_server(relay.serve, "127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        with tempfile.TemporaryDirectory(prefix="orunbase-bench-") as folder:
            orun = Orun(Path(folder), url, target.token, workspace="default", project=project)
            jobs = await asyncio.to_thread(_plan_chain, orun, sizes)
            seconds = await asyncio.to_thread(_run_lanes, orun, jobs, sizes)
    return seconds, [(grant - end) * 1000 for end, grant in zip(relay.completions[:-1], relay.grants[1:], strict=True)]


async def chain(bench):
    sizes, settings = bench.sizes, {"off": 0, "on": CLAIM_WAIT_SECONDS}
    case = f"Real CLI, a chain of {sizes.chain} lanes with {sizes.job_seconds:g} s jobs"
    if not os.environ.get("ORUN_BIN"):
        bench.report.notes.append("The chain was skipped, as ORUN_BIN does not name the orun CLI.")
        return
    trials = [(target, setting) for target in bench.ours for setting in settings]
    for target, setting in trials:
        command = target.server.installation.run
        command("project", "create", "default", f"wait-{setting}")
        command("project", "set", "default", f"wait-{setting}", "--claim-wait", settings[setting])

    async def trial(place, target, setting):
        # Pipelines sleep nearly all the time, so they overlap. They start apart, to keep their hand-offs apart.
        await asyncio.sleep(place * sizes.job_seconds / len(trials))
        return await _pipeline(target, f"wait-{setting}", sizes)

    results = await asyncio.gather(*(trial(place, *pair) for place, pair in enumerate(trials)))
    columns = ("Server", "Claim wait", "Pipeline s", "Median hand-off ms", "Slowest hand-off ms")
    for (target, setting), (seconds, hand_offs) in zip(trials, results, strict=True):
        median = statistics.median(hand_offs)
        bench.report.add(case, columns, target.name, setting, seconds, median, max(hand_offs))
        if settings[setting]:
            goal = f"Median hand-off under {MAX_HAND_OFF_MS} ms, claim wait on"
            bench.report.judge(case, goal, target.name, f"{number(median)} ms", median < MAX_HAND_OFF_MS)
