"""Many events of one kind make one message.

The first waits a moment for others to join it. After it, that person or chat has a rest from the kind, and all that
comes meanwhile leaves as one message at the rest's end.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Model
from django.urls import reverse

from orunbase.accounts.models import AuditEntry
from orunbase.core import sql
from orunbase.notifications import events, wording
from orunbase.notifications.message import Message
from orunbase.notifications.models import Storm
from orunbase.outbox import formats
from orunbase.outbox.models import Delivery
from orunbase.ui import cells
from state.runs.models import Run

WAIT, REST = timedelta(seconds=20), timedelta(minutes=5)
# Nothing joins this late, as the message could be made before the joining commits.
CLOSING = timedelta(seconds=5)
LISTED, REMEMBERED_CAUSES = 9, 200
_LOCK = 0x73746F726D  # "storm"


class Kind(NamedTuple):
    noun: str
    button: str
    list_of: type[Model] | None = None  # with none, Home shows them
    query: Mapping[str, str] = {}


_FAILURE = Kind("failure", "See the failed runs", Run, {"status": "failed"})
_KINDS = {
    **dict.fromkeys((events.RUN_FAILED, events.JOB_FAILED, events.NOT_DEPLOYED), _FAILURE),
    **dict.fromkeys(events.REMINDERS, Kind("reminder", "See all that needs renewing")),
    events.BYPASSED: Kind("bypassed change", "See the audit trail", AuditEntry, {"q": events.BYPASSED}),
    events.DEAD_LOCK: Kind("dead lock", "See the held locks"),
}


def _key(event: AuditEntry, recipient_id: str) -> str:
    return f"{event.organization_id} {recipient_id} {_KINDS[event.action].noun}"


def _causes(event: AuditEntry) -> list[str]:
    """The last is its own. A job's failure also fails its run and its deployments, and that is no further news."""
    if _KINDS[event.action] is not _FAILURE:
        return [event.event_id]
    run = f"{event.project_id} {event.details.get('run') or event.target}"
    return [run, f"{run} {event.details.get('jobId')}"] if event.action == events.JOB_FAILED else [run]


def _join(storm: Storm, event: AuditEntry) -> None:
    if (causes := _causes(event))[-1] not in storm.causes:
        storm.more, storm.listed = storm.more + 1, [*storm.listed, event.pk][:LISTED]
        storm.causes = [*storm.causes, *causes][-REMEMBERED_CAUSES:]


def gather(told: Sequence[tuple[AuditEntry, str]], now: datetime) -> list[datetime | None]:
    """For each event and its recipient's id: when its message is due, or None if it has joined another's."""
    keys = [_key(event, recipient) if event.action in _KINDS else "" for event, recipient in told]
    if not any(keys):
        return [now] * len(told)
    if sql.POSTGRES:  # or two workers would each begin the same storm. SQLite has only one writer
        sql.rows("SELECT pg_advisory_xact_lock(%s)", _LOCK)
    # One that leaves later than any could was begun before the clock stepped back.
    recent = Storm.objects.filter(key__in=set(keys), leaves_at__range=(now - REST, now + 2 * REST))
    latest = {storm.key: storm for storm in recent.order_by("leaves_at")}
    changed: dict[str, Storm] = {}
    times: list[datetime | None] = []
    for (event, _), key in zip(told, keys, strict=True):
        storm = latest.get(key)
        if not key:
            times.append(now)
        elif storm and now < storm.leaves_at - CLOSING:
            _join(storm, event)
            changed[key] = storm
            times.append(None)
        else:
            times.append(leaves_at := max(now + WAIT, storm.leaves_at + REST if storm else now))
            latest[key] = changed[key] = Storm(event=event, key=key, leaves_at=leaves_at, causes=_causes(event))
    for storm in changed.values():
        storm.save()
    return times


def _is_for_chat(delivery: Delivery) -> bool:
    return delivery.endpoint.format != formats.JSON


def gather_posts(_: list[AuditEntry], deliveries: list[Delivery], now: datetime) -> None:
    """A program gets every event at once. A chat is spared."""
    deliveries[:] = [each for each in deliveries if not (_is_for_chat(each) and events.is_an_echo(each.event))]
    posts = list(filter(_is_for_chat, deliveries))
    for each, due_at in zip(posts, gather([(each.event, each.endpoint_id) for each in posts], now), strict=True):
        each.due_at = due_at
    deliveries[:] = [each for each in deliveries if each.due_at]


def message(event: AuditEntry, recipient_id: str) -> Message:
    """The event's, with those that have joined it for this recipient."""
    first, kind = wording.of(event), _KINDS.get(event.action)
    storm = kind and event.storms.filter(key=_key(event, recipient_id), more__gt=0).first()
    if not (kind and storm):
        return first
    listed = AuditEntry.objects.filter(pk__in=storm.listed).select_related("organization", "project__organization")
    others = [wording.of(each) for each in listed.order_by("pk")]
    unlisted = storm.more - len(others)
    where = {"organization": event.organization_id, **kind.query}
    return replace(
        first,
        ending=f", with {cells.counted(storm.more, f'more {kind.noun}')}",
        others=[first, *others],
        facts={},
        advice=f"And {unlisted:,} more." if unlisted else "",
        button=kind.button,
        path=cells.url_of(kind.list_of, **where) if kind.list_of else reverse("admin:index"),
    )


def post(delivery: Delivery) -> Message:
    return message(delivery.event, delivery.endpoint_id)
