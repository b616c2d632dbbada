from datetime import timedelta

import pytest

from orunbase.accounts import archiving
from orunbase.core import clock
from state.secrets import rotation
from state.secrets.models import Secret
from tests.console.helpers import Person, url_of
from tests.secrets.helpers import Vault, audited
from tests.support.http import data


def announced():
    while rotation.announce_some():
        pass
    return [(each["key"], each["version"]) for each in audited("overdue")]


def ago(days):
    return clock.now() - timedelta(days=days)


@pytest.mark.one_database
def test_policies_as_people_type_them():
    days = {"90d": 90, " 90 Days ": 90, "720h": 30, "12w": 84, "6m": 180, "1 year": 365, "999999y": 36500}
    assert {policy: rotation.period_of(policy).days for policy in days} == days
    assert not any(map(rotation.period_of, ["", "0d", "-1d", "soon", "90", "30 minutes", "9" * 50 + "d"]))


def test_each_version_past_its_policy_is_announced_once(acme, monkeypatch):
    monkeypatch.setattr(rotation, "SECRETS_PER_BATCH", 1)
    vault = Vault(acme, "project")
    due = vault.set("DUE", "hunter2", rotationPolicy="30d")
    Vault(acme, "workspace").set("SHARED", "x", rotationPolicy="4w")
    vault.set("FRESH", "x", rotationPolicy="32d")
    vault.set("LABELED", "x", rotationPolicy="ask Sam")
    data(vault.revoke(vault.set("REVOKED", "x", rotationPolicy="1d")))
    Vault(acme, "staging", acme.access_token(acme.member())).set("OWN", "x", rotationPolicy="1d", personal=True)
    Vault(acme, "dev").set("SHELVED", "x", rotationPolicy="1d")
    archiving.set_archived(acme.access, acme.project.environments.get(slug="dev"), True)
    Secret.objects.update(created_at=(made := ago(31)))
    assert sorted(announced()) == sorted(announced()) == [("DUE", 1), ("SHARED", 1)]
    assert "hunter2" not in str(audited("overdue"))
    due_at = {each["secretKey"]: each["rotationDueAt"] for each in vault.list()}
    assert (due_at["DUE"], due_at["LABELED"]) == (clock.rfc3339(made + timedelta(days=30)), None)

    data(vault.post(f"/{due}/rotate", value="new"))
    assert len(announced()) == 2
    Secret.objects.filter(pk=due).update(last_rotated_at=ago(31))
    assert announced()[2:] == [("DUE", 2)]


@pytest.mark.slow_on_postgres
def test_the_console_sets_a_policy_and_shows_what_is_overdue(acme):
    admin, fields = Person(acme.member("admin")), {"rung": acme.project.id, "key": "PAYMENT", "value": "x"}
    assert "such as 90d, 12w" in admin.post(url_of(Secret, "add"), **fields, rotation_policy="often").text
    admin.post(url_of(Secret, "add"), **fields, rotation_policy="90d")
    Secret.objects.update(created_at=ago(91))
    secret = Secret.objects.get()
    assert announced() == [("PAYMENT", 1)]
    assert "Overdue for rotation: 1 secret" in admin.get("/admin/").text
    assert "Overdue" not in Person(acme.member("builder")).get("/admin/").text
    assert url_of(secret) in admin.get(url_of(Secret, rotation="overdue")).links
    assert "! overdue" in admin.get(url_of(secret)).text
    page = admin.submit(admin.get(url_of(secret, "rotation")), rotation_policy="1y")
    assert ("Rotation policy 1y" in page.text, "overdue" in page.text) == (True, False)
    assert "Overdue" not in admin.get("/admin/").text
    assert audited("rotation_policy_set")[0]["rotation_policy"] == "1y"
