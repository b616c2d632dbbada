"""Which events an endpoint gets."""

from django.db import transaction

from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import clock, errors
from orunbase.outbox import endpoints, event_types
from orunbase.outbox.models import Endpoint, Subscription

MAX_SUBSCRIPTIONS = 100  # of an endpoint


def no_subscription() -> errors.ApiError:
    return errors.not_found("There is no such webhook subscription.")


def _record(access: Access, action: str, subscription: Subscription) -> int:
    details = {"event_type": subscription.event_type, "only_project": subscription.project_id}
    return endpoints.record(access, action, subscription.endpoint, **details, enabled=subscription.enabled).pk


def _lock(access: Access, subscription: Subscription) -> None:
    endpoints.lock(access, subscription.endpoint)
    try:
        subscription.refresh_from_db(fields=["enabled"])
    except Subscription.DoesNotExist:
        raise no_subscription() from None


@transaction.atomic
def create(
    access: Access, endpoint: Endpoint, event_type: str, project: Project | None = None, *, enabled: bool = True
) -> Subscription:
    endpoints.lock(access, endpoint)
    if project and endpoint.project_id not in (None, project.id):
        raise errors.invalid("projectId", "The endpoint gets only the events of another project.")
    event_type, project = event_types.checked(event_type), project or endpoint.project
    if endpoint.subscriptions.filter(event_type=event_type, project=project).exists():
        raise errors.conflict(f"This endpoint already subscribes to {event_type}.")
    if endpoint.subscriptions.count() >= MAX_SUBSCRIPTIONS:
        raise errors.conflict(
            f"An endpoint has at most {MAX_SUBSCRIPTIONS} subscriptions. Use a prefix, like secret.*."
        )
    subscription = Subscription(endpoint=endpoint, project=project, event_type=event_type, enabled=enabled)
    subscription.after_event = _record(access, "webhook.subscribed", subscription)
    subscription.save(force_insert=True)
    return subscription


@transaction.atomic
def set_enabled(access: Access, subscription: Subscription, enabled: bool) -> None:
    _lock(access, subscription)
    if subscription.enabled != enabled:
        subscription.enabled, subscription.updated_at = enabled, clock.now()
        subscription.after_event = _record(access, "webhook.subscription_changed", subscription)
        subscription.save()


@transaction.atomic
def delete(access: Access, subscription: Subscription) -> None:
    _lock(access, subscription)
    _record(access, "webhook.unsubscribed", subscription)
    subscription.delete()
