"""Removing audit entries that are past their retention."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction

from orunbase.accounts import organizations, retention
from orunbase.accounts.models import AuditEntry, Organization
from orunbase.core import clock

ENTRIES_PER_BATCH = 200
# The first explains why the trail begins where it does. The second lets its actor create another organization.
ALWAYS_KEPT = (retention.SET, organizations.DELETED)


def remove_some() -> bool:
    """Do one small batch, and say whether there was anything to do."""
    if any(_remove_oldest(*each) for each in retention.cutoffs(retention.AUDIT)):
        return True
    days = min(settings.SERVER_AUDIT_RETENTION_DAYS, retention.MAX_DAYS)
    return bool(days) and _remove_oldest(None, clock.now() - timedelta(days=days))


def _remove_oldest(organization: Organization | None, cutoff: datetime) -> bool:
    """The time is tested here, or the database would read the whole trail to find that nothing is due."""
    entries = AuditEntry.objects.filter(organization=organization).exclude(action__in=ALWAYS_KEPT)
    oldest = entries.order_by("id").values_list("id", "created_at", "unsent")[:ENTRIES_PER_BATCH]
    if due := [key for key, created_at, unsent in oldest if created_at < cutoff and not unsent]:
        with transaction.atomic():
            AuditEntry.objects.filter(pk__in=due).only("pk").delete()
    return bool(due)
