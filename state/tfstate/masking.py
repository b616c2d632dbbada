"""Finding a sensitive value where a state repeats it unmarked, as a provider's computed attributes often do."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

# A shorter value would be found in nearly everything.
MIN_LENGTH = 4

_SECRET_NAME = re.compile("passw|passphrase|secret|token|credential|(private|access|api).?key|connection.?str", re.I)
_ABOUT_A_SECRET = re.compile(r"[._](arn|name|type|endpoint|version|length)s?(\[[0-9]+\])?$")
_SAYS_NOTHING = {"null", '""', "[]", "{}", "true", "false"}


def looks_secret(name: str, text: str) -> bool:
    """By its name, as providers and authors leave many unmarked. `text` is JSON."""
    return text not in _SAYS_NOTHING and bool(_SECRET_NAME.search(name)) and not _ABOUT_A_SECRET.search(name)


def _unwrapped(value: Any) -> Any:
    """An attribute of no fixed type is stored beside its type."""
    return value["value"] if isinstance(value, dict) and value.keys() == {"value", "type"} else value


def marked_part(value: Any, steps: list[dict[str, Any]]) -> Any:
    """What a path in `sensitive_attributes` leads to, or as far as it can be followed."""
    for step in steps:
        try:
            value = _unwrapped(value)[_unwrapped(step.get("value"))]
        except (LookupError, TypeError):
            break
    return value


def _scalars(value: Any) -> Iterator[str]:
    value = _unwrapped(value)
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _scalars(inner)
    elif value is not None and not isinstance(value, bool):
        yield str(value).strip()


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _spellings(secret: str) -> set[str]:
    """In JSON, and in a string of JSON inside that. Terraform also escapes HTML's signs."""
    once = _escaped(secret)
    encoded = once.translate({ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"})
    return {secret, once, encoded, _escaped(once), _escaped(encoded), _escaped(json.dumps(secret)[1:-1])}


def spellings_of(values: Iterable[Any]) -> Iterator[str]:
    for secret in {scalar for value in values for scalar in _scalars(value) if len(scalar) >= MIN_LENGTH}:
        yield from _spellings(secret)


class Secrets:
    def __init__(self, spellings: Iterable[str]) -> None:
        # By their first characters, so that a search takes no longer for there being thousands.
        by_start = defaultdict(set)
        for spelling in spellings:
            by_start[spelling[:MIN_LENGTH]].add(spelling)
        self._by_start = {start: tuple(spellings) for start, spellings in by_start.items()}

    def found_in(self, text: str) -> bool:
        """`text` is JSON with no needless escapes."""
        return bool(self._by_start) and any(
            text.startswith(self._by_start.get(text[at : at + MIN_LENGTH], ()), at) for at in range(len(text))
        )
