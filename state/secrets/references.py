"""The grammar of keys and of secret:// references."""

import re
from typing import NamedTuple

KEY = re.compile(r"[A-Za-z][A-Za-z0-9._-]{0,127}")
OUTPUT_KEY = re.compile(r"[A-Z][A-Z0-9_]{0,127}")

_VALUE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
_REFERENCE = re.compile(
    rf"secret://(?P<path>(?:[^/]+/){{0,4}})(?P<key>{KEY.pattern})(?:@(?P<version>[1-9][0-9]{{0,8}}))?"
)
_NAMED = {"project": "project", "env": "environment", "component": "component"}


class Reference(NamedTuple):
    """A part that was left out is empty."""

    key: str
    version: int | None = None
    workspace: str = ""
    project: str = ""
    environment: str = ""
    component: str = ""


def _parts(segments: list[str]) -> dict[str, str] | None:
    if len(segments) == 3 and not any(":" in segment for segment in segments):
        return dict(zip(("workspace", "project", "environment"), segments, strict=True))
    parts = {"workspace": segments.pop(0)} if segments and ":" not in segments[0] else {}
    for segment in segments:
        name, _, value = segment.partition(":")
        if name not in _NAMED or _NAMED[name] in parts:
            return None
        parts[_NAMED[name]] = value
    return parts


def parse(text: str) -> Reference | None:
    whole = _REFERENCE.fullmatch(text)
    parts = _parts(whole["path"].split("/")[:-1]) if whole else None
    if whole is None or parts is None or not all(map(_VALUE.fullmatch, parts.values())):
        return None
    return Reference(whole["key"], int(whole["version"]) if whole["version"] else None, **parts)
