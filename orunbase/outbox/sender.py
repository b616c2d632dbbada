"""One worker's part in delivering: it takes what is due, starts the requests, and notes how they ended.

Each endpoint has a window of requests that may be under way. It widens with each success, and is narrow again after a
failure. So a quick receiver gets many at once, and one that hangs holds a few sockets and delays no other.
"""

import logging
import random
from collections import Counter
from concurrent.futures import Future
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.db.models import F, prefetch_related_objects

from orunbase.core import clock, metrics, sql
from orunbase.core.errors import ApiError
from orunbase.core.jsontext import json_text
from orunbase.outbox import credentials, endpoints, event_types, fan_out, formats, tries
from orunbase.outbox.credentials import Credentials
from orunbase.outbox.models import Delivery, Endpoint, Status
from orunbase.outbox.outcomes import DISABLED, INTERNAL_ERROR, Outcome

if TYPE_CHECKING:
    from orunbase.outbox.posting import Poster

logger = logging.getLogger(__name__)

NARROWEST, WIDEST = 2, 32
# Past this many in all, only an endpoint with no request under way gets one.
CROWDED = 256
ENDPOINTS_PER_BATCH = 25
DROPPED_PER_BATCH = 500

_NEWS = f"SELECT EXISTS (SELECT 1 FROM accounts_auditentry WHERE unsent), {sql.NOW}"
# Steps through the index from one endpoint to the next, so it reads neither a long backlog nor the idle endpoints.
_ENDPOINTS_WITH_WORK = """
    WITH RECURSIVE waiting(id) AS (
        SELECT MIN(endpoint_id) FROM outbox_delivery WHERE due_at IS NOT NULL
        UNION ALL
        SELECT (SELECT MIN(endpoint_id) FROM outbox_delivery WHERE due_at IS NOT NULL AND endpoint_id > waiting.id)
        FROM waiting WHERE waiting.id IS NOT NULL)
    SELECT id FROM waiting
    WHERE (SELECT 1 FROM outbox_delivery
           WHERE endpoint_id = waiting.id AND status IN ('pending', 'retrying') AND due_at <= %s LIMIT 1) = 1"""


class Sender:
    def __init__(self) -> None:
        self._under_way: dict[Future[Outcome], Delivery] = {}
        self._windows: dict[str, int] = {}

    @cached_property
    def poster(self) -> "Poster":
        from orunbase.outbox.posting import Poster  # aiohttp takes memory, which a server with no webhook is spared

        return Poster()

    @property
    def is_idle(self) -> bool:
        return not self._under_way

    def work(self) -> bool:
        """The duty. It never waits for a receiver, and writes only when something has happened."""
        has_ended = self._note_endings()
        [(has_new_events, now)] = sql.rows(_NEWS)
        has_more_events = False
        if has_new_events:
            has_more_events, now = fan_out.some(), sql.now()
        return self._start_some(now) or has_ended or has_more_events

    def _note_endings(self) -> bool:
        ended = {future: delivery for future, delivery in self._under_way.items() if future.done()}
        if not ended:
            return False
        outcomes = [(delivery, _outcome_of(future, delivery)) for future, delivery in ended.items()]
        _store(outcomes)
        for future in ended:
            del self._under_way[future]
        for delivery, outcome in outcomes:
            wider = min(self._windows.get(delivery.endpoint_id, NARROWEST) + 1, WIDEST)
            self._windows[delivery.endpoint_id] = NARROWEST if outcome.failure else wider
        return True

    def _start_some(self, now: datetime) -> bool:
        busy = Counter(delivery.endpoint_id for delivery in self._under_way.values())
        waiting = {endpoint_id for (endpoint_id,) in sql.rows(_ENDPOINTS_WITH_WORK, now)}
        self._windows = {key: window for key, window in self._windows.items() if key in waiting or key in busy}
        room, spare = {}, CROWDED - len(self._under_way)
        for key in sorted(waiting, key=lambda key: (busy[key], random.random())):
            if (count := min(self._windows.get(key, NARROWEST) - busy[key], max(spare, not busy[key]))) > 0:
                room[key], spare = count, spare - count
        if not room:
            return False
        chosen = list(room)[:ENDPOINTS_PER_BATCH]
        with transaction.atomic():
            targets = Endpoint.objects.filter(pk__in=chosen).select_related("organization")
            taken = {endpoint: _take(endpoint, room[endpoint.id], now) for endpoint in targets}
            prefetch_related_objects(list(chain(*taken.values())), "event__organization", "event__project")
        for endpoint, deliveries in taken.items():
            self._start(endpoint, deliveries)
        return True

    def _start(self, endpoint: Endpoint, deliveries: list[Delivery]) -> None:
        opened = None
        for delivery in deliveries:
            try:
                opened = opened or credentials.of(endpoint)
                future = self._post(delivery, opened)
            except sql.OUTAGES:
                raise
            except Exception as failure:  # it must not stop the others
                future = Future()
                future.set_exception(failure)
            self._under_way[future] = delivery

    def _post(self, delivery: Delivery, opened: Credentials) -> "Future[Outcome]":
        body = body_of(delivery)
        headers = credentials.signature_headers(delivery.endpoint, opened, body, clock.now())
        return self.poster.post(opened.url, body, {"X-Webhook-ID": delivery.id, **headers})


def body_of(delivery: Delivery) -> bytes:
    return json_text(formats.known[delivery.endpoint.format].render(delivery)).encode()


def _take(endpoint: Endpoint, count: int, now: datetime) -> list[Delivery]:
    if not (endpoint.disabled_at or endpoint.organization.deleted_at):
        return tries.take(endpoint.deliveries.all(), count, now)
    dropped = tries.take(endpoint.deliveries.all(), DROPPED_PER_BATCH, now)
    Delivery.objects.filter(pk__in=[each.pk for each in dropped]).update(
        status=Status.FAILED, failure=DISABLED, http_status=None, tries=F("tries") - 1, due_at=None, updated_at=now
    )
    return []


def _outcome_of(future: "Future[Outcome]", delivery: Delivery) -> Outcome:
    if failure := future.exception():
        # Not its text, which may hold the URL. Only our own refusals are known not to.
        cause = failure.message if isinstance(failure, ApiError) else type(failure).__name__
        logger.error("The delivery %s could not be sent: %s", delivery.id, cause)
        return Outcome(INTERNAL_ERROR)
    return future.result()


def _store(outcomes: list[tuple[Delivery, Outcome]]) -> None:
    with transaction.atomic():
        now = sql.now()
        results: list[tuple[Delivery, dict[str, Any]]] = []
        for delivery, outcome in outcomes:
            columns = tries.result(delivery, outcome.failure, now, is_last=delivery.event_type == event_types.TESTED)
            results.append((delivery, columns | {"http_status": outcome.http_status}))
        # The endpoints' rows first, as everywhere.
        endpoints.count_endings([(each, columns["status"]) for each, columns in results])
        tries.note(results)
    for delivery, columns in results:
        metrics.deliveries.labels(columns["status"]).inc()
        if columns["status"] == Status.SUCCESS:
            metrics.delivery_time.observe(max(0, (now - delivery.created_at).total_seconds()))
