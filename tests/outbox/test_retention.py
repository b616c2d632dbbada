from datetime import timedelta

from orunbase.accounts import old_entries, retention
from orunbase.accounts.models import AuditEntry
from orunbase.core import clock
from orunbase.outbox import fan_out, old_deliveries
from orunbase.outbox.models import Delivery
from tests.outbox.helpers import Hook, happen


def ago(days):
    return clock.now() - timedelta(days=days)


def test_only_ended_deliveries_past_the_organizations_own_setting_go(acme, rival, receiver, monkeypatch):
    monkeypatch.setattr(old_deliveries, "DELIVERIES_PER_BATCH", 1)
    hooks = [Hook(tenant, receiver.url, "project.*") for tenant in (acme, rival)]
    happen(acme, 4)
    happen(rival)
    fan_out.some()
    recent, unfinished, *_ = (each["id"] for each in hooks[0].deliveries())
    Delivery.objects.exclude(pk=unfinished).update(status="success", due_at=None)
    Delivery.objects.exclude(pk=recent).update(created_at=ago(8))
    assert not old_deliveries.remove_some()
    retention.set_days(acme.access, retention.DELIVERIES, 7)
    assert sum(iter(old_deliveries.remove_some, False)) == 2
    assert ([each["id"] for each in hooks[0].deliveries()], len(hooks[1].deliveries())) == ([recent, unfinished], 1)


def test_an_old_entry_waits_for_the_outbox_and_then_takes_its_deliveries_along(acme, receiver):
    hook = Hook(acme, receiver.url, "project.*")
    happen(acme)
    retention.set_days(acme.access, retention.AUDIT, 30)
    AuditEntry.objects.update(created_at=ago(31))
    assert not old_entries.remove_some()
    fan_out.some()
    assert len(hook.deliveries()) == 1
    assert old_entries.remove_some()
    assert not Delivery.objects.exists()
