"""Compare-and-swap writes of one record."""

from orunbase.accounts.record_scopes import ARCHIVE
from orunbase.core import errors, sql
from orunbase.core.errors import ApiError
from orunbase.core.group_commit import Write
from orunbase.core.units import KIB, MIB
from state.records import queries, verbatim

MAX_ACTIVE_BYTES = 256 * KIB
MAX_ARCHIVE_BYTES = MIB
ENVELOPE_BYTES = 4096

_EXISTS = ("already_exists", "The record exists.")
_STALE = ("version_conflict", "The record is not at that version.")


def is_archived(path: str) -> bool:
    return path.startswith(f"{ARCHIVE}/")


def max_bytes(path: str) -> int:
    return MAX_ARCHIVE_BYTES if is_archived(path) else MAX_ACTIVE_BYTES


def checked_data(path: str, text: str) -> str:
    data = verbatim.compact(text)
    if len(data.encode()) > max_bytes(path) and verbatim.size(data) > max_bytes(path):
        raise errors.too_large("The data", max_bytes(path))
    return data


class Swap(Write[int]):
    """Its one statement decides it. The result is the record's version."""

    def __init__(self, organization_id: str, path: str, statement: sql.Statement, if_lost: tuple[str, str]) -> None:
        self.row, self.first, self._if_lost = (organization_id, path), statement, if_lost

    def apply(self, held: None, found: list[sql.Row]) -> int:
        if not found:
            raise ApiError(409, *self._if_lost)
        return int(found[0][0])


def creating(organization_id: str, path: str, data: str, *, writer: str) -> Swap:
    return Swap(organization_id, path, queries.creating(organization_id, path, data, writer), _EXISTS)


def updating(organization_id: str, path: str, data: str, *, version: int, writer: str) -> Swap:
    return Swap(organization_id, path, queries.updating(organization_id, path, version, data, writer), _STALE)


def deleting(organization_id: str, path: str, *, version: int, writer: str) -> Swap:
    return Swap(organization_id, path, queries.deleting(organization_id, path, version, writer), _STALE)
