"""Hints, from any process to every waiting one, that a topic has changed.

A hint may be lost or come for nothing: the database is the truth, and waiters also poll it slowly.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from orunbase.core import after_commit, sql
from orunbase.core.wakeups import pipes, postgres

MAX_PARTS = 50

_transport = postgres if sql.POSTGRES else pipes
_gathered: ContextVar[set[str] | None] = ContextVar("gathered", default=None)


def announce(*hints: str) -> None:
    """Send hints once the transaction has committed."""
    after_commit.run(_send, hints)


def _send(hints: Collection[str]) -> None:
    if (gathered := _gathered.get()) is None:
        _transport.send(list(hints))
    else:
        gathered.update(hints)


@contextmanager
def together() -> Iterator[None]:
    """What is announced and committed inside goes out at the end, each hint once."""
    gathered: set[str] = set()
    previous = _gathered.set(gathered)
    try:
        yield
    finally:
        _gathered.reset(previous)
    if gathered:
        announce(*gathered)


def hint(topic: str, parts: Collection[object] = ()) -> str:
    """A hint for some parts of a topic, or with none or too many, for all of it."""
    return ",".join([topic, *map(str, parts)]) if len(parts) <= MAX_PARTS else topic


def listener(
    on_change: Callable[[str, list[str]], None], on_gap: Callable[[], None]
) -> "pipes.Listener | postgres.Listener":
    """Hear hints on the running event loop. `on_gap` is called when some may have been missed."""

    def on_hints(text: str) -> None:
        for line in text.split():
            topic, *parts = line.split(",")
            on_change(topic, parts)

    return postgres.Listener(on_hints, on_gap) if sql.POSTGRES else pipes.Listener(on_hints)
