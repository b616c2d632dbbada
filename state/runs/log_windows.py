"""One attempt's log, a screenful at a time from either end."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Max, Min

from orunbase.core.units import KIB
from state.runs import logs
from state.runs.models import Job

WINDOW_BYTES = 128 * KIB


class Window(NamedTuple):
    text: str
    start: int  # the first chunk in it
    end: int  # the chunk after its last
    has_more: bool  # in the direction of reading


def window(job: Job, attempt: int, position: int, *, backwards: bool, before: int | None = None) -> Window:
    """The chunks just before `position`, or from it on. One that is larger than a window comes whole."""
    chunks = job.chunks.filter(attempt=attempt, **{"seq__lt" if backwards else "seq__gte": position})
    if before is not None:
        chunks = chunks.filter(seq__lt=before)
    nearest = list(chunks.order_by("-seq" if backwards else "seq").values_list("seq", "size")[: logs.BATCH_CHUNKS + 1])
    taken, size = [], 0
    for seq, chunk_size in nearest[: logs.BATCH_CHUNKS]:
        taken.append(seq)
        if (size := size + chunk_size) >= WINDOW_BYTES:
            break
    start, end = (min(taken), max(taken) + 1) if taken else (position, position)
    return Window("".join(logs.read(job, start, end)), start, end, len(taken) < len(nearest))


def whole(job: Job, attempt: int) -> Iterator[str]:
    span = job.chunks.filter(attempt=attempt).aggregate(first=Min("seq", default=0), last=Max("seq", default=-1))
    return logs.read(job, span["first"], span["last"] + 1)
