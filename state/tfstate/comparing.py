"""Which resources and outputs differ between two states.

Values stay unparsed slices of the two documents until they are found to differ.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import msgspec
from msgspec import Raw

from state.tfstate import structure
from state.tfstate.masking import Secrets, spellings_of
from state.tfstate.structure import MAX_OPENED_BYTES, OUTPUT, canonical

MAX_CHANGES = 500
MAX_DIFFERENCES = 50
MAX_VALUE_BYTES = 500
CONTEXT_BYTES = 100
MAX_DEPTH = 12
SENSITIVE = "(sensitive)"

_Leaf = tuple[str, bytes | None, bytes | None]  # a path, and its whole value on each side


@dataclass(frozen=True, slots=True)
class Difference:
    """A side is None where it lacks the attribute, or where values are withheld."""

    path: str
    before: str | None = None
    after: str | None = None


@dataclass(frozen=True, slots=True)
class Change:
    address: str
    kind: str  # added, changed or removed
    differences: list[Difference]
    has_more: bool


@dataclass(frozen=True, slots=True)
class Part:
    """Which MAX_CHANGES to list: the resources after the first `skip`, or else the attributes of one `resource`."""

    skip: int = 0
    resource: str = ""


FIRST_PART = Part()


@dataclass(frozen=True, slots=True)
class Comparison:
    changes: list[Change]
    counts: Counter[str]

    @property
    def left_out(self) -> int:
        return self.counts.total() - self.counts["unchanged"] - len(self.changes)


def _by_address(document: bytes | None) -> dict[str, Raw]:
    if document is None:
        return {}
    state = structure.parse(document)
    found = {each.address: each.raw for each in structure.instances(state)}
    return found | {f"{OUTPUT}{name}": output for name, output in (state.outputs or {}).items()}


def _children(raw: Raw | None) -> dict[str, Raw] | None:
    """None for a value that is compared whole."""
    if raw is None:
        return {}
    opening = bytes(memoryview(raw)[:1]) if len(raw) <= MAX_OPENED_BYTES else b""
    if opening == b"{":
        return {f".{key}": child for key, child in msgspec.json.decode(raw, type=dict[str, Raw]).items()} or None
    if opening == b"[":
        return {f"[{index}]": child for index, child in enumerate(msgspec.json.decode(raw, type=list[Raw]))} or None
    return None


def _shared_start(first: bytes, second: bytes) -> int:
    return bisect_left(range(min(len(first), len(second))), True, key=lambda at: first[: at + 1] != second[: at + 1])


def _shortened(text: bytes | None, other: bytes | None) -> str | None:
    """A long value is cut down to where it differs from the other side."""
    if text is None:
        return None
    if len(text) <= MAX_VALUE_BYTES or other is None:
        return text[:MAX_VALUE_BYTES].decode(errors="ignore") + "…" * (len(text) > MAX_VALUE_BYTES)
    same = _shared_start(text, other)
    start = max(same - CONTEXT_BYTES, 0)
    end = len(text) - _shared_start(text[same:][::-1], other[same:][::-1]) + CONTEXT_BYTES
    half, differing = MAX_VALUE_BYTES // 2, text[start:end]
    pieces = [differing] if len(differing) <= MAX_VALUE_BYTES else [differing[:half], differing[-half:]]
    return "…" * (start > 0) + "…".join(piece.decode(errors="ignore") for piece in pieces) + "…" * (end < len(text))


def _leaves(path: str, before: Raw | None, after: Raw | None, depth: int = 0) -> Iterator[_Leaf]:
    if before == after:
        return
    old, new = _children(before), _children(after)
    if old is not None and new is not None and depth < MAX_DEPTH:
        for step in old | new:
            yield from _leaves(path + step, old.get(step), new.get(step), depth + 1)
    elif (first := canonical(before)) != (second := canonical(after)):
        yield path, first, second


def _shown(name: str, leaf: _Leaf, secrets: Secrets) -> Difference:
    path, before, after = leaf
    if secrets.found_in(path[len(name) :]):
        path = name
    elif not any(secrets.found_in(side.decode()) for side in (before, after) if side):
        return Difference(path, _shortened(before, after), _shortened(after, before))
    return Difference(path, *(None if side is None else SENSITIVE for side in (before, after)))


def _differences(address: str, before: Raw | None, after: Raw | None, secrets: Secrets | None) -> Iterator[Difference]:
    """With no `secrets` to mask, all values are withheld."""
    (old, old_marked), (new, new_marked) = (structure.attributes(address, side) for side in (before, after))
    for name in old | new:
        leaves = _leaves(name, old.get(name), new.get(name))
        if secrets and name not in old_marked | new_marked:
            yield from (_shown(name, leaf, secrets) for leaf in leaves)
        elif any(leaves):
            # Only the top-level name, as a map's keys are content too.
            yield Difference(name, *(SENSITIVE if secrets and name in side else None for side in (old, new)))


def _compare(old: dict[str, Raw], new: dict[str, Raw], with_values: bool, part: Part) -> Comparison:
    comparison, marked = Comparison([], Counter()), structure.sensitive_values(chain(old.items(), new.items()))
    secrets = Secrets(spellings_of(marked)) if with_values else None
    skipped_changes, skipped, most = (0, part.skip, MAX_CHANGES) if part.resource else (part.skip, 0, MAX_DIFFERENCES)
    for address in (address for address in new | old if part.resource in ("", address)):
        before, after = old.get(address), new.get(address)
        kind = "added" if before is None else "removed" if after is None else "changed"
        if kind == "changed" and (before == after or not any(_differences(address, before, after, None))):
            kind = "unchanged"
        elif comparison.left_out >= skipped_changes and len(comparison.changes) < MAX_CHANGES:
            found = list(islice(_differences(address, before, after, secrets), skipped, skipped + most + 1))
            comparison.changes.append(Change(address, kind, found[:most], len(found) > most))
        comparison.counts[kind] += 1
    return comparison


def compare(before: bytes | None, after: bytes, *, with_values: bool, part: Part = FIRST_PART) -> Comparison:
    """With no `before`, everything in `after` counts as added. Raises Unreadable or TooManyValues."""
    with structure.reading():
        return _compare(_by_address(before), _by_address(after), with_values, part)


def attributes_of(instance: bytes, secrets: Secrets) -> Iterator[Difference]:
    """Each value of one instance, as `after`, masked as in a comparison."""
    return _differences("", None, Raw(instance), secrets)
