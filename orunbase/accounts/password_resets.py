"""Choosing a new password through a link that comes by mail.

The link's code is worked out as the mail leaves, from the secret key and the account's state, and is stored nowhere.
"""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction

from orunbase.accounts import audit, members
from orunbase.accounts.access import SERVER, Actor
from orunbase.accounts.models import AuditEntry, User
from orunbase.core import clock, errors

ASKED = "user.password_reset_asked"
MOST_IN_AN_HOUR = 3


class _Codes(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: User, timestamp: int) -> str:
        """Signing out everywhere, and so disabling the account, ends its links too."""
        return f"{super()._make_hash_value(user, timestamp)} {user.sign_outs}"


def _may_reset(user: User) -> bool:
    """Someone who has only single sign-on gets no password this way, as it would outlast their place there."""
    return (
        bool(settings.EMAIL_HOST) and user.is_active and user.has_usable_password() and members.may_use_password(user)
    )


@transaction.atomic
def ask(email: str) -> None:
    """It tells the caller nothing, so that nobody learns from it who has an account."""
    user = User.objects.filter(email=members.checked_email(email)).select_for_update(no_key=True).first()
    if user is None or not _may_reset(user):
        return
    since = clock.now() - timedelta(hours=1)
    recent = AuditEntry.objects.filter(action=ASKED, organization=None, target=user.email, created_at__gt=since)
    if recent.count() < MOST_IN_AN_HOUR:
        audit.entry(SERVER, None, ASKED, user.email, id=user.id).save()


def code_for(user: User) -> str | None:
    return f"{user.id}.{_Codes().make_token(user)}" if _may_reset(user) else None


def _spent() -> errors.ApiError:
    return errors.not_found("This link has been used, or it has expired. Ask for a new one.")


def find(code: str) -> User:
    user_id, _, token = code.strip().partition(".")
    user = User.objects.filter(id=user_id).first() if user_id.isprintable() else None
    if user is None or not _may_reset(user) or not _Codes().check_token(user, token):
        raise _spent()
    return user


def finish(code: str, password: str) -> None:
    user = find(code)
    members.assign_password(user, password)  # hashing is slow, so it comes before the transaction
    with transaction.atomic():
        User.objects.select_for_update(no_key=True).get(id=user.id)
        find(code)  # again under the lock, or two could use one link
        members.store_password(Actor.of(user), user)
