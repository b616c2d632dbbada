"""Sending a row at least once, from any node.

A worker takes it by putting off the time when it is due, tries it outside any transaction, and then notes the result.
If the worker dies meanwhile, the row falls due again. Call these in a transaction.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db.models import F, QuerySet

from orunbase.outbox.models import Outgoing, Status

Row = TypeVar("Row", bound=Outgoing)

PAUSES = [timedelta(seconds=seconds) for seconds in (30, 120, 480, 1920)]  # after each try but the last
LEASE = timedelta(seconds=20)


def take(rows: QuerySet[Row], count: int, now: datetime, lease: timedelta = LEASE) -> list[Row]:
    """Some of those that are due. Retries go first, or a growing backlog would keep them from ever ending."""
    due = rows.filter(due_at__isnull=False, due_at__lte=now).order_by("due_at")
    due = due.select_for_update(no_key=True, skip_locked=True, of=["self"])
    taken = list(due.filter(status=Status.RETRYING)[:count])
    taken += due.filter(status=Status.PENDING)[: count - len(taken)]
    rows.model._base_manager.filter(pk__in=[row.pk for row in taken]).update(tries=F("tries") + 1, due_at=now + lease)
    for row in taken:
        row.tries += 1
    return taken


def result(row: Outgoing, failure: str, now: datetime, *, is_last: bool = False) -> dict[str, Any]:
    """The row's columns after the try that it was taken for. An empty `failure` is a success."""
    if failure and not is_last and row.tries <= len(PAUSES):
        status, due_at = Status.RETRYING, now + PAUSES[row.tries - 1]
    else:
        status, due_at = Status.FAILED if failure else Status.SUCCESS, None
    return {"status": status, "due_at": due_at, "failure": failure, "updated_at": now}


def note(results: Iterable[tuple[Outgoing, dict[str, Any]]]) -> None:
    """Store them, in one statement for those that are alike. A row that another worker has taken since is left."""
    alike = defaultdict(list)
    for row, columns in results:
        alike[type(row), row.tries, tuple(columns.items())].append(row.pk)
    for (model, tries, values), keys in alike.items():
        model._base_manager.filter(pk__in=keys, tries=tries).update(**dict(values))
