import socket
from functools import cache

from django.test import override_settings

from orunbase.accounts.models import AuditEntry
from orunbase.outbox import endpoints, subscriptions
from tests.outbox.helpers import LOOPBACK


@cache
def _closed_port():
    """It stays ours, and takes no connection."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held


def seed(tenant):
    """A project's endpoint with a past delivery, and a disabled one of the organization. Neither is due anything."""
    slug, url = tenant.organization.slug, f"http://127.0.0.1:{_closed_port().getsockname()[1]}"
    with override_settings(WEBHOOK_ALLOWED_NETWORKS=LOOPBACK):
        own = endpoints.create(tenant.access, tenant.project, url=f"{url}/{slug}-hook-token", name=f"{slug}-bot")
        whole = endpoints.create(tenant.access, url=url, name=f"{slug}-chat")
    subscription = subscriptions.create(tenant.access, own, "group_mapping.deleted")
    subscriptions.create(tenant.access, whole, "group_mapping.deleted")
    endpoints.disable(tenant.access, whole, "It has moved")
    event = AuditEntry.objects.filter(action="webhook.created", project=tenant.project).latest("id")
    delivery = own.deliveries.create(event=event, event_type=event.action, status="success", tries=1, http_status=200)
    return {"endpoint_id": own.id, "subscription_id": subscription.id, "delivery_id": delivery.id}
