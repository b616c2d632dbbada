"""SQLite with a fair queue of writers.

SQLite's busy handler sleeps and retries, which starves some writers for a second or more. So every
transaction first takes a thread lock and then an flock, and the kernel hands those on at once.
"""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base

from orunbase.core.backends.plain import Outcome, PlainStatements, Statement
from orunbase.core.keyfiles import create_private, make_private_folder, open_private

# Plain SQL then takes and gives aware times, as it does on PostgreSQL, in the ORM's own format.
sqlite3.register_adapter(datetime, lambda moment: str(moment.astimezone(UTC).replace(tzinfo=None)))
sqlite3.register_converter("datetime", lambda stored: datetime.fromisoformat(stored.decode()).replace(tzinfo=UTC))


class WriterQueue:
    def __init__(self, path: str) -> None:
        self._threads = threading.Lock()
        self._file = open_private(Path(path))

    def enter(self) -> None:
        self._threads.acquire()
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX)
        except BaseException:
            self._threads.release()
            raise

    def leave(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_UN)
        self._threads.release()


@cache
def _writer_queue(database: str) -> WriterQueue:
    return WriterQueue(f"{database}-writer")


@lru_cache(256)
def _with_question_marks(statement: str, count: int) -> str:
    return statement % (("?",) * count)


@contextmanager
def _locked(path: str) -> Iterator[None]:
    with open(open_private(Path(path)), "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


class DatabaseWrapper(PlainStatements, base.DatabaseWrapper):
    _held: WriterQueue | None = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        path = Path(conn_params["database"])
        make_private_folder(path.parent)
        # Switching a new file to WAL fails at once, with no busy wait, if two processes try together.
        with _locked(f"{path}-open"):
            if not path.exists():
                os.close(create_private(path))
            connection: sqlite3.Connection = super().get_new_connection(conn_params)
            connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute(f"PRAGMA journal_size_limit={64 * 2**20}")
        return connection

    @contextmanager
    def exclusive(self, name: str, *, may_idle: bool) -> Iterator[None]:
        """Keep every other process out of the named section."""
        self.ensure_connection()
        with _locked(f"{self.settings_dict['NAME']}-{name}"):
            yield

    def send(self, statements: Sequence[Statement]) -> list[Outcome]:
        outcomes = []
        for text, params in statements:
            cursor = self.connection.execute(_with_question_marks(text, len(params)), params)
            outcomes.append((cursor.fetchall(), cursor.rowcount))
        return outcomes

    def allow_long_work(self) -> None:
        """Nothing here has a time limit."""

    def takes_writes(self) -> bool:
        with self.cursor() as cursor:
            cursor.execute("PRAGMA schema_version")
        return os.access(self.settings_dict["NAME"], os.W_OK)

    def close_if_dropped(self) -> None:
        """A file does not hang up."""

    def _start_transaction_under_autocommit(self) -> None:
        queue = _writer_queue(self.settings_dict["NAME"])
        queue.enter()
        self._held = queue
        try:
            self.run_plain([("BEGIN IMMEDIATE", ())])
        except BaseException:
            self._leave_queue()
            raise

    def _leave_queue(self) -> None:
        held, self._held = self._held, None
        if held:
            held.leave()

    def _commit(self) -> None:
        # After a failed commit Django rolls back, and that frees the queue.
        super()._commit()
        self._leave_queue()

    def _rollback(self) -> None:
        try:
            super()._rollback()
        finally:
            self._leave_queue()

    def _close(self) -> None:
        try:
            super()._close()
        finally:
            self._leave_queue()
