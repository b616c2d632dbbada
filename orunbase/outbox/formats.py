"""The shapes that a delivery's body can have. An app that adds one registers it when it is ready."""

from collections.abc import Callable
from typing import Any, NamedTuple

from orunbase.core import clock
from orunbase.outbox.models import Delivery

JSON = "json"


class Format(NamedTuple):
    label: str
    render: Callable[[Delivery], dict[str, Any]]  # its event comes with its organization and project


def _as_it_is(delivery: Delivery) -> dict[str, Any]:
    event = delivery.event
    return {
        "id": event.event_id,
        "type": event.action,
        "occurred_at": clock.rfc3339(event.created_at),
        "data": event.details,
        "org_id": event.organization_id,
        "project_id": event.project_id,
        "actor": {"type": event.actor_kind, "id": event.actor_id, "name": event.actor_name},
        "subject": event.target,
    }


known = {JSON: Format("JSON, for a program", _as_it_is)}
