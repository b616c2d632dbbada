"""What both pages of mail show."""

from typing import Any

from orunbase.core import clock
from orunbase.notifications.models import Mail
from orunbase.outbox.models import Status
from orunbase.ui import cells

NO_SERVER = "No mail server is set, so no mail is sent. An operator sets one in ORUNBASE_SMTP_HOST."


def standing(mail: Mail) -> Any:
    word = cells.status("succeeded", "sent") if mail.status == Status.SUCCESS else cells.status(mail.status)
    retry = mail.next_retry_at and cells.joined(["Next try", cells.when(mail.next_retry_at)], " ")
    held_until = mail.due_at if not mail.tries and mail.due_at and mail.due_at > clock.now() else None
    held = held_until and cells.joined(["Gathers others of its kind, and leaves", cells.when(held_until)], " ")
    return cells.lines([word, mail.failure and cells.subtle(mail.failure), retry, held])
