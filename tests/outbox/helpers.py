from datetime import timedelta

from orunbase.core import clock
from orunbase.outbox.models import Delivery
from tests.support.http import data
from tests.support.programs import eventually

LOOPBACK = ["127.0.0.1/32"]


class Hook:
    """A new endpoint, with a subscription to each pattern. `under` is the organization's path, or a project's."""

    def __init__(self, tenant, url, *patterns, under=None, api=None, **fields):
        self.api, self.base = api or tenant.api, f"{under or tenant.org_path}/webhooks"
        self.id = data(self.api.post(f"{self.base}/endpoints", json={"url": url, **fields}), 201)["id"]
        self.path = f"{self.base}/endpoints/{self.id}"
        self.subscriptions = [data(self.subscribe(each), 201)["subscription"] for each in patterns]

    def subscribe(self, pattern, **fields):
        return self.api.post(f"{self.base}/subscriptions", json={"endpointId": self.id, "eventType": pattern, **fields})

    def read(self):
        return data(self.api.get(self.path))["endpoint"]

    def post(self, verb, **body):
        return self.api.post(f"{self.path}/{verb}", json=body)

    def deliveries(self, **params):
        return data(self.api.get(f"{self.path}/delivery-attempts", params=params))["deliveryAttempts"]

    def replay(self, delivery, **options):
        return self.api.post(f"{self.base}/delivery-attempts/{delivery['id']}/replay", **options)


def happen(tenant, count=1):
    """Each is an event of the type project.renamed."""
    for number in range(count):
        data(tenant.api.patch(tenant.project_path, json={"name": f"Bakery {number} {clock.now().timestamp()}"}))


def settle(sender):
    """Until nothing is due or under way."""
    eventually(lambda: not sender.work() and sender.is_idle, what="the deliveries", every=0.002)


def make_due():
    Delivery.objects.exclude(due_at=None).update(due_at=clock.now() - timedelta(seconds=1))
