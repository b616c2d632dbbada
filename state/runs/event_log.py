"""Reading a run's events, and waiting for more."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from orunbase.core.waiting import Watch
from state.runs import changes, queries
from state.runs.queries import Head

BATCH = 1000


@dataclass
class Excerpt:
    """Up to BATCH events that follow `after`. Waiters that ask for the same one share it."""

    head: Head
    after: int
    count: int = 0
    joined: bytes = b""

    @property
    def through(self) -> int:
        return self.after + self.count

    @property
    def reaches_head(self) -> bool:
        return self.through >= self.head.seq

    @cached_property
    def as_event_stream(self) -> bytes:
        events = enumerate(self.joined.split(queries.EVENT_SEPARATOR) if self.count else (), self.after + 1)
        return b"".join(b"id: %d\ndata: %b\n\n" % event for event in events)


def head(project_id: str, run_id: str) -> Head:
    found = queries.head(project_id, run_id)
    if found is None:
        raise changes.no_run()
    return found


def read(head: Head, after: int) -> Excerpt:
    """Stops at the head that was read before it, so that the two agree."""
    through = min(head.seq, after + BATCH)
    excerpt = Excerpt(head, after, *(queries.events(head.run, after, through) if after < through else ()))
    if excerpt.through < through:
        raise changes.no_run()  # retention is removing it
    return excerpt


def as_json(excerpt: Excerpt) -> Iterator[bytes]:
    """The reply, from this excerpt on to its head."""
    yield b'{"events":['
    yield excerpt.joined
    while not excerpt.reaches_head:
        excerpt = read(excerpt.head, excerpt.through)
        yield b"," + excerpt.joined
    is_open = b"false" if excerpt.head.finished_at else b"true"
    yield b'],"head":{"seq":%d},"next":%d,"open":%b}' % (excerpt.head.seq, excerpt.through, is_open)


def watch(project_id: str, run_id: str, excerpt: Excerpt) -> Watch:
    return Watch(changes.events_topic(excerpt.head.run), _survey, (project_id, run_id), excerpt.through)


def _survey(run: tuple[str, str], positions: Collection[int]) -> dict[int, Excerpt | None]:
    head = queries.head(*run)
    if head is None:
        return dict.fromkeys(positions)
    return {after: read(head, after) for after in positions if after < head.seq}
