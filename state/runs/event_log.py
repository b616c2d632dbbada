"""Reading a run's events, and waiting for more."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from orunbase.api.waiting import Watch
from orunbase.core.units import KIB
from state.runs import changes, event_blocks, queries
from state.runs.queries import LogEnd

PIECE_BYTES = 512 * KIB


@dataclass
class Excerpt:
    """Up to a block of events that follow `after`. Waiters that ask for the same one share it."""

    end: LogEnd
    after: int
    count: int = 0
    joined: bytes = b""

    @property
    def through(self) -> int:
        return self.after + self.count

    @property
    def reaches_end(self) -> bool:
        return self.through >= self.end.seq

    @cached_property
    def as_event_stream(self) -> bytes:
        events = enumerate(self.joined.split(queries.EVENT_SEPARATOR) if self.count else (), self.after + 1)
        return b"".join(b"id: %d\ndata: %b\n\n" % event for event in events)


def log_end(project_id: str, run_id: str) -> LogEnd:
    found = queries.log_end(project_id, run_id)
    if found is None:
        raise changes.no_run()
    return found


def read(end: LogEnd, after: int) -> Excerpt:
    """Stops at the end that was read before it, so that the two agree."""
    return next(_excerpts(end, after))


def in_blocks(end: LogEnd, after: int) -> Iterator[list[bytes]]:
    """The JSON of each event from there to the end."""
    excerpts = _excerpts(end, after)
    while after < end.seq:
        excerpt = next(excerpts)
        yield excerpt.joined.split(queries.EVENT_SEPARATOR)
        after = excerpt.through


def _excerpts(end: LogEnd, after: int) -> Iterator[Excerpt]:
    last_events: dict[int, str] = {}
    while True:
        is_long = end.seq - after > event_blocks.SIZE
        through = after - after % event_blocks.SIZE + event_blocks.SIZE if is_long else end.seq
        if through - after == event_blocks.SIZE:
            if through not in last_events:
                last_events = event_blocks.last_events(end.run, after, end.seq)
            excerpt = Excerpt(end, after, *event_blocks.read(end.run, after, last_events.get(through, "")))
        else:
            excerpt = Excerpt(end, after, *(queries.events(end.run, after, through) if after < through else ()))
        if excerpt.through < through:
            raise changes.no_run()  # retention is removing it
        yield excerpt
        after = through


def as_json(excerpt: Excerpt) -> Iterator[bytes]:
    """The reply, from this excerpt on to its end. Each piece costs a trip to a thread, so it has several blocks."""
    parts, rest = [b'{"events":[', excerpt.joined], _excerpts(excerpt.end, excerpt.through)
    while not excerpt.reaches_end:
        if sum(map(len, parts)) > PIECE_BYTES:
            yield b"".join(parts)
            parts = []
        parts += [b",", (excerpt := next(rest)).joined]
    is_open = b"false" if excerpt.end.finished_at else b"true"
    yield b"".join([*parts, b'],"head":{"seq":%d},"next":%d,"open":%b}' % (excerpt.end.seq, excerpt.through, is_open)])


def watch(project_id: str, run_id: str, excerpt: Excerpt) -> Watch:
    return Watch(changes.events_topic(excerpt.end.run), _survey, (project_id, run_id), excerpt.through)


def _survey(run: tuple[str, str], positions: Collection[int]) -> dict[int, Excerpt | None]:
    end = queries.log_end(*run)
    if end is None:
        return dict.fromkeys(positions)
    return {after: read(end, after) for after in positions if after < end.seq}
