"""The deliveries that a person asks for: a test, and a replay."""

from collections.abc import Collection

from django.db import transaction

from orunbase.accounts.access import Access
from orunbase.accounts.models import AuditEntry
from orunbase.api.waiting import Watch
from orunbase.core import errors, sql
from orunbase.outbox import endpoints, event_types
from orunbase.outbox.models import Delivery, Endpoint, Status


def no_delivery() -> errors.ApiError:
    return errors.not_found("There is no such delivery.")


def _lock_active(access: Access, endpoint: Endpoint) -> None:
    endpoints.lock(access, endpoint)
    if endpoint.disabled_at:
        raise errors.conflict("This webhook endpoint is disabled, so nothing is sent to it. Enable it first.")


def _add(endpoint: Endpoint, event: AuditEntry, subscription_id: str = "") -> Delivery:
    return endpoint.deliveries.create(
        event=event, event_type=event.action, subscription_id=subscription_id, due_at=sql.now()
    )


@transaction.atomic
def send_test(access: Access, endpoint: Endpoint) -> Delivery:
    """It is tried once, and its failure does not count towards disabling the endpoint."""
    _lock_active(access, endpoint)
    return _add(endpoint, endpoints.record(access, event_types.TESTED, endpoint))


@transaction.atomic
def replay(access: Access, delivery: Delivery) -> Delivery:
    _lock_active(access, delivery.endpoint)
    endpoints.record(access, "webhook.replayed", delivery.endpoint, delivery=delivery.id, event=delivery.event.event_id)
    return _add(delivery.endpoint, delivery.event, delivery.subscription_id)


def watch_first_try(delivery_id: str) -> Watch:
    """Nothing announces it, as the sender's every batch would pay for what few ever wait on."""
    return Watch("deliveries", _tried, None, delivery_id, poll_seconds=0.2)


def _tried(_: None, ids: Collection[str]) -> dict[str, bool]:
    pending = Delivery.objects.filter(pk__in=ids, status=Status.PENDING).values_list("pk", flat=True)
    return dict.fromkeys(set(ids) - set(pending), True)
