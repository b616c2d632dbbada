"""What a mail says, worked out as it leaves."""

from dataclasses import replace

from django.conf import settings
from django.urls import reverse

from orunbase.accounts import invitations, inviters, password_resets
from orunbase.accounts.models import AuditEntry, User
from orunbase.notifications import events, storms, topics, wording
from orunbase.notifications.message import Message
from orunbase.notifications.models import Mail
from orunbase.notifications.smtp import NotSent
from state.deployments.models import Status


def _invitation(event: AuditEntry) -> Message:
    # A later one has replaced this event's, and has a mail of its own.
    its_own = invitations.usable().filter(organization=event.organization, created_at__lte=event.created_at)
    if (invitation := its_own.filter(email=event.target).first()) is None:
        raise NotSent("Not sent, as the invitation had ended.", is_final=True)
    return Message(
        "You are invited to {} on Orunbase",
        invitation.organization.name,
        {"By": wording.who(event), "Role": invitation.role},
        "Join",
        reverse("join", query={"code": invitations.code_for_mail(invitation)}),
        f"The link works once, for {invitations.LIFE.days} days. If you did not expect it, you need do nothing.",
    )


def _reset(user: User) -> Message:
    if (code := password_resets.code_for(user)) is None:
        raise NotSent("Not sent, as the account could no longer have a new password.", is_final=True)
    advice = "The link works once, for an hour. If you did not ask for it, do nothing: your password stays."
    path = reverse("reset-password", query={"code": code})
    return Message("Choose a new password for Orunbase", "", button="Choose it", path=path, advice=advice)


def _may_still_know(user: User, event: AuditEntry) -> bool:
    """A retry may come after they have left."""
    if event.organization and event.organization.deleted_at:
        return False
    return user.is_active and (user.is_operator or bool(topics.people_at(event, user=user.id)))


def _still_waits(event: AuditEntry) -> bool:
    deployment = events.deployment_of(event)
    return deployment is not None and deployment.status == Status.AWAITING_APPROVAL


def of(mail: Mail) -> Message:
    """Raises NotSent for one that has no reason left to go."""
    event, user, choices = mail.event, mail.user, reverse("mail-choices")
    if event.action == inviters.INVITED or user is None:
        return _invitation(event)
    if event.action == password_resets.ASKED:
        return _reset(user)
    if event.action == events.MAIL_TESTED:
        return Message("Mail from Orunbase reaches you", "", button="Choose what you get", path=choices)
    if not _may_still_know(user, event):
        raise NotSent("Not sent, as they no longer had access.", is_final=True)
    if event.action == events.WAITS and not _still_waits(event):
        raise NotSent("Not sent, as the deployment no longer waited.", is_final=True)
    return replace(storms.message(event, user.id), footer=f"Choose what you get:\n{settings.PUBLIC_URL}{choices}")
