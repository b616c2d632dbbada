"""An event's type is its audit entry's action. A subscription names a type, PREFIX.* or *."""

import re

from orunbase.core import errors

TESTED, DISABLED = "webhook.tested", "webhook.disabled"
# No subscription gets these. A test goes to its own endpoint alone.
NEVER_MATCHED = (TESTED, DISABLED)

_PATTERN = re.compile(r"\*|[a-z0-9_]+(\.[a-z0-9_]+)*\.(\*|[a-z0-9_]+)")
_MAX_LENGTH = 64


def checked(typed: str, field: str = "eventType") -> str:
    pattern = typed.strip().lower()
    if pattern.startswith(("run.", "job.")):  # `orun mcp` suggests run.completed
        pattern = f"state.{pattern}"
    if len(pattern) > _MAX_LENGTH or not _PATTERN.fullmatch(pattern):
        raise errors.invalid(field, "Must be a type such as state.run.failed, a prefix such as deployment.*, or *.")
    return pattern


def matches(pattern: str, event_type: str) -> bool:
    is_named = event_type.startswith(pattern[:-1]) if pattern.endswith("*") else event_type == pattern
    return is_named and event_type not in NEVER_MATCHED
