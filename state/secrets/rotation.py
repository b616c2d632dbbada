"""Secrets that are past their `rotationPolicy`. Nothing rotates by itself: each version is announced once."""

import re
from datetime import datetime, timedelta
from itertools import islice

from django.db import transaction
from django.db.models import F, Q

from orunbase.accounts.access import SERVER, Access
from orunbase.core import clock, errors
from state.secrets import trail
from state.secrets.models import Secret

SECRETS_PER_BATCH = 100
# Overlays are one person's business, and nothing runs in what is archived.
WATCHED = Q(revoked_at=None, owner=None, project__archived_at=None, environment__archived_at=None)
# As the duty has found them.
OVERDUE = WATCHED & Q(overdue_version=F("version"))

_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24, "y": 365 * 24}
_PERIOD = re.compile(r"([0-9]{1,6}) ?(h|hours?|d|days?|w|weeks?|m|months?|y|years?)")
_LONGEST = timedelta(days=36500)


def period_of(policy: str) -> timedelta | None:
    """None for any other text, which the API keeps as a label."""
    found = _PERIOD.fullmatch(" ".join(policy.lower().split()))
    hours = int(found[1]) * _HOURS[found[2][0]] if found else 0
    return min(timedelta(hours=hours), _LONGEST) or None


def checked(policy: str) -> str:
    if policy and not period_of(policy):
        raise errors.invalid("rotationPolicy", "Must be a length of time, such as 90d, 12w, 6m or 1y.")
    return policy


def due_at(secret: Secret) -> datetime | None:
    period = period_of(secret.rotation_policy)
    return (secret.last_rotated_at or secret.created_at) + period if period and not secret.revoked_at else None


def is_overdue(secret: Secret) -> bool:
    moment = due_at(secret)
    return moment is not None and moment <= clock.now()


def announce_some() -> bool:
    """The duty."""
    waiting = Secret.objects.filter(WATCHED, organization__deleted_at=None).exclude(rotation_policy="")
    due = list(islice(filter(is_overdue, waiting.exclude(overdue_version=F("version"))), SECRETS_PER_BATCH))
    for secret in due:
        as_read = Secret.objects.active().filter(pk=secret.pk, version=secret.version)
        as_read = as_read.filter(rotation_policy=secret.rotation_policy).exclude(overdue_version=secret.version)
        details = {"rotation_policy": secret.rotation_policy, "due_at": clock.rfc3339(due_at(secret))}
        entry = trail.entry(Access(SERVER, secret.organization, role=""), "overdue", secret, None, **details)
        with transaction.atomic():
            if as_read.update(overdue_version=secret.version):
                entry.save()
    return len(due) == SECRETS_PER_BATCH
