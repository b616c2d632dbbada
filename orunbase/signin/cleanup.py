"""Deleting what signing in leaves behind."""

from datetime import timedelta
from typing import Any

from axes.models import AccessAttempt
from django.db import transaction
from django.db.models import QuerySet

from orunbase.accounts import tokens
from orunbase.accounts.models import Grant, Invitation, Login, RateCounter, Token, TokenKind
from orunbase.core import clock

# Terraform may go on using a token for this long after it expires.
EXPIRED_TOKENS_STAY = timedelta(hours=24)
# So that a late poll or visit is told "expired", not "unknown".
EXPIRED_GRANTS_STAY = timedelta(hours=1)
ENDED_INVITATIONS_STAY = timedelta(days=90)
BATCH = 500
# A login takes up to 8,640 refresh tokens with it.
LOGIN_BATCH = 5


def _delete_some(rows: QuerySet[Any], batch: int) -> bool:
    if not rows.exists():
        return False
    with transaction.atomic():
        keys = list(rows.select_for_update(skip_locked=True).values_list("pk", flat=True)[:batch])
        rows.filter(pk__in=keys).delete()
    return len(keys) == batch


def delete_expired() -> bool:
    now = clock.now()
    cutoff = now - EXPIRED_TOKENS_STAY
    short_lived = Token.objects.filter(kind__in=(TokenKind.ACCESS, TokenKind.WORKFLOW))
    more = [
        _delete_some(RateCounter.objects.filter(resets_at__lte=now), BATCH),
        # Or the lock-out that they cause would last until the clock had caught up with them.
        _delete_some(AccessAttempt.objects.filter(attempt_time__gt=now + clock.TOO_FAR_AHEAD), BATCH),
        _delete_some(Grant.objects.filter(expires_at__lte=now - EXPIRED_GRANTS_STAY), BATCH),
        _delete_some(Invitation.with_ended.filter(ended_at__lte=now - ENDED_INVITATIONS_STAY), BATCH),
        _delete_some(short_lived.filter(expires_at__lte=cutoff), BATCH),
        # Its last access token outlives it.
        _delete_some(Login.objects.filter(expires_at__lte=cutoff - tokens.SHORT_LIFE), LOGIN_BATCH),
    ]
    return any(more)
