"""Writing a large run in short transactions, as SQLite has one writer and every heartbeat waits for it.

Until it is whole the run is a draft. That is hidden as a retired run is, and once abandoned it is removed like one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from orunbase.core import clock, errors, sql
from state.objects import long_writes
from state.runs.models import Run
from state.runs.plans import PlannedJob

WRITING, ABANDONED = "draft", "abandoned"  # in place of a status
STEP = 10_000  # edges in one transaction
EDGES_FOR_A_JOB = 5  # what a job's row costs
LONGEST = timedelta(hours=1)

Insert = Callable[[Iterable[Any]], None]
Cost = Callable[[Any], int]  # of a row, in edges
Write = Callable[[Insert, Iterable[Any], Cost], None]


class Overtaken(Exception):
    """Another lane has created the run meanwhile."""


def is_needed(jobs: Sequence[PlannedJob]) -> bool:
    return not sql.POSTGRES and sum(EDGES_FOR_A_JOB + len(job.deps) for job in jobs) > 2 * STEP


def hide(run: Run) -> None:
    """In the transaction that added it. `run` itself keeps what `reveal` puts back."""
    Run.objects.filter(pk=run.pk).update(retired=True, ulid=str(run.pk), status=WRITING)


def reveal(run: Run) -> None:
    _checked(run).update(retired=False, ulid=run.ulid, status=run.status)


def abandon(run: Run) -> None:
    """It does nothing to one that was revealed."""
    with transaction.atomic():
        _being_written().filter(pk=run.pk).update(status=ABANDONED)


def abandon_stale() -> None:
    """Those whose worker died."""
    # Given the age as a condition, SQLite would walk every older run.
    ages = _being_written().values_list("pk", "created_at")
    if stale := [pk for pk, created_at in ages if created_at < clock.now() - LONGEST]:
        with transaction.atomic():
            _being_written().filter(pk__in=stale).update(status=ABANDONED)


def at_once(insert: Insert, rows: Iterable[Any], cost: Cost) -> None:
    insert(rows)


def in_steps(run: Run, insert: Insert, rows: Iterable[Any], cost: Cost) -> None:
    batch, total = [], 0
    for row in rows:
        batch.append(row)
        if (total := total + cost(row)) >= STEP:
            with _step(run):
                insert(batch)
            batch, total = [], 0
    with _step(run):
        insert(batch)


@contextmanager
def _step(run: Run) -> Iterator[None]:
    with long_writes.in_turn():
        _checked(run)
        yield


def _being_written() -> QuerySet[Run]:
    return Run.with_retired.filter(retired=True, status=WRITING)


def _checked(run: Run) -> QuerySet[Run]:
    if Run.objects.filter(project=run.project_id, ulid=run.ulid).exists():
        raise Overtaken
    if not (draft := _being_written().filter(pk=run.pk)).exists():
        raise errors.unavailable("Creating the run took too long. Try again.")
    return draft
