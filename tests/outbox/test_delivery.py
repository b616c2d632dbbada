"""What is sent, to whom, and how often."""

import re
import time
from datetime import datetime, timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from orunbase.accounts import audit, organizations, projects
from orunbase.accounts.models import AuditEntry
from orunbase.core import clock
from orunbase.outbox import fan_out, posting
from orunbase.outbox.models import Delivery, Endpoint
from orunbase.outbox.sender import NARROWEST, Sender
from tests.outbox.helpers import Hook, happen, make_due, settle
from tests.support.http import data, error
from tests.support.installation import MANAGE
from tests.support.programs import eventually
from tests.support.receiver import HANG, HANG_UP


def standing(delivery):
    return delivery["status"], delivery["attemptNumber"], delivery["httpStatusCode"], delivery["failureReason"]


def test_a_delivery_is_its_event_and_is_signed(acme, receiver, sender):
    hook = Hook(acme, receiver.url, "project.renamed")
    old, new = (data(hook.post("rotate-secret"))["secret"] for _ in range(2))
    data(acme.api.patch(acme.project_path, json={"name": "Bäckerei"}))
    settle(sender)
    [got], [delivery], entry = receiver.got, hook.deliveries(), AuditEntry.objects.get(action="project.renamed")
    assert got.event == {
        "id": delivery["eventId"],
        "type": "project.renamed",
        "occurred_at": clock.rfc3339(entry.created_at),
        "data": {"name": "Bäckerei"},
        "org_id": acme.organization.id,
        "project_id": acme.project.id,
        "actor": {"type": "service_principal", "id": entry.actor_id, "name": entry.actor_name},
        "subject": "bakery",
    }
    assert (got.headers["X-Webhook-ID"], got.headers["Content-Type"]) == (delivery["id"], "application/json")
    assert abs(int(got.headers["X-Webhook-Timestamp"]) - time.time()) < 60
    assert got.is_signed_by(new)
    assert got.is_signed_by(old, "X-Webhook-Signature-Previous")
    assert standing(delivery) == ("success", 1, 200, None)
    assert delivery["subscriptionId"] == hook.subscriptions[0]["id"]

    Endpoint.objects.update(secret_rotated_at=clock.now() - timedelta(hours=25))
    replayed = data(hook.replay(delivery), 201)["deliveryAttempt"]
    settle(sender)
    again = receiver.got[1]
    assert (again.body, again.headers["X-Webhook-ID"]) == (got.body, replayed["id"])
    assert "X-Webhook-Signature-Previous" not in again.headers


def test_an_endpoint_gets_what_it_subscribes_to_once(acme, rival, new_receiver, sender):
    other = projects.create(acme.access, name="other")
    receivers = whole, of_project, narrowed, paused, rivals = [new_receiver() for _ in range(5)]
    audit.record(acme.access, "secret.synced", "")
    Hook(acme, whole.url, "secret.*", "secret.revealed")
    Hook(acme, of_project.url, "secret.*", projectId=acme.project.id)
    data(Hook(acme, narrowed.url).subscribe("secret.*", projectId=other.id), 201)
    hook = Hook(acme, paused.url, "secret.*")
    data(acme.api.patch(f"{hook.base}/subscriptions/{hook.subscriptions[0]['id']}", json={"enabled": False}))
    Hook(rival, rivals.url, "*")
    for action, project in [
        ("secret.revealed", acme.project),
        ("secret.rotated", other),
        ("secret.created", None),
        ("project.renamed", None),
    ]:
        audit.record(acme.access, action, "", project)
    audit.entry(acme.access.actor, None, "secret.served", "").save()
    with transaction.atomic():
        audit.record(acme.access, "secret.revoked", "")
        transaction.set_rollback(True)
    settle(sender)
    wanted = [["secret.created", "secret.revealed", "secret.rotated"], ["secret.revealed"], ["secret.rotated"], [], []]
    assert [each.types for each in receivers] == wanted


def test_a_failure_is_tried_five_times_with_growing_pauses(acme, receiver, sender):
    hook, receiver.answer, pauses = Hook(acme, receiver.url, "project.*"), 500, []
    happen(acme)
    for number in range(1, 5):
        settle(sender)
        [delivery] = hook.deliveries()
        assert standing(delivery) == ("retrying", number, 500, "http_500")
        pauses.append(datetime.fromisoformat(delivery["nextRetryAt"]) - datetime.fromisoformat(delivery["updatedAt"]))
        make_due()
    settle(sender)
    [delivery] = hook.deliveries(status="failed")
    assert (standing(delivery), delivery["nextRetryAt"]) == (("failed", 5, 500, "http_500"), None)
    assert [pause.total_seconds() for pause in pauses] == [30, 120, 480, 1920]
    assert [each.body for each in receiver.got] == [receiver.got[0].body] * 5


def test_five_failed_deliveries_in_a_row_disable_an_endpoint(acme, new_receiver, sender):
    broken, watcher = new_receiver(), new_receiver()
    hook, _ = Hook(acme, broken.url, "project.*"), Hook(acme, watcher.url, "webhook.*")

    def last_tries(count, answer):
        broken.answer = answer
        happen(acme, count)
        fan_out.some()
        Delivery.objects.filter(endpoint=hook.id, status="pending").update(tries=4)
        settle(sender)
        return hook.read()["status"]

    assert [last_tries(4, 500), last_tries(1, 204), last_tries(4, 500)] == ["active"] * 3
    data(hook.post("test"), 201)
    settle(sender)
    assert standing(hook.deliveries()[0]) == ("failed", 1, 500, "http_500")
    assert (hook.read()["status"], last_tries(1, 500)) == ("active", "disabled")
    assert hook.read()["disabledReason"] == "repeated_delivery_failures"
    assert AuditEntry.objects.get(action="webhook.disabled").actor_id == "system"
    assert watcher.got == []
    error(hook.replay(hook.deliveries()[0]), 409, "conflict")
    data(hook.post("enable"))
    assert last_tries(1, 500) == "active"


@pytest.mark.parametrize("end", ["disabled", "deleted", "organization deleted"])
def test_what_waits_for_an_endpoint_that_has_ended_is_not_sent(acme, receiver, sender, end):
    hook = Hook(acme, receiver.url, "project.*")
    happen(acme)
    fan_out.some()
    if end == "organization deleted":
        organizations.delete(acme.access)
    else:
        data(hook.post("disable") if end == "disabled" else acme.api.delete(hook.path))
    settle(sender)
    assert receiver.connections == 0
    assert list(Delivery.objects.values_list("status", "tries", "failure")) == [("failed", 0, "endpoint_disabled")]


def test_a_receiver_that_hangs_delays_no_other(acme, new_receiver, sender):
    hanging, quick = new_receiver(HANG), new_receiver()
    hooks = [Hook(acme, hanging.url, "project.*") for _ in range(3)]
    Hook(acme, quick.url, "project.*")
    happen(acme, 10)
    succeeded = Delivery.objects.filter(status="success")
    eventually(lambda: not sender.work() and succeeded.count() == 10, posting.SECONDS / 2, every=0.002)
    assert eventually(lambda: len(hanging.got) >= 3 * NARROWEST and len(hanging.got)) == 3 * NARROWEST
    assert {each["status"] for hook in hooks for each in hook.deliveries()} == {"pending"}


@pytest.mark.one_database
def test_each_kind_of_failure_has_its_reason_and_none_names_the_url(acme, new_receiver, sender, monkeypatch, caplog):
    monkeypatch.setattr(posting, "SECONDS", 0.5)
    gone, damaged = new_receiver(), new_receiver()
    ways = {"timeout": new_receiver(HANG), "bad_reply": new_receiver(HANG_UP), "http_404": new_receiver(404)}
    ways |= {"connection_failed": gone, "internal_error": damaged}
    hooks = {reason: Hook(acme, f"{each.url}/hush", "project.*") for reason, each in ways.items()}
    gone.__exit__()
    Endpoint.objects.filter(pk=hooks["internal_error"].id).update(sealed=b"x" * 60)
    happen(acme)
    settle(sender)
    assert [hook.deliveries()[0]["failureReason"] for hook in hooks.values()] == list(ways)
    assert "could not be sent" in caplog.text
    assert "hush" not in caplog.text


def test_another_worker_takes_over_a_try_that_was_never_noted(acme, receiver, sender):
    hook, receiver.answer, stalled = Hook(acme, receiver.url, "project.*"), 500, Sender()
    happen(acme)
    stalled.work()
    eventually(lambda: receiver.got)
    settle(sender)
    assert len(receiver.got) == 1
    receiver.answer = 200
    make_due()
    settle(sender)
    settle(stalled)  # its failure comes too late to count
    stalled.poster.close()
    assert standing(hook.deliveries()[0]) == ("success", 2, 200, None)


def test_a_listener_that_fails_holds_up_no_delivery(acme, receiver, sender, monkeypatch, caplog):
    monkeypatch.setattr(fan_out, "listeners", [lambda events, deliveries, now: 1 / 0])
    Hook(acme, receiver.url, "project.*")
    happen(acme)
    settle(sender)
    assert receiver.types == ["project.renamed"]
    assert "ZeroDivisionError" in caplog.text


def test_an_idle_sender_only_reads_and_loads_no_client(acme, sender):
    settle(sender)
    with CaptureQueriesContext(connection) as queries:
        sender.work()
    assert [query["sql"].split()[0] for query in queries] == ["SELECT", "WITH"]
    assert "poster" not in vars(sender)


@pytest.mark.one_database
def test_the_manuals_check_tells_a_genuine_delivery(acme, receiver, sender):
    exec(re.search(r"```python\n(.*?)```", (MANAGE.parent / "docs/webhooks.md").read_text(), re.DOTALL)[1], code := {})
    hook = Hook(acme, receiver.url, "project.*")
    too_old, old, new = (data(hook.post("rotate-secret"))["secret"] for _ in range(3))
    happen(acme)
    settle(sender)
    [(_, headers, body)] = receiver.got
    cases = [*((secret, headers, body) for secret in (new, old, too_old)), (new, headers, b"{}"), (new, {}, body)]
    assert [code["is_genuine"](*case) for case in cases] == [True, True, False, False, False]
