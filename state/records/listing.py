"""Listing the records below a prefix, as far as a token's scopes reach."""

from collections.abc import Iterator
from typing import NamedTuple

import orjson

from orunbase.accounts import record_scopes
from orunbase.core.units import KIB
from state.records import queries

MAX_LIMIT = 1000
BATCH = MAX_LIMIT + 1
MAX_BATCHED_SIZE = 4 * KIB
# Small, as each client that reads nothing costs a piece or two of work and memory.
PIECE_SIZE = 128 * KIB

# Sorts below every character of a path, so `path + _NEXT` is the least text after `path`.
_NEXT = "!"


class Span(NamedTuple):
    """The paths from `low` up to, but not including, `high`."""

    low: str
    high: str


class Reach(NamedTuple):
    spans: list[Span]
    filtered: bool


def _span(scope: str) -> Span:
    return Span(f"{scope}/", f"{scope}0") if record_scopes.is_prefix(scope) else Span(scope, scope + _NEXT)


def reach(read_scopes: list[str], prefix: str) -> Reach:
    """The parts of a prefix that may be read, in order and not overlapping. There may be none."""
    if any(record_scopes.covers(scope, prefix) for scope in read_scopes):
        return Reach([_span(prefix)], filtered=False)
    spans: list[Span] = []
    for span in sorted(_span(scope) for scope in read_scopes if scope.startswith(f"{prefix}/")):
        if not spans or span.low >= spans[-1].high:
            spans.append(span)
    return Reach(spans, filtered=True)


def entry_json(path: str, data: str, version: int, updated_by: str) -> str:
    return f'{{"path":"{path}","data":{data},"version":{version},"updated_by":{orjson.dumps(updated_by).decode()}}}'


def _entries(organization_id: str, spans: list[Span], after: str, batch: int) -> Iterator[tuple[str, str]]:
    """Each path and its JSON. Batches go by key, so a record that does not change is met exactly once."""
    for low, high in spans:
        while (low := max(low, after + _NEXT)) < high:
            rows = queries.between(organization_id, low, high, limit=batch, max_size=MAX_BATCHED_SIZE)
            for row in rows:
                after = row[0]
                if whole := queries.read(organization_id, after) if row[1] is None else row:
                    yield after, entry_json(*whole)
            if len(rows) < batch:
                break


def _emptied(piece: list[str]) -> str:
    """So that nothing is kept here while a slow client reads."""
    text = "".join(piece)
    piece.clear()
    return text


def as_json(organization_id: str, within: Reach, *, after: str, limit: int | None) -> Iterator[str]:
    """The reply, in pieces. Only the last is shorter than PIECE_SIZE."""
    piece, size, last = ['{"entries":['], 0, ""
    ending = '],"filtered":true' if within.filtered else "]"
    for count, (path, text) in enumerate(_entries(organization_id, within.spans, after, limit + 1 if limit else BATCH)):
        if count == limit:
            ending += f',"next_cursor":"{last}"'
            break
        piece.append(f",{text}" if count else text)
        size, last = size + len(text), path
        if size >= PIECE_SIZE:
            yield _emptied(piece)
            size = 0
    yield f"{''.join(piece)}{ending}}}"
