"""Keeping each worker on a core of its own.

A worker's threads take turns under one interpreter lock, and handing it from core to core costs a third of a
request. With fewer workers than cores nothing is pinned: other programs would pile onto the same first few.
"""

import os
import socket
from contextlib import suppress

_PINNING = "ORUNBASE_PIN_WORKERS"
_held: list[socket.socket] = []


def usable() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def share_out(workers: int) -> None:
    """Call it before the workers start."""
    os.environ[_PINNING] = "yes" if hasattr(os, "sched_setaffinity") and workers == len(usable()) else ""


def take_one() -> None:
    """Call it before the worker starts its threads. A socket's name is the lock, which a dead worker gives up."""
    if os.environ.get(_PINNING):
        _held.append(socket.socket(socket.AF_UNIX))
        for core in sorted(usable()):
            with suppress(OSError):
                _held[0].bind(f"\0orunbase-{os.getppid()}-core-{core}")
                os.sched_setaffinity(0, {core})
                return
