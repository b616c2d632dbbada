"""The SQL of record reads and writes. Each write is one statement, which decides its own race."""

from typing import NamedTuple

from orunbase.core import clock, contention, sql


class Entry(NamedTuple):
    path: str
    data: str
    version: int
    updated_by: str


_LIVE = "organization_id = %s AND NOT deleted"
_TO_CHANGE = f"{_LIVE} AND path = %s AND version = %s AND {contention.BRIEFLY}"
_INSERT = f"""INSERT INTO records_record (organization_id, path, version, deleted, updated_by, updated_at, size, data)
             SELECT %s, %s, %s, %s, %s, %s, %s, %s WHERE {contention.BRIEFLY}
             ON CONFLICT (organization_id, path) DO UPDATE
             SET deleted = excluded.deleted, updated_by = excluded.updated_by, updated_at = excluded.updated_at,
                 size = excluded.size, data = excluded.data"""


def read(organization_id: str, path: str) -> Entry | None:
    found = sql.row(
        f"SELECT path, data, version, updated_by FROM records_record WHERE {_LIVE} AND path = %s", organization_id, path
    )
    return Entry._make(found) if found else None


def between(organization_id: str, low: str, high: str, *, limit: int, max_size: int) -> list[sql.Row]:
    """Rows like an Entry. One of over `max_size` comes without its data, which bounds a batch's memory."""
    return sql.rows(
        f"""SELECT path, CASE WHEN size <= %s THEN data END, version, updated_by FROM records_record
            WHERE {_LIVE} AND path >= %s AND path < %s ORDER BY path LIMIT %s""",
        *(max_size, organization_id, low, high, limit),
    )


def creating(organization_id: str, path: str, data: str, writer: str) -> sql.Statement:
    """It and the next two find the record's version, or nothing if they lose."""
    return (
        f"{_INSERT}, version = records_record.version + 1 WHERE records_record.deleted RETURNING version",
        (organization_id, path, 1, False, writer, clock.now(), len(data), data),
    )


def updating(organization_id: str, path: str, version: int, data: str, writer: str) -> sql.Statement:
    return (
        f"""UPDATE records_record SET version = version + 1, updated_by = %s, updated_at = %s, size = %s, data = %s
            WHERE {_TO_CHANGE} RETURNING version""",
        (writer, clock.now(), len(data), data, organization_id, path, version),
    )


def deleting(organization_id: str, path: str, version: int, writer: str) -> sql.Statement:
    return (
        f"""UPDATE records_record SET deleted = TRUE, updated_by = %s, updated_at = %s, size = 0, data = ''
            WHERE {_TO_CHANGE} RETURNING version""",
        (writer, clock.now(), organization_id, path, version),
    )


def advance(organization_id: str, entry: Entry, *, deleted: bool) -> bool:
    """Store it unless the path has come as far already. A tombstone comes after the version that it ends."""
    changed = sql.execute(
        f"""{_INSERT}, version = excluded.version
            WHERE (records_record.version, records_record.deleted) < (excluded.version, excluded.deleted)""",
        *(organization_id, entry.path, entry.version, deleted, entry.updated_by, clock.now()),
        *(len(entry.data), entry.data),
    )
    return changed == 1
