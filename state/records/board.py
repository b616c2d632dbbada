"""Who holds which claim, read from the fields that agent-coord writes. Other records are passed over."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from orunbase.core import clock
from orunbase.core.columns import starts_with
from state.records.models import Record

MAX_CLAIMS = MAX_AGENTS = 300
STALE_SPANS = 4


@dataclass(frozen=True)
class Agent:
    record: Record
    name: str
    seen_at: datetime
    expires_at: datetime

    @property
    def liveness(self) -> str:
        now = clock.now()
        if now < self.expires_at:
            return "live"
        return "stale" if now - self.seen_at < STALE_SPANS * (self.expires_at - self.seen_at) else "dead"


@dataclass(frozen=True)
class Claim:
    record: Record
    repo: str
    target: str
    agent_name: str


def _objects(records: QuerySet[Record]) -> Iterator[tuple[Record, dict[str, Any]]]:
    for record in records:
        try:
            data = json.loads(record.data)
        except (RecursionError, ValueError):  # valid, but too deep or with too long a number for Python
            continue
        if isinstance(data, dict) and isinstance(data.get("agent_id"), str):
            yield record, data


def _moment(text: Any) -> datetime:
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else timezone.make_aware(moment)).astimezone(clock.now().tzinfo)


def claims(records: QuerySet[Record]) -> list[Claim]:
    likely = records.filter(starts_with("path", "claims/"), data__contains='"status":"active"')
    return [
        Claim(record, str(data["repo"]), str(data["target"]), data["agent_id"])
        for record, data in _objects(likely.order_by("organization_id", "path")[:MAX_CLAIMS])
        if data.get("status") == "active" and {"repo", "target"} <= data.keys()
    ]


def agents(records: QuerySet[Record], held: list[Claim]) -> dict[tuple[str, str], Agent]:
    """The holders and those heard from last, by organization and name."""
    heartbeats = records.filter(starts_with("path", "heartbeats/"))
    names = {claim.agent_name for claim in held if claim.agent_name.isprintable()}
    latest = list(heartbeats.order_by("-updated_at").values_list("pk", flat=True)[:MAX_AGENTS])
    of_holders = list(
        heartbeats.filter(path__in=[f"heartbeats/{name}.json" for name in names]).values_list("pk", flat=True)
    )
    found: dict[tuple[str, str], Agent] = {}
    for record, data in _objects(records.filter(pk__in=latest + of_holders).order_by("-updated_at")):
        try:
            agent = Agent(record, data["agent_id"], _moment(data.get("updated_at")), _moment(data.get("expires_at")))
        except (TypeError, ValueError, OverflowError):
            continue
        found.setdefault((record.organization_id, agent.name), agent)
    return found
