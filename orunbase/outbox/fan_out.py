"""From new audit entries to what is sent for them.

An entry is written `unsent`, in the transaction of its change, so the change pays nothing more and the entry outlives
any crash. The mark is cleared in the transaction that writes its deliveries.
"""

import logging
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from operator import attrgetter

from django.db import transaction
from django.db.models import prefetch_related_objects

from orunbase.accounts.models import AuditEntry
from orunbase.core import sql
from orunbase.outbox import event_types
from orunbase.outbox.models import Delivery, Subscription

logger = logging.getLogger(__name__)

EVENTS_PER_BATCH = 100
DELIVERIES_PER_BATCH = 500

Listener = Callable[[list[AuditEntry], list[Delivery], datetime], None]
# Each is called in that transaction, with the events, their deliveries and the time. It may write rows of its own,
# and change the list of deliveries, which are not saved yet.
listeners: list[Listener] = []


@transaction.atomic
def some() -> bool:
    """Do one batch, and say whether there is more."""
    unsent = AuditEntry.objects.filter(unsent=True).order_by("id").select_for_update(no_key=True, skip_locked=True)
    found, now = list(unsent[:EVENTS_PER_BATCH]), sql.now()
    subscriptions = _subscriptions({event.organization_id for event in found if event.organization_id})
    events: list[AuditEntry] = []
    deliveries: list[Delivery] = []
    for event in found:
        events.append(event)
        deliveries += _deliveries(event, subscriptions[event.organization_id or ""], now)
        if len(deliveries) >= DELIVERIES_PER_BATCH:
            break
    _tell_listeners(events, deliveries, now)
    _insert(deliveries)
    AuditEntry.objects.filter(pk__in=[event.pk for event in events]).update(unsent=False)
    return len(found) == EVENTS_PER_BATCH or len(events) < len(found)


def _subscriptions(organization_ids: set[str]) -> defaultdict[str, list[Subscription]]:
    live = Subscription.objects.filter(
        enabled=True,
        endpoint__organization__in=organization_ids,
        endpoint__organization__deleted_at=None,
        endpoint__disabled_at=None,
    )
    found = defaultdict(list)
    for each in live.select_related("endpoint").order_by("created_at", "id"):
        found[each.endpoint.organization_id].append(each)
    return found


def _deliveries(event: AuditEntry, subscriptions: list[Subscription], now: datetime) -> list[Delivery]:
    """One for each endpoint, however many of its subscriptions ask for the event."""
    first: dict[str, Subscription] = {}
    for each in subscriptions:
        is_in_reach = (each.project_id or each.endpoint.project_id) in (None, event.project_id)
        if is_in_reach and event.pk > each.after_event and event_types.matches(each.event_type, event.action):
            first.setdefault(each.endpoint_id, each)
    same = {"event": event, "event_type": event.action, "due_at": now, "created_at": now, "updated_at": now}
    return [Delivery(endpoint=each.endpoint, subscription_id=each.id, **same) for each in first.values()]


def _insert(deliveries: list[Delivery]) -> None:
    """`bulk_create` would take as long as all the rest of sending, and hold SQLite's one writer meanwhile."""
    if deliveries:
        columns = [field.attname for field in Delivery._meta.fields]
        sql.insert_many(Delivery._meta.db_table, columns, map(attrgetter(*columns), deliveries))


def _tell_listeners(events: list[AuditEntry], deliveries: list[Delivery], now: datetime) -> None:
    if listeners:
        prefetch_related_objects(events, "organization", "project")
    for listener in listeners:
        try:
            with transaction.atomic():
                listener(events, deliveries, now)
        except sql.OUTAGES:
            raise
        except Exception:
            # To try again would hold up every later event, for everyone.
            logger.exception("%s failed on the audit entries %s", listener.__module__, [each.pk for each in events])
