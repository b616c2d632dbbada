"""JSON that keeps whatever a client sent."""

import json
from functools import lru_cache
from typing import Any, NoReturn

from orunbase.core.units import KIB

MAX_JSON_DEPTH = 100
# Each takes up to a hundred bytes once parsed, though it may be written in one.
MAX_VALUES = 200_000
WINDOW_BYTES = 128 * KIB
MAX_SAFE_INTEGER = 2**53 - 1  # the largest that every JSON reader keeps exact

_COMPACT = json.JSONEncoder(separators=(",", ":"))


class TooManyValues(ValueError):
    pass


def json_text(value: Any) -> str:
    """Compact ASCII JSON. Unlike orjson, it carries lone surrogates."""
    return _COMPACT.encode(value)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def let_others_run(value: Any) -> Any:
    """An `object_hook`. The parser is in C, and gives other threads Python's lock only when it calls back."""
    return value


@lru_cache
def _decoder(**hooks: Any) -> json.JSONDecoder:
    return json.JSONDecoder(parse_constant=_refuse_constant, object_hook=let_others_run, **hooks)


def _nested_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_JSON_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) in (dict, list)
        ]
        if not level:
            return False
    return True


def count_outside_strings(raw: bytes | memoryview, marks: bytes, *, stop_past: int) -> int:
    """How often JSON text has any of these characters as punctuation. By windows, so other threads get to run."""
    count, in_string, escape = 0, False, b""
    for start in range(0, len(raw), WINDOW_BYTES):
        window = escape + raw[start : start + WINDOW_BYTES]
        if b"\\" in window:
            window = window.replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" * window.endswith(b"\\")
        pieces = window.split(b'"')
        outside = b"".join(pieces[in_string::2])
        count += len(outside) - len(outside.translate(None, marks))
        in_string ^= len(pieces) % 2 == 0
        if count > stop_past:
            break
    return count


def check_values(raw: bytes, most: int) -> None:
    """The names of members count too, as one of these marks stands before each value and each name."""
    if len(raw) > most and count_outside_strings(raw, b"[{,:", stop_past=most) > most:
        raise TooManyValues(f"it holds more than {most:,} values")


def parse_json(raw: bytes | str, *, max_values: int = MAX_VALUES, **hooks: Any) -> Any:
    """Parse JSON, keeping NUL, lone surrogates and big integers. Raises ValueError."""
    check_values(raw.encode(errors="surrogatepass") if isinstance(raw, str) else raw, max_values)
    too_deep = ValueError(f"it is nested deeper than {MAX_JSON_DEPTH} levels")
    text = raw if isinstance(raw, str) else raw.decode("utf-8-sig")
    try:
        value = _decoder(**hooks).decode(text)
    except RecursionError:
        raise too_deep from None
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH and _nested_too_deep(value):
        raise too_deep
    return value
