"""Handing a message to the mail server. Nothing here uses the database, and no request's thread calls it."""

import re
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend

from orunbase.notifications.message import Message, one_line


class NotSent(Exception):
    """Its text holds no password and no link's code. A final one would come again at each try."""

    def __init__(self, reason: str, *, is_final: bool = False) -> None:
        super().__init__(reason)
        self.is_final = is_final


def sender() -> str:
    return parseaddr(settings.DEFAULT_FROM_EMAIL)[1]


def _quoted(code: int, reply: bytes | str) -> str:
    """A filter may quote the link that it objects to."""
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return one_line(f"{code} {re.sub(r'code=[^ ]+', 'code=…', text)}").rstrip(".")


def _explained(failure: OSError) -> NotSent:
    match failure:
        case smtplib.SMTPAuthenticationError():
            return NotSent(f"The mail server refused the user name or the password ({failure.smtp_code}).")
        case smtplib.SMTPRecipientsRefused():
            ((code, reply),) = failure.recipients.values()
            return NotSent(f"The mail server refused the address: {_quoted(code, reply)}.", is_final=code >= 500)
        case smtplib.SMTPResponseException():
            is_final = isinstance(failure, smtplib.SMTPDataError) and failure.smtp_code >= 500
            said = _quoted(failure.smtp_code, failure.smtp_error)
            return NotSent(f"The mail server answered {said}.", is_final=is_final)
        case ssl.SSLCertVerificationError():
            return NotSent(f"The mail server's certificate is not trusted: {failure.verify_message.rstrip('.')}.")
    return NotSent(f"The mail server cannot be used: {one_line(failure.strerror or failure).rstrip('.')}.")


@contextmanager
def _connection() -> Iterator[EmailBackend]:
    backend = EmailBackend()
    try:
        backend.open()
        yield backend
    except OSError as failure:
        raise _explained(failure) from None
    finally:
        with suppress(OSError):  # what it has accepted is sent, however it says goodbye
            backend.close()


def _body(message: Message) -> str:
    facts = "\n".join(f"{label}: {text}" for label, text in message.lines())
    others = "\n".join(f"- {other.in_brief()}\n  {other.url}" for other in message.others)
    parts = [message.title(), facts, others, message.advice, f"{message.button}:\n{message.url}", message.footer]
    return "\n\n".join(filter(None, parts)) + "\n"


def send(message: Message, address: str, mail_id: str) -> None:
    """Each try has the same Message-ID, by which a mailbox can drop one that comes twice."""
    if not address.rpartition("@")[0].isascii() or not address.isprintable():
        raise NotSent("Mail cannot be sent to this address.", is_final=True)
    headers = {
        "Message-ID": f"<{mail_id}@{sender().partition('@')[2]}>",
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "All",
    }
    mail = EmailMessage(message.title(), _body(message), to=[address], headers=headers)
    with _connection() as backend:
        try:
            backend.send_messages([mail])
        except ValueError:
            raise NotSent("Mail cannot be sent to this address.", is_final=True) from None


def probe() -> None:
    """Go as far as naming the sender. Nothing is sent."""
    with _connection() as backend:
        assert backend.connection
        backend.connection.ehlo_or_helo_if_needed()
        code, reply = backend.connection.mail(sender())
        if code != 250:
            raise smtplib.SMTPSenderRefused(code, reply, sender())
