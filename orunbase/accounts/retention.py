"""How long an organization keeps each kind of history. The app that owns a kind removes it, in a duty."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction

from orunbase.accounts import audit
from orunbase.accounts.access import Access
from orunbase.accounts.models import Organization
from orunbase.core import clock, errors

MAX_DAYS = 36500
SET = "organization.retention_set"


class Kind(NamedTuple):
    name: str
    label: str
    column: str
    action: str = "organization.update"
    min_days: int = 1


RUNS = Kind("runs", "Finished and idle runs", "run_retention_days")
# An owner's, so that no admin erases their own tracks. Invitations and deliveries read the entries of the last days.
AUDIT = Kind("audit", "Audit entries", "audit_retention_days", "organization.audit_retention.write", min_days=30)
DELIVERIES = Kind("deliveries", "Webhook deliveries", "delivery_retention_days")
TFSTATE = Kind("tfstate", "Replaced Terraform versions", "tfstate_retention_days")
KINDS = (RUNS, AUDIT, DELIVERIES, TFSTATE)


@transaction.atomic
def set_days(access: Access, kind: Kind, days: int | None) -> None:
    """None is for ever."""
    access.require_everywhere(kind.action)
    if days is not None and not kind.min_days <= days <= MAX_DAYS:
        raise errors.invalid(kind.column, f"Must be from {kind.min_days} to {MAX_DAYS} days.")
    setattr(access.organization, kind.column, days)
    access.organization.save(update_fields=[kind.column])
    audit.record(access, SET, access.organization.slug, days=days, of=kind.name)


def cutoffs(kind: Kind) -> Iterator[tuple[Organization, datetime]]:
    """Each organization that limits this kind, with the time before which it goes."""
    for organization in Organization.objects.live().exclude(**{kind.column: None}):
        yield organization, clock.now() - timedelta(days=getattr(organization, kind.column))
