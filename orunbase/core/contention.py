"""Waiting for a row that a stalled transaction has locked, without filling a worker's threads.

A node that goes silent keeps its locks for a few seconds. So on PostgreSQL a worker waits for a much-used row only
briefly. Then its request gives the thread back and starts again, and one request at a time tries the stuck rows.
"""

import random
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

from django.db import OperationalError

from orunbase.core import errors, sql

T = TypeVar("T")

RETRY_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 1

# A condition for the statement that takes the lock. It shortens every later wait in the transaction too.
BRIEFLY = (
    "set_config('lock_timeout', current_setting('orunbase.brief_wait'), true) IS NOT NULL" if sql.POSTGRES else "TRUE"
)

_stuck_since: dict[Hashable, float] = {}
_trying = threading.Lock()


def locking(row: Hashable, run: Callable[..., T], *args: Any) -> T:
    """Run a statement that has BRIEFLY in it. Raises NotYet, so the request must be safe to start again."""
    if (since := _stuck_since.get(row)) is None:
        return _attempt(row, run, *args)
    if not _trying.acquire(blocking=False):
        raise _not_yet(min(RETRY_SECONDS + time.monotonic() - since, LONGEST_PAUSE_SECONDS))
    try:
        result = _attempt(row, run, *args)
        _stuck_since.pop(row, None)
        return result
    finally:
        _trying.release()


def is_stuck(row: Hashable) -> bool:
    return row in _stuck_since


def _attempt(row: Hashable, run: Callable[..., T], *args: Any) -> T:
    try:
        return run(*args)
    except OperationalError as failure:
        if not as_not_yet(failure):
            raise
        _stuck_since.setdefault(row, time.monotonic())
        raise _not_yet(RETRY_SECONDS) from None


def as_not_yet(failure: Exception) -> errors.NotYet | None:
    """Also for a wait that ran out later in a transaction that began BRIEFLY."""
    if getattr(failure.__cause__, "sqlstate", None) == "55P03":  # lock_not_available
        return _not_yet(LONGEST_PAUSE_SECONDS)
    return failure if isinstance(failure, errors.NotYet) else None


def _not_yet(seconds: float) -> errors.NotYet:
    """Nothing wakes it early: all that had waited would then come at once, and other calls would queue behind them."""
    message = "Another transaction has locked what this needs. Try again shortly."
    return errors.NotYet(message, Future(), seconds * random.uniform(0.5, 1.5))
