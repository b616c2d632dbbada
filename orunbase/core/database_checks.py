"""What Orunbase needs of a database, asked before a command uses it, so that a refusal can name its cure."""

import secrets
import sqlite3
from contextlib import closing
from typing import Any

import psycopg
from django.db import connection

from orunbase.core import errors, sql
from orunbase.core.backends.postgresql.link import Link

OLDEST_SQLITE = (3, 35)  # for RETURNING


def require_suitable() -> None:
    if sql.POSTGRES:
        _require_own_sessions()
        _require_utf8()
    elif sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise errors.conflict(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Orunbase needs {'.'.join(map(str, OLDEST_SQLITE))} "
            "or later. Use a Python with a later one, or PostgreSQL: see ORUNBASE_DATABASE_URL."
        )


def _require_utf8() -> None:
    connection.ensure_connection()
    if (encoding := connection.connection.info.parameter_status("server_encoding")) != "UTF8":
        raise errors.conflict(
            f"The database {connection.settings_dict['NAME']} is in {encoding}, which cannot hold all text. "
            "Make one with `createdb --encoding=UTF8 --locale=C --template=template0 --owner=USER NAME`, and name it "
            "in ORUNBASE_DATABASE_URL. If this one has data, move it with `orunbase backup` and `orunbase restore`."
        )


def _require_own_sessions() -> None:
    with connection.wrap_database_errors:
        if _shares_sessions():
            raise errors.conflict(
                "ORUNBASE_DATABASE_URL leads to a pooler in transaction mode, but Orunbase needs sessions of its own, "
                "for its locks, time limits, prepared statements and LISTEN. Connect directly, or give this "
                "database `pool_mode=session` in PgBouncer."
            )


def _shares_sessions() -> bool:
    """On connections of its own, as the usual ones would leave their settings in others' sessions."""
    options: dict[str, Any] = connection.get_connection_params() | {"autocommit": True}
    mark, read = secrets.token_hex(8), "SELECT current_setting('orunbase.mark', true)"
    with closing(Link.connect(**options)) as first:
        if first.execute("SELECT pg_backend_pid()").fetchone() == (first.info.backend_pid,):
            return False  # a pooler makes up its own process id
        first.execute(f"SET orunbase.mark = '{mark}'")
        with closing(Link.connect(**options)) as second, second.transaction():
            return second.execute(read).fetchone() == (mark,) or first.execute(read).fetchone() != (mark,)


def lacking_privilege(failure: BaseException) -> str | None:
    """The cure, if the role's rights are why this failed."""
    cause: BaseException | None = failure
    while not isinstance(cause, psycopg.errors.InsufficientPrivilege | psycopg.errors.InvalidSchemaName):
        if cause is None:
            return None
        cause = cause.__context__
    role, database = map(connection.ops.quote_name, (connection.connection.info.user, connection.settings_dict["NAME"]))
    return (
        f"The role {role} must own the database and its tables ({cause.diag.message_primary}). As a superuser, run "
        f"`ALTER DATABASE {database} OWNER TO {role}`, and `ALTER TABLE … OWNER TO {role}` for any that exist."
    )
