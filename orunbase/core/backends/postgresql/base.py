"""PostgreSQL with prepared statements for plain SQL, and limits on how long either end waits for the other."""

import math
import select
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from django.db import Error
from django.db.backends.postgresql import base, schema

from orunbase.core.backends.plain import Outcome, PlainStatements, Statement
from orunbase.core.backends.postgresql import link
from orunbase.core.backends.postgresql.link import Link
from orunbase.core.backends.postgresql.pipeline import Pipeline

POOLED_SECONDS = 1
BRIEF_WAIT = "100ms"
# How long a transaction may wait for its client, and so how long a silent one keeps its locks.
WORKER_IDLE_SECONDS = 5
EXCLUSIVE_IDLE_SECONDS = 30
LONG_WORK_IDLE_SECONDS = 120
LONG_WORK_ANSWER_SECONDS = 900
# How long packets may be lost. A command's load may also fill a busy server's buffers for a while.
WORKER_LOSS_SECONDS = 10
COMMAND_LOSS_SECONDS = 60
CHECK_SECONDS = 3
UNREACHABLE_SECONDS = 1


class SchemaEditor(schema.DatabaseSchemaEditor):
    def _create_like_index_sql(self, model: Any, field: Any) -> None:
        """Prefixes are matched as ranges, so a second index for LIKE would only slow writes."""


class DatabaseWrapper(PlainStatements, base.DatabaseWrapper):
    SchemaEditorClass = SchemaEditor
    _keep_until = math.inf
    # Of the whole process. A command may take its time, while a worker must never be what others wait for.
    is_worker = False
    _unreachable_until = 0.0

    def get_connection_params(self) -> dict[str, Any]:
        seconds = WORKER_LOSS_SECONDS if self.is_worker else COMMAND_LOSS_SECONDS
        # Once psycopg has prepared a statement, each rollback of its own drops all of them, the Pipeline's too.
        return link.keepalives(seconds) | super().get_connection_params() | {"prepare_threshold": None}

    def get_new_connection(self, conn_params: dict[str, Any]) -> Link:
        # Or each of the requests that have queued meanwhile would wait for a timeout of its own.
        if time.monotonic() < DatabaseWrapper._unreachable_until:
            raise psycopg.OperationalError("The last attempt to connect timed out.")
        try:
            connection: Link = super().get_new_connection(conn_params)
        except psycopg.errors.ConnectionTimeout:
            DatabaseWrapper._unreachable_until = time.monotonic() + UNREACHABLE_SECONDS
            raise
        connection.__class__ = Link  # Django offers no hook for the class
        self._usual_deadline(connection)
        return connection

    def _usual_deadline(self, connection: Link) -> None:
        connection.answer_seconds = link.ANSWER_SECONDS if self.is_worker else None

    def init_connection_state(self) -> None:
        super().init_connection_state()
        session = {
            # A prepared statement keeps its first plan. On a small table that is a scan, however the table grows.
            "enable_seqscan": "off",
            "jit": "off",
            "idle_in_transaction_session_timeout": f"{WORKER_IDLE_SECONDS}s" if self.is_worker else 0,
            # A request whose wait runs out is started again, so only one that is safe to may have a limit.
            "lock_timeout": 0,
            "orunbase.brief_wait": BRIEF_WAIT if self.is_worker else 0,
        }
        statements = "".join(f"SET {name} = '{value}'; " for name, value in session.items())
        self.connection.execute(statements + link.server_keepalives(self.get_connection_params()))
        # A pooler makes up its own process id. Once it is full, clients wait until another leaves, so they take turns.
        (process,) = self.connection.execute("SELECT pg_backend_pid()").fetchone()
        is_pooled = process != self.connection.info.backend_pid
        self._keep_until = time.monotonic() + POOLED_SECONDS if is_pooled else math.inf
        self._pipeline = Pipeline(self.connection)

    def send(self, statements: Sequence[Statement]) -> list[Outcome]:
        return self._pipeline.send(statements)

    def _commit(self) -> None:
        if self._deferred:
            self.run_plain([("COMMIT", ())])
        else:
            super()._commit()

    @contextmanager
    def exclusive(self, name: str, *, may_idle: bool) -> Iterator[None]:
        """Keep every other process, on any node, out of the named section. A silent holder loses its connection."""
        key = zlib.crc32(f"orunbase:{name}".encode())
        limits = ("idle_session_timeout", "idle_in_transaction_session_timeout")
        seconds = 0 if may_idle else EXCLUSIVE_IDLE_SECONDS
        with self.cursor() as cursor:
            cursor.execute("SELECT current_setting(%s), current_setting(%s)", limits)
            before = cursor.fetchone() or ()
            setting = "; ".join(f"SET {limit} = %s" for limit in limits)
            cursor.execute(f"{setting}; SELECT pg_advisory_lock(%s)", [f"{seconds}s", f"{seconds}s", key])
            try:
                yield
            finally:
                # A lost connection has freed the lock, and its own error says more.
                with suppress(Error):
                    cursor.execute(f"{setting}; SELECT pg_advisory_unlock(%s)", [*before, key])

    def allow_long_work(self) -> None:
        if self.is_worker and self.connection is not None:
            self.connection.answer_seconds = LONG_WORK_ANSWER_SECONDS
            if self.in_atomic_block:
                with self.cursor() as cursor:
                    cursor.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{LONG_WORK_IDLE_SECONDS}s'")

    def takes_writes(self) -> bool:
        self.ensure_connection()
        connection = self.connection
        connection.answer_seconds = CHECK_SECONDS
        try:
            with self.cursor() as cursor:
                cursor.execute("SHOW transaction_read_only")
                return bool(cursor.fetchone() == ("off",))
        finally:
            self._usual_deadline(connection)

    def close_if_dropped(self) -> None:
        """An idle connection has nothing to read unless it has been lost. A new one finds the server that writes."""
        if self.connection is None:
            return
        if not (self.connection.closed or self.connection.is_read_only) and time.monotonic() < self._keep_until:
            self._usual_deadline(self.connection)
            probe = select.poll()
            probe.register(self.connection.fileno(), select.POLLIN)
            if not probe.poll(0):
                return
        self.close()
