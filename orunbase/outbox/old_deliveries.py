"""Removing deliveries that have ended and are past their retention."""

from django.db import transaction

from orunbase.accounts import retention
from orunbase.outbox.models import Delivery

DELIVERIES_PER_BATCH = 500


def remove_some() -> bool:
    """Do one small batch, and say whether there was anything to do."""
    for organization, cutoff in retention.cutoffs(retention.DELIVERIES):
        # One endpoint at a time, which keeps to the index of its history.
        for endpoint in organization.webhook_endpoints.values_list("pk", flat=True):
            ended = Delivery.objects.filter(endpoint=endpoint, created_at__lt=cutoff, due_at=None)
            if due := list(ended.values_list("pk", flat=True)[:DELIVERIES_PER_BATCH]):
                with transaction.atomic():
                    Delivery.objects.filter(pk__in=due).delete()
                return True
    return False
