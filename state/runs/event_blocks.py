"""The full blocks of events that this worker has read lately. Every lane of a run reads its log from the start."""

import threading

from orunbase.core.units import KIB
from state.runs import queries

SIZE = 1000  # events
KEPT = 40
MAX_KEPT_BYTES = 512 * KIB  # of one

_recent: dict[tuple[int, str], bytes] = {}  # the first has gone longest unread
_lock = threading.Lock()


def last_events(run: int, after: int, through: int) -> dict[int, str]:
    """Those of the next full blocks, by number. `after` is where a block ends."""
    return queries.events_numbered(run, range(after + SIZE, through + 1, SIZE)[:KEPT])


def read(run: int, after: int, last_event: str) -> tuple[int, bytes]:
    """Like `queries.events`. An event never changes, but a failover may lose some, and others then take their numbers.

    So a block is known by its last event, which has its number and its time.
    """
    key = (run, last_event)
    with _lock:
        if joined := _recent.pop(key, None):
            _recent[key] = joined
            return SIZE, joined
    count, joined = queries.events(run, after, after + SIZE)
    if count == SIZE and len(joined) <= MAX_KEPT_BYTES:
        with _lock:
            _recent[key] = joined
            if len(_recent) > KEPT:
                del _recent[next(iter(_recent))]
    return count, joined
