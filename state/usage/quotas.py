"""An organization's quotas. They refuse new work only: the CLI fails a lane on a refusal, or takes it for success."""

import time
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from orunbase.accounts import audit, organizations
from orunbase.accounts.access import Access
from orunbase.accounts.models import Organization, Project, User
from orunbase.core import clock, errors
from orunbase.core.units import rounded_size
from state.deployments.protecting import MAX_WAIT_SECONDS
from state.runs.models import Run, RunStatus
from state.usage import totals

STORED_BYTES, RUNS_PER_DAY = "stored_bytes", "runs_per_day"
LABELS = {STORED_BYTES: "Stored bytes", RUNS_PER_DAY: "Runs a day"}
HIGHEST = {STORED_BYTES: 2**60, RUNS_PER_DAY: 10**9}
WARN_AT_PERCENT = 80
ROOM_HOLDS_SECONDS = 10

_WAYS_OUT = {
    STORED_BYTES: "Collect garbage, keep runs for fewer days, or ask the server's operator for more.",
    RUNS_PER_DAY: "The count starts again at midnight UTC. The server's operator can raise the quota.",
}


@dataclass(frozen=True)
class Use:
    quota: str
    used: int
    limit: int

    @property
    def percent(self) -> int:
        return 100 * self.used // self.limit

    def __str__(self) -> str:
        if self.quota == STORED_BYTES:
            return f"{rounded_size(self.used)} of {rounded_size(self.limit)} stored"
        return f"{self.used:,} of {self.limit:,} runs today"

    def refusal(self, organization: Organization) -> errors.ApiError:
        # Not a 403, whose message the CLI replaces, nor a 429, which it would try again to no end.
        message = f"The quota of {organization.slug} has no room for this: {self}. {_WAYS_OUT[self.quota]}"
        details = {"quota": self.quota, "used": self.used, "limit": self.limit}
        return errors.ApiError(409, "quota_exceeded", message, details)


def default_of(quota: str) -> int:
    limit: int = getattr(settings, f"QUOTA_{quota.upper()}")
    return limit


def limit_of(organization: Organization, quota: str) -> int:
    """0 is none."""
    own: int | None = getattr(organization, f"quota_{quota}")
    return default_of(quota) if own is None else own


def used(organization: Organization, quota: str) -> int:
    if quota == STORED_BYTES:
        return totals.total(organization.projects.all()).total_bytes
    midnight = clock.now().replace(hour=0, minute=0, second=0, microsecond=0)
    runs = Run.with_retired.filter(organization=organization, status__in=RunStatus.values)  # so, no drafts
    return runs.filter(created_at__gte=midnight, created_at__lt=midnight + timedelta(days=1)).count()


def uses(organization: Organization) -> list[Use]:
    """Of the quotas that it has."""
    limits = {quota: limit_of(organization, quota) for quota in LABELS}
    return [Use(quota, used(organization, quota), limit) for quota, limit in limits.items() if limit]


def may_change(access: Access) -> bool:
    """Only an operator: a quota that its own organization could lift would guard nobody."""
    return access.actor.kind == "system" or User.objects.filter(id=access.actor.id, is_operator=True).exists()


@transaction.atomic
def change(access: Access, limits: dict[str, int | None]) -> None:
    """None is the server's default, and 0 is no quota."""
    if not may_change(access):
        raise errors.forbidden("Only an operator may change a quota.")
    organization = access.organization
    for quota, limit in limits.items():
        if not 0 <= (limit or 0) <= HIGHEST[quota]:
            raise errors.invalid(quota, f"Must be from 0 to {HIGHEST[quota]:,}.")
        setattr(organization, f"quota_{quota}", limit)
    organization.save(update_fields=[f"quota_{quota}" for quota in limits])
    audit.record(access, "organization.quotas_set", organization.slug, None, **limits)


def admit_run(organization: Organization) -> None:
    """In the transaction that has just added the run's row, so that a lane which only joins it is never judged."""
    if limit_of(organization, RUNS_PER_DAY):
        organizations.lock(organization.id)  # or two new runs would each miss the other
    for use in uses(organization):
        before = Use(use.quota, use.used - (use.quota == RUNS_PER_DAY), use.limit)
        if before.used >= before.limit:
            raise before.refusal(organization)


class _Room(NamedTuple):
    used: int
    until: float


# A push stores thousands of objects, and summing all that is stored for each would take the square of that.
_rooms: dict[str, _Room] = {}


def admit_object(project: Project, size: int) -> None:
    organization = project.organization
    if not (limit := limit_of(organization, STORED_BYTES)):
        return
    room = _rooms.get(organization.id)
    if room is None or room.until < time.monotonic() or room.used + size > limit:
        if _has_a_run_under_way(project):
            return
        room = _Room(used(organization, STORED_BYTES), time.monotonic() + ROOM_HOLDS_SECONDS)
    if room.used + size > limit:
        raise Use(STORED_BYTES, room.used, limit).refusal(organization)
    _rooms[organization.id] = room._replace(used=room.used + size)


def _has_a_run_under_way(project: Project) -> bool:
    """An upload does not name its run. One with no lease for longer than a gate can hold it was abandoned."""
    is_alive = Q(running__gt=0) | Q(idle_since__gt=clock.now() - timedelta(seconds=MAX_WAIT_SECONDS))
    return project.runs.filter(is_alive, finished_at=None).order_by("-created_at").exists()
