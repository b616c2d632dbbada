"""Query parameters that narrow a report: a text, a time, a project and an environment."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

from orunbase.accounts import projects
from orunbase.accounts.access import Access
from orunbase.accounts.models import Environment, Project
from orunbase.api.shapes import Shape
from orunbase.core import errors
from orunbase.core.text import UNSTORABLE

Query = Mapping[str, Any]

MAX_LENGTH = 1024
# For the `query` of a route's description. The CLI sends the short names, and the hosted SDK the long ones.
PROJECT: dict[str, Shape] = {"project": str, "projectId": str}
SCOPE: dict[str, Shape] = {**PROJECT, "environment": str, "environmentId": str}


class Scope(NamedTuple):
    project: Project | None
    environment: str  # a slug, or empty for all


def text(query: Query, name: str) -> str:
    """Empty if it is not given."""
    value: str = (query.get(name) or "").strip()
    if len(value) > MAX_LENGTH or UNSTORABLE.search(value):
        raise errors.invalid(name, f"Must be at most {MAX_LENGTH:,} characters of text, with no NUL.")
    return value


def moment(query: Query, name: str, time_of_day: time = time.min) -> datetime | None:
    """In UTC unless it has an offset. A bare date gets `time_of_day`."""
    if not (typed := text(query, name).upper()):
        return None
    if "T" in typed:
        typed = typed.replace(" ", "+")  # an offset's + that was not encoded
    try:
        is_date = len(typed) <= len("2026-06-20")
        found = datetime.combine(date.fromisoformat(typed), time_of_day) if is_date else datetime.fromisoformat(typed)
        return found.replace(tzinfo=found.tzinfo or UTC, microsecond=found.microsecond // 1000 * 1000).astimezone(UTC)
    except (ValueError, OverflowError):
        raise errors.invalid(name, "Must be a date or a time, such as 2026-06-20 or 2026-06-20T12:00:00Z.") from None


def project(access: Access, query: Query) -> Project | None:
    """One that is out of the caller's reach reads as one that does not exist."""
    for name in PROJECT:
        if reference := text(query, name):
            if found := access.projects().filter(projects.named(reference)).first():
                return found
            raise errors.invalid(name, "There is no such project in this workspace, or it is out of your reach.")
    return None


def scope(access: Access, query: Query) -> Scope:
    """An environment's id names its project too. A slug alone stands for that environment of every project."""
    chosen, reference = project(access, query), text(query, "environment") or text(query, "environmentId")
    among = Environment.objects.filter(project__in=[chosen] if chosen else access.projects())
    if reference and (environment := among.filter(id=reference).select_related("project").first()):
        return Scope(environment.project, environment.slug)
    return Scope(chosen, reference.lower())
