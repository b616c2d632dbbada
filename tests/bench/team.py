"""A busy team's runs, made through HTTP: the models that `aging` copies."""

import asyncio
import secrets

import orjson

from tests.bench.calls import ORGANIZATION
from tests.bench.production import Deploy, protected
from tests.bench.wire import Request, call

MARK = "09000009"  # in a model's run id, commit or branch. Each copy has other digits there
JOBS, WIDTH = 25, 5
ENVIRONMENTS = ("production", "dev", "staging", "dev", "staging", "dev", "dev", "staging", "dev", "dev")
FAILS, IS_CANCELED = (1,), (3,)  # which of the models
OUTPUT = "\x1b[32m✓\x1b[0m compiling the oven's firmware, step by step\n" * 6


class TeamRun(Deploy):
    def __init__(self, number, mark):
        self.number, self.environment = number, ENVIRONMENTS[number % len(ENVIRONMENTS)]
        super().__init__(JOBS, WIDTH)
        self.id = f"0{mark}{self.id[9:]}"
        branch = f"feature-{mark}-{number}" if self.environment == "dev" else "main"
        git = {"commit": mark + secrets.token_hex(16), "ref": f"refs/heads/{branch}"}
        self.details = {"source": "cli" if number % 10 == 9 else "ci", "git": git}

    def job_id(self, number):
        return f"service-{number:05}.{self.environment}.deploy"

    def resolve(self, job):
        lease = {"runnerId": f"runner-{job}", "jobId": self.job_id(job), "leaseEpoch": 1}
        body = orjson.dumps(lease | {"refs": ["secret://REGISTRY"]})
        return Request("POST", f"{self.path}/secrets/resolve", lambda reply: reply["data"]["secrets"], body)

    def whole_job(self, job, outcome="succeeded"):
        """One in five uses a secret, which is audited."""
        middle = [*[self.resolve(job)] * (job % 5 == 0), *[self.heartbeat(job)] * (job % 3), self.append(job, OUTPUT)]
        return [self.claim(job), *middle, self.complete(job, outcome)]

    async def admit(self, admin):
        await self.start(admin)
        if self.environment == "production":
            await call(admin, await self.approval(admin))
        return self

    async def play(self, admin):
        await self.admit(admin)
        done = JOBS // 2 if self.number in FAILS + IS_CANCELED else JOBS
        await call(admin, *(request for job in range(done) for request in self.whole_job(job)))
        if self.number in FAILS:
            await call(admin, *self.whole_job(done, "failed"))
        elif self.number in IS_CANCELED:
            await call(admin, self.cancel())
        # Reading its deployment brings that up to date.
        await call(admin, Request("GET", f"{ORGANIZATION}/deployments?runId={self.id}", bool))


def unmarked(number):
    return TeamRun(number, f"{secrets.randbelow(10**8):08}")


async def set_up(target):
    admin, secret = await protected(target, approvals=1), b'{"secretKey":"REGISTRY","value":"open sesame"}'
    await call(admin, Request("POST", f"{ORGANIZATION}/config/secrets", bool, secret, statuses=(201,)))
    return admin


async def play(admin, runs):
    async def one_after_another(environment):
        for run in runs:
            if run.environment == environment:
                await run.play(admin)

    await asyncio.gather(*map(one_after_another, set(ENVIRONMENTS)))
