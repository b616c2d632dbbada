"""The clients that work while things fail. Each `step` does one piece of work, and `read_back` ends the history."""

import json
import time
from contextlib import suppress
from itertools import count

from orunbase.core.run_ids import run_id_for
from tests.faults.clocks import true_time
from tests.objects.helpers import blob, digest_of, large, tree
from tests.runs.helpers import job_list
from tests.tfstate.backend import document, lock_json

STATE = "/v1/organizations/default/projects/default/state"
# Refs have a project of their own, as its collector would rightly take the others' loose objects.
COLLECTED = "/v1/organizations/default/projects/collected/state"
RETRY_SECONDS = 0.2
LAST_TRIES = 10
PLAN = job_list({f"job-{n}": [f"job-{n - 4}"] if n >= 4 else [] for n in range(12)})


class GaveUp(Exception):
    """The faults are over, and a call still fails. The checker will say what could not be read."""


class Client:
    def __init__(self, call, random, lease_seconds):
        self.call, self.random, self.lease_seconds = call, random, lease_seconds
        self.values = (f"{call.name}-{number}" for number in count())
        self.is_winding_up, self._last_tries = False, 0

    def prepare(self):
        """Before any client's first step."""

    def wind_up(self, *, at_once):
        """`at_once` is for a server that may never answer again: the next call raises."""
        self.is_winding_up = True
        if at_once:
            self.call.api.close()

    def insist(self, *arguments, **options):
        """Repeat a call that is safe to repeat, until it is settled."""
        while not (outcome := self.call(*arguments, **options))[0].is_settled:
            self.pause_to_retry()
        return outcome

    def pause_to_retry(self):
        self._last_tries += self.is_winding_up
        if self._last_tries > LAST_TRIES:
            self._last_tries = 0
            raise GaveUp
        time.sleep(RETRY_SECONDS)

    def put(self, project, content, kind="blob"):
        path, headers = f"{project}/objects/{digest_of(content)}", {"Orun-Object-Kind": kind}
        return self.call("put", digest_of(content), "PUT", path, content=content, headers=headers)[1]

    def written(self, kind):
        return sorted({call.key for call in self.call.calls if call.client == self.call.name and call.kind == kind})

    def read_back(self):
        for key in self.written("write"):
            with suppress(GaveUp):
                self.read(key)


class Runner(Client):
    """All runners work through the same series of runs. Now and then one dies with its lease."""

    PROJECT, WORK_IN_LEASES = STATE, (0, 0, 0.08, 0.16, 3)
    number, has_joined = 0, False

    def step(self):
        run, plan = run_id_for(str(self.number)), json.dumps({"jobs": PLAN}).encode()
        path = f"{STATE}/runs/{run}"
        if not self.has_joined:
            body = {"runId": run, "planDigest": digest_of(plan), "jobs": PLAN}
            if self.put(STATE, plan, "plan"):
                self.has_joined = bool(self.call("create", run, "POST", f"{STATE}/runs", json=body)[1])
        elif reply := self.call("jobs", run, "GET", f"{path}/jobs")[1]:
            queued = [job["jobId"] for job in reply.json()["data"]["jobs"] if job["status"] == "queued"]
            if not queued:
                self.number, self.has_joined = self.number + 1, False
            for job in self.random.sample(queued, len(queued)):
                if self._work(f"{run}/{job}", f"{path}/jobs/{job}"):
                    break

    def _work(self, key, path, **body):
        call, reply = self.call("claim", key, "POST", f"{path}:claim", json={"runnerId": self.call.name, **body})
        if not (reply and (grant := reply.json())["claimed"]):
            if gate := reply and grant.get("gate"):
                call.facts["waits_for"] = gate["reason"]
            return False
        call.facts.update(epoch=grant["leaseEpoch"], seq=grant["seq"], expires=_deadline(grant))
        if self.random.random() > 0.03:
            seconds = self.random.choice(self.WORK_IN_LEASES) * self.lease_seconds
            self._hold(key, path, grant["leaseEpoch"], time.time() + seconds)
        return True

    def _hold(self, key, path, epoch, until):
        lease, patience = {"runnerId": self.call.name, "leaseEpoch": epoch}, self.lease_seconds / 4
        while True:
            verb = "heartbeat" if time.time() < until and not self.is_winding_up else "complete"
            body = lease | {"outcome": "succeeded"}
            call, reply = self.call(verb, key, "POST", f"{path}:{verb}", {"epoch": epoch}, json=body, timeout=patience)
            if reply:
                call.facts |= {"expires": _deadline(reply.json())} if verb == "heartbeat" else reply.json()
            if call.is_settled and (verb == "complete" or not reply):
                return
            if reply:
                time.sleep(max(min(patience, until - time.time()), 0))
            else:
                self.pause_to_retry()

    def read_back(self):
        for run in self.written("create"):
            call, reply = self.insist("log", run, "GET", f"{self.PROJECT}/runs/{run}/log")
            if log := reply and reply.json():
                times = [true_time(event["at"]) for event in log["events"]]
                call.facts.update(head=log["head"]["seq"], events=list(map(_gist, log["events"])), times=times)


def _deadline(terms):
    return true_time(terms["leaseExpiresAt"])


def _gist(event):
    return [event["seq"], event["kind"], event.get("jobId"), *map(event["payload"].get, ("runnerId", "leaseEpoch"))]


class RecordWriter(Client):
    def read(self, key):
        call, reply = self.insist("read", key, "GET", f"/v1/state/{key}")
        found = reply.json() if reply else {"version": 0, "data": None}
        call.facts.update(version=found["version"], value=found["data"])
        return found["version"]

    def step(self):
        key, value = f"claims/acme/shop/{self.random.randrange(2)}.json", next(self.values)
        version = self.read(key)
        condition = {"If-Match": str(version)} if version else {"If-None-Match": "*"}
        facts = {"version": version + 1, "value": value}
        self.call("write", key, "PUT", f"/v1/state/{key}", facts, json={"data": value}, headers=condition)


class RefSwapper(Client):
    """A ref names a tree, and the tree a blob whose text starts with the number of swaps so far."""

    def _target(self, key):
        call, reply = self.insist("read", key, "GET", f"{COLLECTED}/{key}")
        return call, reply and reply.json()["data"]["ref"]["target"]

    def _object(self, digest):
        reply = self.insist("get", digest, "GET", f"{COLLECTED}/objects/{digest}")[1]
        return reply and reply.content

    def read(self, key):
        while True:
            call, target = self._target(key)
            folder = target and self._object(target)
            content = folder and self._object(f"sha256:{folder[-64:].decode()}")
            if content or not target:
                version = int(content.partition(b"\0")[2].split()[0]) if target else 0
                call.facts.update(version=version, value=target)
                return version, target
            # If the ref has moved on, its old objects were garbage.
            if self._target(key)[1] == target:
                call.facts["dangles"] = True
                return 0, target

    def step(self):
        key = f"refs/{self.random.randrange(2)}"
        version, current = self.read(key)
        content = large(f"{version + 1} {next(self.values)}")
        folder = tree({"file": content})
        if self.put(COLLECTED, content) and self.put(COLLECTED, folder, "tree"):
            facts = {"version": version + 1, "value": digest_of(folder)}
            body = {"target": digest_of(folder), "expectedTarget": current}
            self.call("write", key, "PUT", f"{COLLECTED}/{key}", facts, json=body)


class Collector(Client):
    def step(self):
        self.call("collect", "", "POST", f"{COLLECTED}/gc/collect", json={"dryRun": False, "graceDays": 0})
        time.sleep(0.5)


class Uploader(Client):
    """Objects small and large, whole and in parts."""

    def read(self, key):
        call, reply = self.insist("read", key, "GET", f"{STATE}/objects/{key}")
        call.facts.update(version=int(bool(reply)), value=reply and digest_of(reply.content))

    def step(self):
        value = next(self.values)
        content = self.random.choice([blob(value.encode()), large(value)])
        key, headers = digest_of(content), {"Orun-Object-Kind": "blob"}
        path, facts = f"{STATE}/objects/{key}", {"version": 1, "value": key}
        if self.random.random() < 0.7:
            self.call("write", key, "PUT", path, facts, content=content, headers=headers)
        elif started := self.call("start", key, "POST", f"{path}/uploads")[1]:
            path = f"{path}/uploads/{started.json()['data']['uploadId']}"
            parts = enumerate([content[:10], content[10:]], 1)
            if all(self.call("part", key, "PUT", f"{path}/parts/{n}", content=part)[1] for n, part in parts):
                self.call("write", key, "POST", f"{path}/complete", facts, headers=headers)
        time.sleep(0.2)


class Applier(Client):
    """Terraform's part. The lock's holder may write any serial, so only the lock keeps one from being won twice."""

    KEY = "tfstate/network/staging"

    def read(self, key):
        call, reply = self.insist("read", key, "GET", f"{STATE}/{key}")
        serial = reply.json()["serial"] if reply and reply.content else 0
        call.facts.update(version=serial, value=reply and digest_of(reply.content))
        return serial

    def step(self):
        path, lock = f"{STATE}/{self.KEY}", next(self.values)
        if self.insist("lock", self.KEY, "LOCK", path, content=lock_json(lock))[1]:
            serial = self.read(self.KEY) + 1
            content = document(serial, oven={"by": lock, "padding": "x" * self.random.choice([10, 70_000])})
            facts = {"version": serial, "value": digest_of(content)}
            self.call("write", self.KEY, "POST", path, facts, content=content, params={"ID": lock})
            self.insist("unlock", self.KEY, "UNLOCK", path, content=lock_json(lock))
        time.sleep(0.3)
