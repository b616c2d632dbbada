from collections.abc import Iterator

from orunbase.core.verification import check
from orunbase.notifications.models import Mail
from orunbase.outbox.models import Status


@check("mails", Mail.objects.filter(status__in=[Status.PENDING, Status.RETRYING]), "event__organization")
def mail(row: Mail) -> Iterator[str]:
    if row.due_at is None:
        yield f"The mail {row.id} has not ended, but no try of it is due."
