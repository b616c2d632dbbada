"""PostgreSQL with prepared statements for plain SQL, and a free check for dropped connections."""

import select
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from django.db.backends.postgresql import base, schema


class SchemaEditor(schema.DatabaseSchemaEditor):
    def _create_like_index_sql(self, model: Any, field: Any) -> None:
        """Prefixes are matched as ranges, so a second index for LIKE would only slow writes."""


class DatabaseWrapper(base.DatabaseWrapper):
    SchemaEditorClass = SchemaEditor

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        """Keep every other process, on any node, out of the named section."""
        key = zlib.crc32(f"orunbase:{name}".encode())
        with self.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [key])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [key])

    def plain_cursor(self) -> Any:
        """A cursor that binds on the server, so that its statements are parsed and planned once."""
        self.ensure_connection()
        with self.wrap_database_errors:
            return self._prepare_cursor(psycopg.Cursor(self.connection))  # type: ignore[attr-defined]

    def close_if_dropped(self) -> None:
        """An idle connection has nothing to read unless the server has hung up on it."""
        if self.connection is None:
            return
        if not self.connection.closed:
            probe = select.poll()
            probe.register(self.connection.fileno(), select.POLLIN)
            if not probe.poll(0):
                return
        self.close()
