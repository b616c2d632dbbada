"""Transactions that write many rows. SQLite has one writer, so a heartbeat waits for all that are ahead of it."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from django.db import connection, transaction

from orunbase.core import sql

LOCK = "long-writes"
FEW_ROWS = 1000


@contextmanager
def in_turn() -> Iterator[None]:
    """However many want a turn, a heartbeat waits for one, and the writer is free for half of the time."""
    with sql.exclusive(LOCK):
        with transaction.atomic():
            started = time.monotonic()
            yield
        time.sleep(time.monotonic() - started)


def atomic(rows: int | None = None) -> AbstractContextManager[None]:
    """In turn, unless it is known to write few rows. Inside a transaction, waiting for a turn could deadlock."""
    is_short = rows is not None and rows <= FEW_ROWS
    return transaction.atomic() if sql.POSTGRES or is_short or connection.in_atomic_block else in_turn()
