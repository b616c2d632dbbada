"""Setting secrets, and asking for them as a job."""

import json

from orunbase.accounts.models import AuditEntry
from tests.runs.helpers import start_run
from tests.support.http import data

JOB = "orders.staging.ship"


class Vault:
    """One rung's routes: `workspace`, `project`, or an environment's slug."""

    def __init__(self, tenant, rung, token=None):
        paths = {"workspace": tenant.org_path, "project": tenant.project_path}
        above = paths.get(rung) or f"{tenant.project_path}/environments/{tenant.project.environments.get(slug=rung).id}"
        self.api, self.path = tenant.connect(token or tenant.admin_key), f"{above}/config/secrets"

    def post(self, suffix="", **body):
        return self.api.post(self.path + suffix, content=json.dumps(body))

    def set(self, key, value, **options):
        return data(self.post(secretKey=key, value=value, **options), 201)["secret"]["id"]

    def list(self, **params):
        return data(self.api.get(self.path, params=params))["secrets"]

    def revoke(self, secret):
        return self.api.delete(f"{self.path}/{secret}")

    def reveal(self, secret, **body):
        return data(self.post(f"/{secret}/reveal", reason="a test", **body))["secret"]["value"]


class LeasedJob:
    def __init__(self, api, job=JOB, **fields):
        self.api, self.job, self.run = api, job, start_run(api, {job: []}, **fields)
        self.run.claim(job)

    def _post(self, route, body):
        lease = {"runnerId": "runner-1", "jobId": self.job, "leaseEpoch": 1}
        return self.api.post(f"{self.run.path}/{route}", content=json.dumps(lease | body))

    def resolve(self, *refs, **body):
        return self._post("secrets/resolve", {"refs": [f"secret://{ref}" for ref in refs], **body})

    def values(self, *refs, **body):
        return data(self.resolve(*refs, **body))["secrets"]

    def publish(self, outputs, **body):
        return self._post("output-secrets", {"secrets": [{"key": k, "value": v} for k, v in outputs.items()], **body})


def audited(action):
    return [entry.details for entry in AuditEntry.objects.filter(action=f"secret.{action}").order_by("id")]
