from datetime import timedelta

import pytest
from django.core.management import CommandError

from orunbase.accounts import audit, old_entries, organizations, retention
from orunbase.accounts.access import SERVER
from orunbase.accounts.models import AuditEntry, Organization
from orunbase.core import clock
from tests.console.helpers import Person, url_of
from tests.support.steps import on_sqlite, steps_of


def write(organization, days_ago, action="secret.synced", count=1):
    entries = [audit.entry(SERVER, organization, action, str(days_ago)) for _ in range(count)]
    for entry in entries:
        entry.created_at, entry.unsent = entry.created_at - timedelta(days=days_ago), False
    AuditEntry.objects.bulk_create(entries)


def left(organization):
    while old_entries.remove_some():
        pass
    entries = AuditEntry.objects.filter(organization=organization, action="secret.synced")
    return sorted(map(int, entries.values_list("target", flat=True)))


def test_audit_entries_stay_until_a_retention_is_set(acme, rival, settings, monkeypatch):
    monkeypatch.setattr(old_entries, "ENTRIES_PER_BATCH", 2)
    AuditEntry.objects.update(created_at=clock.now() - timedelta(days=999), unsent=False)
    for place in (acme.organization, rival.organization, None):
        write(place, 500, retention.SET if place else organizations.DELETED, count=3)
        for days in (400, 300, 31, 29):
            write(place, days)
    assert left(acme.organization) == left(None) == [29, 31, 300, 400]
    retention.set_days(acme.access, retention.AUDIT, 30)
    assert (left(acme.organization), len(left(rival.organization)), len(left(None))) == ([29], 4, 4)
    settings.SERVER_AUDIT_RETENTION_DAYS = 365
    assert (left(None), len(left(rival.organization))) == ([29, 31, 300], 4)
    assert AuditEntry.objects.filter(target="500").count() == 9


@on_sqlite
def test_finding_nothing_to_remove_costs_no_more_in_a_long_trail(acme, settings):
    retention.set_days(acme.access, retention.AUDIT, 30)
    settings.SERVER_AUDIT_RETENTION_DAYS = 30
    costs = []
    for count in (old_entries.ENTRIES_PER_BATCH, 1000):
        for place in (acme.organization, None):
            write(place, 1, count=count)
        costs.append(steps_of(old_entries.remove_some))
    assert costs[1] < costs[0] + 1000


def test_the_command_changes_all_or_nothing(acme, orunbase):
    assert orunbase("org", "retention", "acme").split()[4:] == ["-"] * 4
    assert orunbase("org", "retention", "acme", "--audit", "365", "--tfstate", "9").split()[4:] == [
        "-",
        "365",
        "-",
        "9",
    ]
    with pytest.raises(CommandError, match="--audit: Must be from 30"):
        orunbase("org", "retention", "acme", "--runs", "5", "--audit", "29")
    assert orunbase("org", "retention", "acme", "--tfstate", "0").split()[4:] == ["-", "365", "-", "-"]


def test_only_an_owner_limits_the_audit_trail(acme):
    url = url_of(acme.organization, "retention")
    for role, kept in (("admin", None), ("owner", 60)):
        page = Person(acme.member(role)).post(url, audit_retention_days=60, delivery_retention_days=7)
        assert "Webhook deliveries For 7 days" in page.text
        assert Organization.objects.get().audit_retention_days == kept
