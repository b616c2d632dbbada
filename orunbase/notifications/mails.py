"""Putting mail in the queue: for new events, for a test, and once more after a failure."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction

from orunbase.accounts import audit, inviters, password_resets
from orunbase.accounts.access import Access, Actor
from orunbase.accounts.models import AuditEntry, User
from orunbase.core import errors, sql
from orunbase.notifications import choices, events, storms, topics
from orunbase.notifications.models import Mail
from orunbase.outbox.models import Delivery, Status

READ, RESEND = "audit.read", "project.update"
# These go to an address that nobody has proved to be theirs, so they could be used to pester a stranger.
LIMITED = (inviters.INVITED, events.MAIL_TESTED)
MOST_TO_ONE_IN_AN_HOUR, MOST_INVITATIONS_IN_A_DAY = 5, 200
TOO_MANY = "Not sent, as too many of its kind were lately."


def _audience(event: AuditEntry) -> list[User]:
    about = {name: topic for name, topic in topics.TOPICS.items() if event.action in topic.types}
    people = topics.people_at(event) if about else {}
    wanting = (choices.who_wants(name, topic.audience(event, people)) for name, topic in about.items())
    return sorted({user for each in wanting for user in each}, key=lambda user: user.email)


def _is_one_too_many(event: AuditEntry, now: datetime) -> bool:
    alike = Mail.objects.filter(event__action=event.action).exclude(failure=TOO_MANY)
    if alike.filter(address=event.target, created_at__gt=now - timedelta(hours=1)).count() >= MOST_TO_ONE_IN_AN_HOUR:
        return True
    today = alike.filter(event__organization=event.organization, created_at__gt=now - timedelta(days=1))
    return event.action == inviters.INVITED and today.count() >= MOST_INVITATIONS_IN_A_DAY


def _queue_to_target(event: AuditEntry, now: datetime) -> None:
    mail = Mail(event=event, address=event.target, due_at=now)
    if event.action != inviters.INVITED:
        mail.user_id = event.details["id"]
    if event.action in LIMITED and _is_one_too_many(event, now):
        mail.status, mail.failure, mail.due_at = Status.FAILED, TOO_MANY, None
    mail.save(force_insert=True)


def queue(new_events: list[AuditEntry], _: list[Delivery], now: datetime) -> None:
    if not settings.EMAIL_HOST:
        return
    told: list[tuple[AuditEntry, User]] = []
    for event in new_events:
        if event.action in (*LIMITED, password_resets.ASKED):
            _queue_to_target(event, now)
        elif event.organization and not event.organization.deleted_at and not events.is_an_echo(event):
            told += [(event, user) for user in _audience(event)]
    times = storms.gather([(event, user.id) for event, user in told], now)
    Mail.objects.bulk_create(
        Mail(event=event, user=user, address=user.email, due_at=due_at)
        for (event, user), due_at in zip(told, times, strict=True)
        if due_at
    )


def _require_a_server() -> None:
    if not settings.EMAIL_HOST:
        raise errors.conflict("No mail server is set. An operator sets one in ORUNBASE_SMTP_HOST.")


@transaction.atomic
def send_test(user: User) -> None:
    _require_a_server()
    audit.entry(Actor.of(user), None, events.MAIL_TESTED, user.email, id=user.id).save()


def may_be_resent(mail: Mail) -> bool:
    """An invitation, a reset or a test is asked for anew instead, so that its limits hold."""
    return mail.status == Status.FAILED and bool(mail.user_id and mail.event.organization_id)


@transaction.atomic
def resend(access: Access, mail: Mail) -> None:
    access.require(RESEND, mail.event.project)
    _require_a_server()
    failed = Mail.objects.filter(pk=mail.pk, status=Status.FAILED)
    if not (may_be_resent(mail) and failed.update(status=Status.PENDING, tries=0, due_at=sql.now())):
        raise errors.conflict("Only a notification that has failed can be sent again.")
    audit.record(access, "mail.resent", mail.address, mail.event.project, id=mail.id)
