"""Reads through one attempt's log, a few MiB to a request, to outline it or to search it.

The browser asks again from each scan's `end`, and adds up the lines. A line is what a line feed ends.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from orunbase.core.units import MIB
from state.runs import log_windows, logs
from state.runs.models import Job

OUTLINE_BYTES = 8 * MIB
SEARCH_BYTES = 2 * MIB
SCAN_CHUNKS = 5000
MAX_HITS = 10_000
LONGEST_QUERY = 200
# How much of a line a search carries from one block into the next: a query, with colours between its letters.
CARRIED_LETTERS = 20 * LONGEST_QUERY

# The CLI opens an append with this. The same words further on are a step's own output.
_HEADING = re.compile(rb"=== (.{1,1000}) ===\n")


@dataclass
class Block:
    """Neighbouring chunks of one step, about a window's worth."""

    start: int
    end: int
    step: str | None  # the one that begins here
    content: bytearray


class Scan(NamedTuple):
    blocks: list[Block]
    end: int
    has_more: bool


def outline(job: Job, attempt: int, after: int) -> dict[str, Any]:
    scan = _scan(job, attempt, after, OUTLINE_BYTES)
    blocks = [
        {
            "start": block.start,
            "end": block.end,
            "step": block.step,
            "size": len(block.content),
            "lines": block.content.count(b"\n"),
            "ends_a_line": block.content.endswith(b"\n"),
        }
        for block in scan.blocks
    ]
    return {"blocks": blocks, "end": scan.end, "has_more": scan.has_more}


def search(job: Job, attempt: int, after: int, query: str) -> dict[str, Any]:
    """A hit is the number of lines before it in this scan, and the chunk that its block starts with."""
    scan, wanted = _scan(job, attempt, after, SEARCH_BYTES), query.casefold()
    earlier = log_windows.window(job, attempt, after, backwards=True).text if scan.blocks else ""
    hits: list[tuple[int, int]] = []
    lines = 0
    for block in scan.blocks:
        carried = earlier[-CARRIED_LETTERS:].rpartition("\n")[2]
        earlier = carried + logs.decode(bytes(block.content))
        was_found = wanted in _searchable(carried)
        found = (line for line in _lines_with(wanted, _searchable(earlier)) if line or not was_found)
        hits += [(lines + line, block.start) for line in islice(found, MAX_HITS - len(hits))]
        lines += block.content.count(b"\n")
    return {"hits": hits, "lines": lines, "end": scan.end, "has_more": scan.has_more}


def _searchable(text: str) -> str:
    return logs.printed(text).replace("\r", "").casefold()


def _lines_with(wanted: str, text: str) -> Iterator[int]:
    line = counted = 0
    found = text.find(wanted)
    while found >= 0:
        line += text.count("\n", counted, found)
        yield line
        counted = text.find("\n", found)
        found = text.find(wanted, counted + 1) if counted >= 0 else -1


def _scan(job: Job, attempt: int, after: int, max_bytes: int) -> Scan:
    # By number and not by attempt, so that passing over another attempt's chunks is bounded too.
    end = max(after, min(after + SCAN_CHUNKS, job.log_chunks))
    ahead = job.chunks.filter(seq__gte=after).order_by("seq")
    size = 0
    for seq, its_attempt, its_size in ahead.filter(seq__lt=end).values_list("seq", "attempt", "size"):
        if its_attempt > attempt or size >= max_bytes:
            end, has_more = seq, its_attempt == attempt
            break
        size += its_size if its_attempt == attempt else 0
    else:
        has_more = end < job.log_chunks
    chunks = ahead.filter(seq__lt=end, attempt=attempt, size__gt=0).values_list("seq", "content")
    return Scan(_blocks(chunks if size else []), end, has_more)


def _blocks(chunks: Iterable[tuple[int, bytes | memoryview]]) -> list[Block]:
    blocks: list[Block] = []
    for seq, content in chunks:
        heading = _HEADING.match(content)
        if heading or not blocks or len(blocks[-1].content) >= log_windows.WINDOW_BYTES:
            blocks.append(Block(seq, seq, logs.decode(heading[1]) if heading else None, bytearray()))
        blocks[-1].content += content
        blocks[-1].end = seq + 1
    return blocks
