"""Managing endpoints and subscriptions."""

import pytest

from orunbase.accounts import projects
from orunbase.accounts.models import AuditEntry
from orunbase.outbox import endpoints, verification
from orunbase.outbox.models import Delivery, Endpoint
from tests.accounts.helpers import holder
from tests.outbox.helpers import Hook, happen, settle
from tests.support.http import data, error
from tests.support.routes import everything_stored

pytestmark = pytest.mark.slow_on_postgres


def bad_fields(response):
    return list(error(response, 422, "validation_failed")["details"]["fields"])


def test_an_endpoints_life(acme, receiver, sender):
    hook = Hook(acme, f" {receiver.url}?token=hush \n", "project.*", name=" Bot ")
    made = hook.read()
    assert (made["url"], made["name"], made["description"]) == (f"{receiver.url}?token=hush", "Bot", None)
    assert (made["status"], made["secretVersion"], made["projectId"]) == ("active", 1, None)

    changed = data(acme.api.patch(hook.path, json={"description": "Posts"}))["endpoint"]
    assert (changed["name"], changed["description"], changed["url"]) == ("Bot", "Posts", made["url"])
    changed = data(acme.api.patch(hook.path, json={"name": None, "url": f"{receiver.url}/hush"}))["endpoint"]
    assert (changed["name"], changed["description"], changed["url"]) == (None, "Posts", f"{receiver.url}/hush")

    error(hook.post("enable"), 404, "not_found")
    assert data(hook.post("disable", reason="Moving"))["endpoint"]["disabledReason"] == "Moving"
    error(hook.post("disable"), 404, "not_found")
    assert data(hook.post("enable"))["endpoint"]["disabledAt"] is None
    secret = data(hook.post("rotate-secret"))["secret"]
    happen(acme)
    settle(sender)
    assert [each.path for each in receiver.got] == ["/hook/hush"]
    assert not any(word in str(everything_stored()) for word in ("hush", secret))

    assert data(acme.api.delete(hook.path)) == {"deleted": True}
    error(acme.api.get(hook.path), 404, "not_found")
    assert data(acme.api.get(f"{hook.base}/subscriptions"))["subscriptions"] == []
    while endpoints.remove_deleted():
        pass
    assert (Endpoint.objects.count(), Delivery.objects.count()) == (0, 0)
    trail = AuditEntry.objects.filter(action__startswith="webhook.").order_by("id").values_list("action", flat=True)
    steps = ["created", "subscribed", "changed", "changed", "disabled", "enabled", "secret_rotated", "deleted"]
    assert list(trail) == [f"webhook.{step}" for step in steps]


def test_bad_input_is_named(acme, rival, receiver):
    hook = Hook(acme, receiver.url, "deployment.*")
    for field, value in [("url", "hooks"), ("name", "x" * 101), ("format", "fax"), ("projectId", rival.project.id)]:
        assert bad_fields(acme.api.post(f"{hook.base}/endpoints", json={"url": receiver.url, field: value})) == [field]
    for pattern in ("", "deployment", "deploy*", "*.failed", "a..b", "run." + "x" * 60, 7):
        assert bad_fields(hook.subscribe(pattern)) == ["eventType"], pattern
    for slip, meant in [("deployment.wating", "deployment.waiting"), ("secrets.*", "secret.*")]:
        assert f"Did you mean {meant}?" in error(hook.subscribe(slip), 422, "validation_failed")["message"]
    for name in ("cursor", "status", "limit"):
        assert bad_fields(acme.api.get(f"{hook.path}/delivery-attempts", params={name: "x"})) == [name]
    error(hook.subscribe(" Deployment.* "), 409, "conflict")
    assert data(hook.subscribe("run.completed"), 201)["subscription"]["eventType"] == "state.run.completed"
    assert Endpoint.objects.count() == 1


def test_past_its_limit_an_organization_gets_no_more(acme, receiver, monkeypatch):
    monkeypatch.setattr(endpoints, "MAX_ENDPOINTS", 1)
    hook = Hook(acme, receiver.url)
    error(acme.api.post(f"{hook.base}/endpoints", json={"url": receiver.url}), 409, "conflict")
    data(acme.api.delete(hook.path))
    Hook(acme, receiver.url)


def test_a_projects_admin_manages_only_its_endpoints(acme, receiver):
    other = projects.create(acme.access, name="other")
    foreign = [Hook(acme, receiver.url, "*"), Hook(acme, receiver.url, "*", projectId="other")]
    for token in (acme.access_token(holder(acme, "admin")), acme.key("admin", project=acme.project)):
        own = Hook(acme, receiver.url, "*", under=acme.project_path, api=acme.connect(token))
        assert own.read()["projectId"] == own.subscriptions[0]["projectId"] == acme.project.id
        assert [each["id"] for each in data(own.api.get(f"{own.base}/endpoints"))["endpoints"]] == [own.id]
        assert bad_fields(own.subscribe("secret.*", projectId=other.id)) == ["projectId"]
        for hook in foreign:
            error(own.api.get(hook.path), 403, "forbidden")
            error(own.api.delete(f"{own.base}/endpoints/{hook.id}"), 404, "not_found")
            error(own.api.get(f"{own.base}/subscriptions/{hook.subscriptions[0]['id']}"), 404, "not_found")
        data(own.api.delete(own.path))
    error(acme.connect(acme.key("builder")).get(f"{acme.project_path}/webhooks/endpoints"), 403, "forbidden")


def test_a_repeated_write_changes_nothing(acme, receiver, sender):
    hook, same = Hook(acme, receiver.url, "project.*"), {"Idempotency-Key": "once"}
    happen(acme)
    settle(sender)
    [first] = hook.deliveries()
    for path, body in [
        ("endpoints", {"url": receiver.url}),
        ("subscriptions", {"endpointId": hook.id, "eventType": "*"}),
        (f"delivery-attempts/{first['id']}/replay", None),
    ]:
        result = data(acme.api.post(f"{hook.base}/{path}", json=body, headers=same), 201)
        before = everything_stored()
        assert data(acme.api.post(f"{hook.base}/{path}", json=body, headers=same), 201) == result
        assert everything_stored() == before


@pytest.mark.one_database
def test_verify_finds_an_endpoint_that_does_not_decrypt(acme, receiver):
    Hook(acme, receiver.url, name="Bot")
    assert list(verification.endpoint(Endpoint.objects.get())) == []
    Endpoint.objects.update(sealed=b"x" * 60)
    assert "Bot of acme do not decrypt" in next(verification.endpoint(Endpoint.objects.get()))
