"""Committing many requests' writes in one transaction, each with the outcome that it would have had alone.

The transaction opens with every write's lock and first statement, in one round trip and in the order of the rows, so
two groups never wait for each other. Then each write is applied in turn, and what they defer goes with the commit.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, Generic, TypeVar

from django.db import transaction

from orunbase.core import contention, errors, sql, wakeups

T = TypeVar("T")

_row = attrgetter("row")
# The rows of a group that waited too long for one of them. Until each has been tried apart, no group takes it.
_suspects: set[tuple[str, str]] = set()


class SetAside(Exception):
    """The write may be slow, so it is to be tried again with only those of its own row. Raise it before writing."""


class Write(ABC, Generic[T]):
    row: tuple[str, str]  # names what it locks
    lock: sql.Statement | None = None  # sent once for all the writes on the row
    first: sql.Statement  # sent with it, before any write is applied
    is_apart = False
    outcome: T | Exception

    def hold(self, locked: list[sql.Row]) -> Any:
        """What the writes on this row share, made from what `lock` found."""

    @abstractmethod
    def apply(self, held: Any, found: list[sql.Row]) -> T:
        """`found` is from `first`. If another write fails, this is rolled back and called again."""

    def result(self) -> T:
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome


def commit(writes: Sequence[Write[Any]]) -> None:
    """Give each its outcome. Either all are apart, and then on one row, or none is."""
    ready = []
    for write in sorted(writes, key=_row):
        if not write.is_apart and (write.row in _suspects or contention.is_stuck(write.row)):
            write.outcome = SetAside()
        else:
            ready.append(write)
    if ready:
        with wakeups.together():  # out here, so that no failure after a commit can lead to a second one
            _commit(ready)
        if ready[0].is_apart:
            _suspects.discard(ready[0].row)


def _commit(writes: list[Write[Any]]) -> None:
    session, has_opened = None, False
    try:
        with transaction.atomic():
            session = sql.session()
            found, has_opened = _open(writes), True
            _apply_all(writes, found)
    except Exception as failure:
        is_a_wait = contention.as_not_yet(failure) is not None
        # With the connection goes the knowledge of whether the commit took place.
        is_everyones = session is None or session is not sql.session() or (is_a_wait and not has_opened)
        for write in writes:
            if is_a_wait and not write.is_apart:
                _suspects.add(write.row)
                write.outcome = SetAside()
            elif is_everyones or len(writes) == 1:
                write.outcome = failure
            else:
                _commit([write])


def _open(writes: list[Write[Any]]) -> Iterator[list[sql.Row]]:
    statements = []
    for _, same_row in groupby(writes, _row):
        for position, write in enumerate(same_row):
            statements += [write.lock, write.first] if write.lock and not position else [write.first]
    if writes[0].is_apart:
        return iter(contention.locking(writes[0].row, sql.rows_of_each, statements))
    return iter(sql.rows_of_each(statements))


def _apply_all(writes: list[Write[Any]], found: Iterator[list[sql.Row]]) -> None:
    for _, same_row in groupby(writes, _row):
        for position, write in enumerate(same_row):
            if write.lock and not position:
                held = write.hold(next(found))
            before = sql.possible_writes()
            try:
                write.outcome = write.apply(held if write.lock else None, next(found))
            except (errors.ApiError, SetAside) as refusal:
                if len(writes) == 1 or isinstance(refusal, errors.NotYet) or sql.possible_writes() != before:
                    raise
                write.outcome = refusal
