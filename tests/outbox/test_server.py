"""The real server, whose workers deliver unasked."""

from collections import Counter

import pytest

from orunbase.accounts import audit
from orunbase.accounts.models import AuditEntry
from orunbase.outbox.models import Delivery
from tests.environments.helpers import deploy, protect
from tests.outbox.helpers import Hook, happen
from tests.runs.helpers import start_run
from tests.support.http import data
from tests.support.programs import eventually
from tests.support.receiver import HANG
from tests.support.tenant import Tenant


@pytest.fixture(scope="module")
def server_settings():
    return {"WEBHOOK_ALLOWED_NETWORKS": "127.0.0.1"}


@pytest.mark.slow_on_sqlite
def test_racing_workers_deliver_each_event_once(server, live, new_receiver):
    receiver, hanging = new_receiver(), new_receiver(HANG)
    hook = Hook(live, f"{receiver.url}/hush", "secret.*", "state.run.failed", "deployment.waiting")
    Hook(live, hanging.url, "*")
    protect(live, approvals=1)
    deploy(live.state)
    start_run(live.state, {"a": []}).finish("a", "failed")
    AuditEntry.objects.bulk_create(
        audit.entry(live.access.actor, live.organization, "secret.created", "") for _ in range(300)
    )
    eventually(lambda: Delivery.objects.filter(endpoint=hook.id, status="success").count() == 302)
    assert Counter(receiver.types) == {"secret.created": 300, "deployment.waiting": 1, "state.run.failed": 1}
    assert len({each.event["id"] for each in receiver.got}) == 302

    tested = data(hook.post("test"), 201)["deliveryAttempt"]
    receiver.answer = 500
    replayed = data(hook.replay(hook.deliveries()[1]), 201)["deliveryAttempt"]
    assert [(each["status"], each["httpStatusCode"]) for each in (tested, replayed)] == [
        ("success", 200),
        ("retrying", 500),
    ]
    assert "hush" not in server.log
    assert "ERROR" not in server.log


@pytest.mark.slow
def test_deliveries_outlive_a_kill(transactional_db, on_test_database, server_settings, new_receiver):
    acme, receiver = Tenant("acme", "bakery"), new_receiver(HANG)
    Hook(acme, receiver.url, "project.*")
    with on_test_database(**server_settings).serve() as server:
        happen(acme, 10)
        eventually(lambda: receiver.got)
        server.kill()
        happen(acme, 5)
        receiver.answer, cut_off = 200, {each.event["id"] for each in receiver.got}
        receiver.got.clear()
        server.start()
        eventually(lambda: Delivery.objects.filter(status="success").count() == 15, 90)
    arrived = [each.event["id"] for each in receiver.got]
    assert len(set(arrived)) == 15
    assert cut_off <= set(arrived)
