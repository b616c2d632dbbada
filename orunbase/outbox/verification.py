from collections.abc import Iterator

from orunbase.accounts.verification import key_opens
from orunbase.core.errors import ApiError
from orunbase.core.verification import check
from orunbase.outbox import credentials
from orunbase.outbox.models import Delivery, Endpoint, Status


@check("webhooks", Endpoint.objects.filter(deleted_at=None), "organization")
def endpoint(row: Endpoint) -> Iterator[str]:
    try:
        if not key_opens(row.organization_id):
            yield f"The webhook {row} of {row.organization} cannot be read, as its data key does not open."
        else:
            credentials.of(row)
    except ApiError:
        yield f"The URL and the secret of the webhook {row} of {row.organization} do not decrypt."


@check("deliveries", Delivery.objects.filter(status__in=[Status.PENDING, Status.RETRYING]), "endpoint__organization")
def delivery(row: Delivery) -> Iterator[str]:
    if row.due_at is None:
        yield f"The delivery {row.id} has not ended, but no try of it is due."
