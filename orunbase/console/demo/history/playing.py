"""One pipeline of the past, from its run's creation to its report. Its jobs take turns on the pretended clock."""

import heapq
import json
from collections.abc import Generator, Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import count
from random import Random
from typing import TypeVar
from uuid import uuid4

from links.models import Link
from orunbase.accounts.access import Access, Actor
from orunbase.accounts.policy import WORKFLOW
from orunbase.console.demo.history import shop, steps, terraform
from orunbase.console.demo.history.story import EVERYTHING, FLAKY, MAIN, Pipeline
from orunbase.core import clock, group_commit
from orunbase.core.run_ids import run_id_for
from state.deployments.starters import Starter
from state.objects.formats import digest_of
from state.runs import cancellation, claims, creation, leases, logs, plans, reporting, rules
from state.runs.leases import Lease, Outcome
from state.runs.models import Source
from state.runs.verbs import JobVerb
from state.secrets import resolution, screening
from state.secrets.holders import Holder
from state.tfstate import locks, versions
from state.tfstate.states import Address

T = TypeVar("T")

NO_TOKEN = 0  # the history has none, so it leaves none behind


def _do(verb: JobVerb[T]) -> T:
    verb.is_apart = True
    group_commit.commit([verb])
    return verb.result()


def _signed_in(link: Link, pipeline: Pipeline, number: int) -> Access:
    """As if a CI provider's token had proved these claims."""
    claims = {"repository": shop.REPOSITORY, "sha": pipeline.commit, "run_id": str(number), "run_attempt": "1"}
    claims |= {"event_name": pipeline.event, "actor": pipeline.person, "ref": f"refs/heads/{pipeline.branch}"}
    if pipeline.branch != MAIN:
        claims |= {"ref": f"refs/pull/{pipeline.pull_request}/merge", "head_ref": pipeline.branch, "base_ref": MAIN}
    actor = Actor(link.id, "workflow", shop.REPOSITORY)
    return Access(actor, link.organization, WORKFLOW, link.project_id, NO_TOKEN, claims=json.dumps(claims))


class Playing:
    def __init__(self, link: Link, pipeline: Pipeline, dice: Random) -> None:
        number = int(pipeline.at.timestamp())
        self.project, self.access = link.project, _signed_in(link, pipeline, number)
        self.pipeline, self.dice, self.run_id = pipeline, dice, run_id_for(f"gha_{number}_1")
        self.succeeded: set[str] = set()
        self.is_canceled = False

    def play(self) -> None:
        pipeline, waiting = self.pipeline, self.pipeline.jobs()
        jobs = [{"jobId": name, "component": name.split(".")[0], "deps": deps} for name, deps in waiting.items()]
        plan = shop.put(self.access, self.project, "plan", json.dumps({"jobs": jobs}).encode())
        git = (pipeline.commit, f"refs/heads/{pipeline.branch}")
        new = creation.NewRun(self.run_id, plan, plans.checked_jobs(jobs), Source.CI, "", *git)
        run, _ = creation.create(self.access, self.project, new)
        self._work_through(waiting)
        if (pipeline.components, pipeline.branch) == (EVERYTHING, MAIN):
            shop.publish_catalog(self.access, self.project, pipeline.commit)
        reporting.report(run.pk)

    def _work_through(self, waiting: dict[str, list[str]]) -> None:
        """A lane yields the seconds until its next act, and the one that is due first goes on."""
        due, order = list[tuple[float, int, Iterator[float]]](), count()
        elapsed = 0.0
        while not self.is_canceled:
            for name in [name for name, deps in waiting.items() if self.succeeded.issuperset(deps)]:
                heapq.heappush(due, (elapsed, next(order), self._lane(name, has_polled=bool(waiting.pop(name)))))
            if not due:
                return
            elapsed, _, lane = heapq.heappop(due)
            clock.pretended.set(self.pipeline.at + timedelta(milliseconds=int(elapsed * 1000)))
            if (seconds := next(lane, None)) is not None:
                heapq.heappush(due, (elapsed + seconds, next(order), lane))

    def _lane(self, name: str, *, has_polled: bool) -> Iterator[float]:
        yield self.dice.uniform(2, 25 if has_polled else 12) * self.pipeline.pace
        flakes = name == FLAKY and self.pipeline.flakes
        if not (yield from self._attempt(name, fails=flakes or name == self.pipeline.fails)):
            if not flakes:
                return
            yield self.dice.uniform(40, 150)
            yield from self._attempt(name, fails=False)
        self.succeeded.add(name)

    def _attempt(self, name: str, *, fails: bool) -> Generator[float, None, bool]:
        access, project, pipeline = self.access, self.project, self.pipeline
        component, environment, kind = name.split(".")
        runner = f"demo-runner-{self.dice.randint(1, 6)}"
        inputs = digest_of(f"{name} {pipeline.change}".encode()) if kind == "build" else ""
        grant = _do(claims.claiming(access, project, claims.Claim(self.run_id, name, runner, True, inputs)))
        if not isinstance(grant, claims.Granted):
            return True  # it is memoized
        lease = Lease(self.run_id, name, runner, grant.attempt)
        if key := shop.SECRET_OF_JOB.get(kind):
            self._use_secret(lease, key)
        state, lock_id = Address(project, component, environment), str(uuid4())
        lock = json.dumps({"ID": lock_id, "Operation": "OperationTypeApply", "Who": f"ci@{runner}"}).encode()
        if kind == "apply":
            locks.lock(access, state, lock)
        for step in steps.of(name, pipeline.commit, fails=fails):
            yield step.seconds * pipeline.pace * self.dice.uniform(0.8, 1.3)
            text = f"=== {step.name} ===\n{step.output}\n"
            _do(logs.appending(access, project, self.run_id, name, runner_id=runner, text=text))
        if name == pipeline.canceled_in:
            cancellation.cancel(access, project, self.run_id)
            self.is_canceled = True
            clock.pretended.set(clock.now() + timedelta(seconds=20))  # a cancel does not stop Terraform
        if kind == "apply":
            if not fails:
                versions.write(access, state, terraform.next_state(state, pipeline.change), lock_id=lock_id)
            if self.is_canceled:
                state.rows().update(dead_lock_id=lock_id)  # the lock stays, and counts as announced
            else:
                locks.unlock(access, state, lock)
        if not self.is_canceled:
            outcome = Outcome(rules.FAILED, error_text=f"step {step.name}: exit status 1")
            _do(leases.completing(access, project, lease, outcome if fails else self._success(inputs)))
        return not fails

    def _use_secret(self, lease: Lease, key: str) -> None:
        held = (self.run_id, lease.job_id, lease.runner_id, lease.epoch or 0)
        holder = Holder(self.access, self.project, *held, Starter.of(self.access).pipeline)
        with suppress(screening.Refused):  # by one of the organization's policies
            resolution.resolve(holder, resolution.parse([f"secret://{key}"], []))

    def _success(self, inputs: str) -> Outcome:
        result = json.dumps({"jobInputHash": inputs, "outputs": [], "exit": 0}).encode()
        return Outcome(rules.SUCCEEDED, inputs and shop.put(self.access, self.project, "job-result", result), inputs)
