"""Driving a run over HTTP. `api` is a client at a project's /state."""

import json
import secrets
from urllib.parse import quote

from orunbase.core.run_ids import run_id_for
from tests.objects.helpers import put_object
from tests.support.http import data


def job_list(jobs):
    """From {job id: [dependencies]}. An id with dots gets its first part as its component."""
    return [
        {"jobId": name, "deps": list(deps), **({"component": name.split(".")[0]} if "." in name else {})}
        for name, deps in jobs.items()
    ]


def run_body(api, jobs, **fields):
    entries = job_list(jobs) if isinstance(jobs, dict) else jobs
    digest = fields.get("planDigest") or put_object(api, json.dumps({"jobs": entries}).encode(), "plan")
    return {"runId": run_id_for(secrets.token_hex()), "planDigest": digest, "jobs": entries, **fields}


def start_run(api, jobs, **fields):
    return RunClient(api, data(api.post("/runs", json=run_body(api, jobs, **fields)), 201)["run"]["runId"])


def bare(response):
    assert response.status_code == 200, response.text
    return response.json()


class RunClient:
    """Methods that return a response are named for their route; the others return what it holds."""

    def __init__(self, api, run_id):
        self.api, self.id, self.path = api, run_id, f"/runs/{run_id}"

    def through(self, api):
        return RunClient(api, self.id)

    def verb(self, job, verb, **body):
        content = json.dumps({"runnerId": "runner-1", **body})
        return self.api.post(f"{self.path}/jobs/{quote(job, safe='/:@')}{verb}", content=content)

    def claim(self, job, **body):
        return bare(self.verb(job, ":claim", **body))

    def heartbeat(self, job, epoch=1, **body):
        return self.verb(job, ":heartbeat", leaseEpoch=epoch, **body)

    def complete(self, job, epoch=1, outcome="succeeded", **body):
        return self.verb(job, ":complete", leaseEpoch=epoch, outcome=outcome, **body)

    def finish(self, job, outcome="succeeded", **body):
        """Claim a job and complete it."""
        return bare(self.complete(job, self.claim(job, retry=True)["leaseEpoch"], outcome, **body))

    def cancel(self):
        return self.api.post(f"{self.path}:cancel")

    def append(self, job, content, runner="runner-1"):
        body = json.dumps({"runnerId": runner, "content": content})
        return self.api.post(f"{self.path}/logs/{quote(job, safe='')}", content=body)

    def job_log(self, job, **params):
        return data(self.api.get(f"{self.path}/logs/{quote(job, safe='')}", params=params))

    def summary(self):
        return data(self.api.get(self.path))["run"]

    def jobs(self):
        return {job["jobId"]: job for job in data(self.api.get(f"{self.path}/jobs"))["jobs"]}

    def frontier(self):
        return bare(self.api.get(f"{self.path}/frontier"))["jobs"]

    def log(self, after=0, **params):
        return bare(self.api.get(f"{self.path}/log", params={"from": after, **params}))

    def kinds(self, after=0):
        return [event["kind"].removeprefix("state.") for event in self.log(after)["events"]]
