"""The clients of a protected production: those who deploy to it, decide on it and change its rules."""

import json
import time

from orunbase.core.run_ids import run_id_for
from tests.faults.clients import Client, Runner
from tests.objects.helpers import digest_of
from tests.runs.helpers import job_list

KEY_NAME = "load"
PROJECT = "/v1/organizations/default/projects/gated"
ENVIRONMENT = f"{PROJECT}/environments/production"
COMPONENTS = ("api", "web", "db")


class Deployer(Runner):
    """One run after another. Some go back to their first component, and so keep its turn while they want another's."""

    PROJECT, WORK_IN_LEASES = f"{PROJECT}/state", (0, 0.02, 0.05)
    run = None

    def _start(self):
        first, second = self.random.sample(COMPONENTS, 2)
        names = [f"{first}.production.ship", f"{second}.production.ship", f"{first}.production.check"]
        names = self.random.choice([names[:1], names[::2], names])
        jobs = job_list({name: names[:number] for number, name in enumerate(names)})
        run, plan = run_id_for(next(self.values)), json.dumps({"jobs": jobs}).encode()
        body = {"runId": run, "planDigest": digest_of(plan), "jobs": jobs}
        if (
            self.put(self.PROJECT, plan, "plan")
            and self.call("create", run, "POST", f"{self.PROJECT}/runs", json=body)[1]
        ):
            self.run = run

    def step(self):
        path = f"{self.PROJECT}/runs/{self.run}"
        if not self.run:
            self._start()
        elif reply := self.call("jobs", self.run, "GET", f"{path}/jobs")[1]:
            left = [job for job in reply.json()["data"]["jobs"] if job["status"] != "succeeded"]
            job = min(left, key=lambda job: len(job["deps"]), default=None)
            if job and job["status"] in ("queued", "claimed"):
                name, wait = job["jobId"], self.random.choice([0, 1])
                if self._work(f"{self.run}/{name}", f"{path}/jobs/{name}", wait=wait) and self.random.random() < 0.2:
                    self.run = None  # abandoned, with any turn that it has
            else:
                self.run = None


class Approver(Client):
    """Now and then it rejects or cancels instead, even what it has approved."""

    def step(self):
        self.call("live", "", "GET", f"{ENVIRONMENT}/components")
        reply = self.call("deployments", "", "GET", f"{PROJECT}/deployments", params={"limit": 10})[1]
        for deployment in reply.json()["data"]["deployments"] if reply else ():
            run, status = deployment["runId"], deployment["status"]
            if status in ("awaiting_approval", "pending", "running"):
                chances = {"approve": 60 * (status == "awaiting_approval"), "reject": 8, "cancel": 2, "": 60}
                (verb,) = self.random.choices(list(chances), list(chances.values()))
                if verb == "cancel":
                    self.call(verb, run, "POST", f"{PROJECT}/state/runs/{run}:cancel")
                elif verb:
                    self.call(verb, run, "POST", f"{PROJECT}/deployments/{deployment['id']}/{verb}", json={})
        time.sleep(0.1)


class Warden(Client):
    """There must be only one, so that the history tells when production was frozen."""

    def _set(self, kind, **rules):
        rules |= {"approvers": [f"key:{KEY_NAME}"], "allowSelfApproval": True}
        return self.insist(kind, "production", "PUT", f"{ENVIRONMENT}/protection", json=rules)[1]

    def prepare(self):
        assert self._set("open", approvals=1, refuseOutdated=False)

    def step(self):
        rules = {"approvals": self.random.randrange(2), "refuseOutdated": self.random.random() < 0.2}
        # Those that waited for an approval now wait for nothing but the freeze.
        self._set("freeze", **rules | {"approvals": 0}, freeze={"reason": "Stocktaking"})
        time.sleep(0.3)
        self._set("open", **rules)
        time.sleep(1)
