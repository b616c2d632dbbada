import re

import pytest

from orunbase.outbox.models import Delivery, Endpoint, Subscription
from tests.accounts.helpers import holder
from tests.console.helpers import Person, url_of
from tests.outbox.helpers import Hook, happen, settle
from tests.support.http import data

pytestmark = pytest.mark.slow_on_postgres

SECRET = re.compile("whsec_[0-9a-f]{64}")


@pytest.fixture
def admin(acme):
    return Person(acme.member("admin"))


def subscribed():
    return sorted(Subscription.objects.values_list("event_type", flat=True))


def test_a_webhook_is_added_tested_and_replayed(acme, admin, receiver, sender):
    fields = {"name": "<b>Bot</b>", "url": f"{receiver.url}/hush", "format": "json"}
    form = admin.get(url_of(Endpoint, "add"))
    assert "Choose at least one event" in admin.submit(form, **fields).text
    assert "Must be a type" in admin.submit(form, **fields, more="everything").text
    assert not Endpoint.objects.exists()
    added = admin.submit(form, **fields, on_deployment_waiting="on", more="member.*,\r\n Run.failed member.*")
    assert subscribed() == ["deployment.waiting", "member.*", "state.run.failed"]

    endpoint, receiver.answer = Endpoint.objects.get(), 503
    assert "pending" in admin.submit(admin.get(url_of(endpoint, "test"))).text
    settle(sender)
    assert receiver.got[0].is_signed_by(SECRET.search(added.text)[0])
    failed = Delivery.objects.get()
    page = admin.get(url_of(failed))
    assert "The receiver answered 503." in page.text
    assert '"type": "webhook.tested"' in page.text

    receiver.answer = 200
    admin.submit(admin.get(url_of(failed, "replay")))
    settle(sender)
    page = admin.get(url_of(endpoint))
    assert re.findall("answered ([0-9]+)", page.text) == ["200", "503"]
    assert "<b>Bot</b>" in page.text
    for shown in (page, admin.get(url_of(endpoint, "settings")), admin.get(url_of(Endpoint))):
        assert "hush" not in shown.source
        assert not SECRET.search(shown.source)


def test_a_webhook_shows_as_failing_from_its_first_retry(acme, admin, receiver, sender):
    Hook(acme, receiver.url, "project.*")
    for receiver.answer, is_failing in [(200, False), (503, True)]:
        happen(acme)
        settle(sender)
        assert ("failing" in admin.get(url_of(Endpoint)).text) == is_failing


def test_a_webhook_is_changed_and_removed(acme, admin, receiver):
    hook = Hook(acme, receiver.url, "state.run.failed", name="Bot")
    endpoint = Endpoint.objects.get()

    def submit(page, **fields):
        return admin.submit(admin.get(url_of(endpoint, page)), **fields)

    submit("settings", description="Posts")
    assert (hook.read()["name"], hook.read()["description"], hook.read()["url"]) == ("Bot", "Posts", receiver.url)
    assert "whole URL" in submit("settings", url="nonsense").text
    submit("subscribe", on_state_run_failed="on", on_secret_revealed="on")
    admin.submit(admin.get(url_of(Subscription.objects.get(event_type="state.run.failed"), "delete")))
    assert subscribed() == ["secret.revealed"]
    assert SECRET.search(submit("rotate").text)
    assert "It is disabled: Moving" in submit("disable", reason="Moving").text
    assert "is enabled" in submit("enable").text
    assert "No webhook yet" in submit("delete").text


def test_home_warns_of_a_webhook_that_was_given_up(acme, admin, receiver):
    hook = Hook(acme, receiver.url, name="Bot")
    assert "Bot" not in admin.get("/admin/").text
    data(hook.post("disable", reason="repeated_delivery_failures"))
    assert "The webhook Bot was disabled, as 5 deliveries in a row failed" in admin.get("/admin/").text
    assert "Bot" not in Person(acme.member("builder")).get("/admin/").text


def test_a_projects_admin_sees_nothing_of_the_organizations_webhook(acme, receiver, sender):
    data(Hook(acme, receiver.url, name="Theirs").subscribe("project.*", projectId=acme.project.id), 201)
    Hook(acme, receiver.url, "project.*", name="Ours", projectId=acme.project.id)
    happen(acme)
    settle(sender)
    person = Person(holder(acme, "admin"))
    for model in (Endpoint, Subscription, Delivery):
        text = person.get(url_of(model)).text
        assert ("Ours" in text, "Theirs" in text) == (True, False)
    person.get(url_of(Subscription.objects.get(endpoint__name="Theirs"), "delete"), 404)
