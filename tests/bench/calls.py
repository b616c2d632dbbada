"""The requests of the run and record protocols, each with the reply that it must get."""

import hashlib
import secrets

import orjson

from tests.bench import wire
from tests.bench.targets import Orunbase
from tests.bench.wire import Request

ORGANIZATION = "/v1/organizations/default"
STATE = f"{ORGANIZATION}/projects/default/state"


def health():
    return Request("GET", "/v1/health", lambda reply: reply == {"status": "ok"})


def record_path(group, number):
    return f"claims/acme/{group}/{number:06}.json"


def record_data(number):
    """About the size of an agent's claim."""
    claim = {"repo": "acme/api", "target": str(number), "agent_id": "agent-7", "status": "active"}
    return {**claim, "branch": "fix-the-oven", "claimed_at": "2026-06-20T12:00:00Z", "schema_version": 1}


def put_record(path, data, version):
    """Version 0 creates it."""
    body, condition = orjson.dumps({"data": data}), {"If-Match": version} if version else {"If-None-Match": "*"}
    statuses = (200,) if version else (201,)
    return Request("PUT", f"/v1/state/{path}", lambda reply: reply["version"] == version + 1, body, condition, statuses)


def get_record(path, data):
    return Request("GET", f"/v1/state/{path}", lambda reply: (reply["path"], reply["data"]) == (path, data))


def list_records(group, first, count):
    cursor = f"&cursor={record_path(group, first - 1)}" if first else ""
    expected = [(record_path(group, number), record_data(number)) for number in range(first, first + count)]
    return Request(
        "GET",
        f"/v1/state?prefix=claims/acme/{group}&limit={count}{cursor}",
        lambda reply: [(entry["path"], entry["data"]) for entry in reply["entries"]] == expected,
    )


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def put_plan(plan, state=STATE):
    digest, kind = digest_of(plan), {"Orun-Object-Kind": "plan"}
    path = f"{state}/objects/{digest}"
    return Request("PUT", path, lambda reply: reply["data"]["object"]["digest"] == digest, plan, kind, (200, 201))


def job_id(number):
    return f"service-{number:05}.production.deploy"


class Run:
    """`size` jobs in layers of `width`. Each depends on the job above it."""

    def __init__(self, size, width, state=STATE):
        self.id, self.state, self.details = secrets.token_hex(13).upper(), state, {}
        self.jobs = [
            {"jobId": self.job_id(n), "deps": [self.job_id(n - width)] if n >= width else []} for n in range(size)
        ]
        self.plan = orjson.dumps({"jobs": self.jobs})

    @property
    def path(self):
        return f"{self.state}/runs/{self.id}"

    def job_id(self, number):
        return job_id(number)

    async def start(self, target):
        if isinstance(target, Orunbase):
            await wire.call(target, put_plan(self.plan, self.state))
        await wire.call(target, self.create())
        return self

    def create(self):
        body = orjson.dumps({"runId": self.id, "planDigest": digest_of(self.plan), "jobs": self.jobs, **self.details})
        return Request("POST", f"{self.state}/runs", lambda reply: self.id in str(reply), body, statuses=(200, 201))

    def plan_missing(self):
        body = orjson.dumps({"digests": [digest_of(self.plan)]})
        return Request("POST", f"{self.state}/objects/missing", lambda reply: len(reply["data"]["missing"]) <= 1, body)

    def read_plan(self):
        return Request("GET", f"{self.state}/objects/{digest_of(self.plan)}", lambda reply: reply["jobs"] == self.jobs)

    def _verb(self, job, verb, expect, **body):
        body = orjson.dumps({"runnerId": f"runner-{job}", **body})
        return Request("POST", f"{self.path}/jobs/{self.job_id(job)}:{verb}", expect, body)

    def claim(self, job, refusal=None, **body):
        """It must get the first lease, or else this refusal."""

        def expect(reply):
            return reply["leaseEpoch"] == 1 if reply["claimed"] else reply["reason"] == refusal

        return self._verb(job, "claim", expect, **body)

    def heartbeat(self, job):
        return self._verb(job, "heartbeat", lambda reply: reply["leaseExpiresAt"], leaseEpoch=1)

    def complete(self, job, outcome="succeeded"):
        return self._verb(job, "complete", lambda reply: reply["seq"] > 1, leaseEpoch=1, outcome=outcome)

    def append(self, job, content):
        body = orjson.dumps({"runnerId": f"runner-{job}", "content": content})
        return Request("POST", f"{self.path}/logs/{self.job_id(job)}", lambda reply: reply["data"]["seq"] >= 0, body)

    def cancel(self):
        return Request("POST", f"{self.path}:cancel", lambda reply: reply["seq"] > 1)

    def frontier(self, expect):
        return Request("GET", f"{self.path}/frontier", lambda reply: expect(reply["jobs"]))

    def log(self, after=0, *, at_least, wait=0):
        """It must hold every event from `after` to the head."""

        def expect(reply):
            numbers = [event["seq"] for event in reply["events"]]
            return len(numbers) >= at_least and numbers == list(range(after + 1, reply["head"]["seq"] + 1))

        return Request("GET", f"{self.path}/log?from={after}&wait={wait}", expect)
