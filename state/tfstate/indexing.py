"""Bringing a state's inventory up to its current version, in the background, so that a write pays nothing for it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet

from orunbase.core import clock, sql
from orunbase.core.errors import ApiError
from orunbase.core.units import KIB
from state.objects import long_writes
from state.tfstate import contents, inventories, surveying
from state.tfstate.models import UNINDEXED, Resource, State, Version
from state.tfstate.states import Address
from state.tfstate.surveying import Row

ROWS_PER_BATCH = 1000
# Also how long a state that could not be read waits for its next try, while the others go ahead.
TURN = timedelta(minutes=5)
# An apply writes every 20 seconds, and only its last version is worth the work.
APPLY_HAS_PAUSED = timedelta(minutes=1)
MAX_CAUGHT_UP_BYTES = 256 * KIB


class _TurnLost(Exception):
    """This worker stood still for so long that another took over."""


def _due() -> QuerySet[State]:
    return State.objects.filter(UNINDEXED, Q(indexing_until=None) | Q(indexing_until__lt=clock.now()))


def index_next() -> bool:
    """The duty. It does one state, and says whether there was one."""
    at_rest = Q(locked_at=None) | Q(changed_at__lt=clock.now() - APPLY_HAS_PAUSED)
    due = _due().filter(at_rest).select_related("project__organization").defer("lock_json")
    if (state := due.order_by("changed_at").first()) is None:
        return False
    _index(state)
    return True


def catch_up(state: State, current: Version) -> None:
    """Before a page, for a small state. Its page must open even if it is damaged, so that it can be restored."""
    if current.number > state.indexed_number and current.size <= MAX_CAUGHT_UP_BYTES:
        with suppress(ApiError, OSError):
            _index(state)


def _index(state: State) -> None:
    state.indexing_until = clock.now() + TURN
    with transaction.atomic():
        unchanged = _due().filter(pk=state.pk, current_number=state.current_number)
        if not unchanged.update(indexing_until=state.indexing_until):
            return
    if state.project.organization.deleted_at:
        return
    version = state.versions.get(number=state.current_number or 0)
    survey = surveying.of(contents.load(Address.of(state), version))
    inventory = inventories.sealed(state, version.number, survey)
    with suppress(_TurnLost):
        _replace_rows(state, survey.rows)
        with _in_my_turn(state):
            inventory.save()
            State.objects.filter(pk=state.pk).update(indexed_number=version.number, indexing_until=None)


@contextmanager
def _in_my_turn(state: State, rows: int = 1) -> Iterator[None]:
    with long_writes.atomic(rows):
        until = clock.now() + TURN
        if not State.objects.filter(pk=state.pk, indexing_until=state.indexing_until).update(indexing_until=until):
            raise _TurnLost
        yield
    state.indexing_until = until


def _replace_rows(state: State, rows: list[Row]) -> None:
    """Only the rows that differ are written, and most versions change no address."""
    missing, gone = set(rows), []
    for key, *cells in state.addresses.values_list("pk", *Row._fields).iterator(ROWS_PER_BATCH):
        if (stored := Row(*cells)) in missing:
            missing.remove(stored)
        else:
            gone.append(key)
    new, table = [row for row in rows if row in missing], Resource._meta.db_table
    for first in range(0, len(gone), ROWS_PER_BATCH):
        among, keys = sql.among(gone[first : first + ROWS_PER_BATCH])
        with _in_my_turn(state, len(gone)):
            sql.execute(f"DELETE FROM {table} WHERE id {among}", keys)
    for first in range(0, len(new), ROWS_PER_BATCH):
        batch = [(state.pk, *row) for row in new[first : first + ROWS_PER_BATCH]]
        with _in_my_turn(state, len(new)):
            sql.insert_many(table, ("state_id", *Row._fields), batch)
