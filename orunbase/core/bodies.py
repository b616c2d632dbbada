"""Request bodies, within their route's limit."""

import json
from typing import Any, NoReturn

from django.http import HttpRequest

from orunbase.core import errors

KIB = 2**10
MIB = 2**20
MAX_JSON_DEPTH = 100

# The ASGI handler sets this key of request.META to the size past which it stopped reading.
CUT_AT = "orunbase.body_cut_at"


def length(request: HttpRequest) -> int:
    """The body's true size. The ASGI handler supplies it for chunked bodies too."""
    return int(request.META.get("CONTENT_LENGTH") or 0)


def check_size(request: HttpRequest, max_bytes: int, **details: Any) -> None:
    """Refuse an oversized body. After this, `request.read()` gives all of it."""
    max_bytes = min(max_bytes, request.META.get(CUT_AT, max_bytes))
    if length(request) > max_bytes:
        raise errors.too_large("The request body", max_bytes, **details)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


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


def parse_json(raw: bytes | str, **hooks: Any) -> Any:
    """Parse JSON, keeping NUL, lone surrogates and big integers. Raises ValueError."""
    too_deep = ValueError(f"it is nested deeper than {MAX_JSON_DEPTH} levels")
    text = raw if isinstance(raw, str) else raw.decode("utf-8-sig")
    try:
        value = json.loads(text, parse_constant=_refuse_constant, **hooks)
    except RecursionError:
        raise too_deep from None
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH and _nested_too_deep(value):
        raise too_deep
    return value
