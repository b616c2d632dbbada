"""The SQL that walks and touches objects, which job verbs run too."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from orunbase.core import clock, sql

_STORED = "FROM objects_storedobject o WHERE o.project_id = %s AND o.digest = reached.digest"
# Subqueries, and on PostgreSQL one that it cannot flatten, so that each step follows the indexes
# even when a fresh push has left the planner's statistics far behind.
_NAMED = f"r.source_id = (SELECT o.id {_STORED})"
_CHILDREN = (
    f"LATERAL (SELECT target FROM objects_reference r WHERE {_NAMED} OFFSET 0) r ON TRUE"
    if sql.POSTGRES
    else f"objects_reference r ON {_NAMED}"
)


def closure(project_id: str, root: str) -> list[sql.Row]:
    """Rows of digest, whether it must be stored, and whether it is, for all that the root reaches."""
    return sql.rows(
        f"""WITH RECURSIVE reached (digest, hard) AS (
                SELECT CAST(%s AS text) {'COLLATE "C"' if sql.POSTGRES else ""}, TRUE
                UNION
                SELECT CAST(r.target AS text), reached.hard AND (SELECT o.is_tree {_STORED})
                FROM reached JOIN {_CHILDREN}
            ) SELECT digest, hard, (SELECT o.id {_STORED}) IS NOT NULL FROM reached""",
        *(root, project_id, project_id, project_id),
    )


def reachable(project_id: str, roots: Collection[str]) -> set[str]:
    """The stored roots, and every digest that they lead to."""
    among, values = sql.among(roots)
    reached = sql.rows(
        f"""WITH RECURSIVE reached (digest) AS (
                SELECT CAST(digest AS text) FROM objects_storedobject WHERE project_id = %s AND digest {among}
                UNION
                SELECT CAST(r.target AS text) FROM reached JOIN {_CHILDREN}
            ) SELECT digest FROM reached""",
        *(project_id, values, project_id),
    )
    return {digest for (digest,) in reached}


def touch(project_id: str, digests: Collection[str]) -> set[str]:
    """Mark these as wanted, and return those that are stored. Rows lock in digest order, so nothing deadlocks."""
    among, values = sql.among(digests)
    locked = f"""SELECT id FROM objects_storedobject WHERE project_id = %s AND digest {among}
                 ORDER BY digest {sql.FOR_UPDATE}"""
    touched = sql.rows(
        f"""UPDATE objects_storedobject SET touched_at = %s, touches = touches + 1
            WHERE id {sql.among_few(locked)} RETURNING digest""",
        *(clock.now(), project_id, values),
    )
    return {digest for (digest,) in touched}


def insert_references(source: int, targets: Sequence[str]) -> None:
    """In one statement, as SQLite's one writer must win Python's lock back after each."""
    if targets:
        each, values = sql.table_of(targets, "text")
        sql.execute(f"INSERT INTO objects_reference (source_id, target) SELECT %s, value FROM {each}", source, values)


def sizes(project_id: str, digests: Collection[str]) -> list[sql.Row]:
    among, values = sql.among(digests)
    return sql.rows(
        f"SELECT digest, size FROM objects_storedobject WHERE project_id = %s AND digest {among}", project_id, values
    )


class Body(NamedTuple):
    kind: str
    size: int
    blob: str
    content: bytes


def body(project_id: str, digest: str) -> Body | None:
    """A waiting lane reads its plan at each poll."""
    place = "objects_storedobject WHERE project_id = %s AND digest = %s"
    found = sql.row(f"SELECT kind, size, blob, content FROM {place}", project_id, digest)
    return Body._make(found) if found else None


def contents(project_id: str, digests: Collection[str]) -> list[sql.Row]:
    """Rows of digest, blob key and inline content."""
    among, values = sql.among(digests)
    return sql.rows(
        f"SELECT digest, blob, content FROM objects_storedobject WHERE project_id = %s AND digest {among}",
        *(project_id, values),
    )
