"""API keys that are about to expire, or that nobody uses. Each is announced once, by an audit entry."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce

from orunbase.accounts import audit
from orunbase.accounts.access import SERVER
from orunbase.accounts.models import Token, TokenKind
from orunbase.core import clock

EXPIRING, UNUSED = "expiring", "unused"
NOTICE, UNUSED_AFTER = timedelta(days=7), timedelta(days=90)
KEYS_PER_BATCH = 100


def _live() -> Q:
    return Q(kind=TokenKind.API_KEY, revoked_at=None) & (Q(expires_at=None) | Q(expires_at__gt=clock.now()))


def deserving(warning: str) -> Q:
    now = clock.now()
    if warning == EXPIRING:
        # A key that was made for a few days is meant to end.
        return _live() & Q(expires_at__lte=now + NOTICE, created_at__lte=now - NOTICE)
    is_unused = Q(last_used_at=None) | Q(last_used_at__lte=now - UNUSED_AFTER)
    return _live() & is_unused & Q(created_at__lte=now - UNUSED_AFTER)


def with_warning(keys: QuerySet[Token]) -> QuerySet[Any]:
    """Each gets `warning`: its warnings, with a space between them."""
    both = When(deserving(EXPIRING) & deserving(UNUSED), then=Value(f"{EXPIRING} {UNUSED}"))
    cases = (When(deserving(each), then=Value(each)) for each in (EXPIRING, UNUSED))
    return keys.annotate(warning=Case(both, *cases, default=Value("")))


def announce_some() -> bool:
    """The duty. A key that is used again is announced anew when it has lain as long again."""
    expiring = Token.objects.filter(deserving(EXPIRING), expiry_announced_at=None)
    is_news = Q(disuse_announced_at=None) | Q(disuse_announced_at__lt=Coalesce(F("last_used_at"), F("created_at")))
    unused = Token.objects.filter(deserving(UNUSED), is_news)
    return _announce(expiring, EXPIRING, "expiry_announced_at") | _announce(unused, UNUSED, "disuse_announced_at")


def _announce(keys: QuerySet[Token], warning: str, mark: str) -> bool:
    for key in (found := list(keys.prefetch_related("organization", "project")[:KEYS_PER_BATCH])):
        times = {"expires_at": clock.rfc3339(key.expires_at), "last_used_at": clock.rfc3339(key.last_used_at)}
        action = f"api_key.{warning}"
        with transaction.atomic():
            # Through `keys` again, as every worker does this.
            if keys.filter(pk=key.pk).update(**{mark: clock.now()}):
                audit.entry(SERVER, key.organization, action, key.name, key.project, id=key.actor_id, **times).save()
    return len(found) == KEYS_PER_BATCH
