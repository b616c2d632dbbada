"""The plan, and the runners that work through it."""

import json
import secrets
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from orunbase.console.demo.client import Client
from orunbase.core.run_ids import run_id_for
from state.objects.formats import digest_of
from state.objects.store import KIND_HEADER

GREEN, RED, DIM, PLAIN = "\x1b[32m", "\x1b[31m", "\x1b[2m", "\x1b[0m"


class Task(NamedTuple):
    deps: tuple[str, ...]
    steps: int
    summary: str = ""  # the end of its log


FLAKY = "orders.staging.test"
PLAN = {
    "network.staging.apply": Task((), 4),
    "recipes.staging.build": Task((), 6),
    "database.staging.apply": Task(("network.staging.apply",), 7),
    FLAKY: Task(("recipes.staging.build",), 4),
    "mailer.staging.ship": Task(("network.staging.apply", "recipes.staging.build"), 5),
    "orders.staging.ship": Task(("database.staging.apply", FLAKY), 6),
    "shopfront.staging.ship": Task(("orders.staging.ship",), 5),
    "smoke.staging.test": Task(("shopfront.staging.ship", "mailer.staging.ship"), 3),
}


def create_run(state: Client, run_id: str, tasks: Mapping[str, Task], commit: str, **fields: str) -> None:
    jobs = [{"jobId": name, "component": name.split(".")[0], "deps": task.deps} for name, task in tasks.items()]
    plan = json.dumps({"jobs": jobs}).encode()
    state.call("PUT", f"/objects/{digest_of(plan)}", plan, {KIND_HEADER: "plan"})
    git = {"commit": commit, "ref": "refs/heads/main"}
    state.call("POST", "/runs", {"runId": run_id, "planDigest": digest_of(plan), "git": git, "jobs": jobs, **fields})


class Pipeline:
    """One run of the plan. One job fails at first, so that there is a retry to look at."""

    tasks = PLAN

    def __init__(self, state: Client, step_seconds: float, say: Callable[[str], None]) -> None:
        self.state, self.step_seconds, self.say = state, step_seconds, say
        self.run_id = run_id_for(secrets.token_hex())
        self.path = f"/runs/{self.run_id}"
        self._is_stopped = False

    def create(self) -> None:
        create_run(self.state, self.run_id, self.tasks, secrets.token_hex(20), environment="staging")

    def run(self, runner_count: int) -> str:
        """Return how it ended."""
        with ThreadPoolExecutor(runner_count) as pool:
            try:
                list(pool.map(self._work, (f"demo-runner-{number + 1}" for number in range(runner_count))))
            except KeyboardInterrupt:
                self.state.call("POST", f"{self.path}:cancel")
                raise
            finally:
                self._is_stopped = True
        return str(self.state.call("GET", self.path)["data"]["run"]["status"])

    def _work(self, runner: str) -> None:
        seen = 0
        while not self._is_stopped:
            jobs = self.state.call("GET", f"{self.path}/jobs")["data"]["jobs"]
            if self._is_over(jobs):
                return
            failed = [job["jobId"] for job in jobs if job["status"] in ("failed", "timed_out")]
            ready = self.state.call("GET", f"{self.path}/frontier")["jobs"]
            if not any(self._try(runner, name) for name in [*ready, *failed]):
                events = self.state.call("GET", f"{self.path}/log?from={seen}&wait=2")["events"]
                seen = events[-1]["seq"] if events else seen

    def _is_over(self, jobs: list[dict[str, Any]]) -> bool:
        return all(job["status"] in ("succeeded", "canceled") for job in jobs)

    def _claim(self, runner: str, name: str, wait: int = 0) -> Any:
        body = {"runnerId": runner, "retry": True, "wait": wait}
        return self.state.call("POST", f"{self.path}/jobs/{name}:claim", body)

    def _try(self, runner: str, name: str) -> bool:
        job, claim = f"{self.path}/jobs/{name}", self._claim(runner, name)
        if not claim["claimed"]:
            return False
        lease, steps = {"runnerId": runner, "leaseEpoch": claim["leaseEpoch"]}, self.tasks[name].steps
        fails = name == FLAKY and claim["attempt"] == 1
        for step in range(1, steps + 1):
            time.sleep(self.step_seconds)
            if self._is_stopped or self.state.call("GET", self.path)["data"]["run"]["status"] == "canceled":
                return True
            mark = f"{RED}✕ timed out" if fails and step == steps else f"{GREEN}✓ done"
            line = f"{DIM}{time.strftime('%H:%M:%S')}{PLAIN} step {step} of {steps}: {mark}{PLAIN}\n"
            line += self.tasks[name].summary * (step == steps)
            self.state.call("POST", f"{self.path}/logs/{name}", {"runnerId": runner, "content": line})
            self.state.call("POST", f"{job}:heartbeat", lease)
        ending = {"outcome": "failed", "errorText": "The last step timed out."} if fails else {"outcome": "succeeded"}
        self.state.call("POST", f"{job}:complete", lease | ending)
        self.say(f"{runner}: {name} {ending['outcome']}")
        return True
