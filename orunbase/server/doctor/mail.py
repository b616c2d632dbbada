"""The mail server, as far as it can be tried with no mail sent."""

from django.conf import settings

from orunbase.notifications import smtp
from orunbase.server.doctor.outcomes import Doubtful, Failed, Skipped
from orunbase.settings import environment

CURE = "Compare ORUNBASE_SMTP_* and ORUNBASE_MAIL_FROM with what the mail server asks for. See docs/notifications.md."


def server() -> str:
    if not settings.EMAIL_HOST:
        raise Skipped("No mail server is set, so nobody gets mail.")
    try:
        smtp.probe()
    except smtp.NotSent as failure:
        raise Failed(str(failure), CURE) from None
    if not environment.text("PUBLIC_URL"):
        raise Doubtful("It works, but a mail's links would lead to the listening address.", "Set ORUNBASE_PUBLIC_URL.")
    return f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT} takes mail from {smtp.sender()}."
