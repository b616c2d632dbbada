"""Times are UTC and whole milliseconds, so that a stored one survives the wire."""

from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from typing import overload

# A stored time this far past the latest that it could be was written before the clock stepped back.
TOO_FAR_AHEAD = timedelta(minutes=1)

# Only the demo and tests set it, to make a history by the ordinary rules. It stands in for the database's clock too.
pretended: ContextVar[datetime | None] = ContextVar("pretended", default=None)


def now() -> datetime:
    moment = pretended.get() or datetime.now(UTC)
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


@overload
def rfc3339(moment: datetime) -> str: ...
@overload
def rfc3339(moment: datetime | None) -> str | None: ...
def rfc3339(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None
