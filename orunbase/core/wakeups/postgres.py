"""Wake-ups across nodes, by LISTEN and NOTIFY.

NOTIFY takes a global lock until its transaction commits, so inside a job verb's it would serialise
every commit. One thread per process sends them afterwards, in batches.
"""

import asyncio
import logging
import queue
import re
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import psycopg
from django.db import connection

from orunbase.core import sql
from orunbase.core.backends.postgresql.link import Link, server_keepalives

logger = logging.getLogger(__name__)

CHANNEL = "orunbase"
BATCH_SECONDS = 0.01
RECONNECT_SECONDS = 1
CHECK_SECONDS = 3

_PAYLOAD = re.compile(r"(\S.{0,7900})(?: |$)")  # whole hints, within NOTIFY's limit


def _connection_options() -> dict[str, Any]:
    options = {**connection.get_connection_params(), "autocommit": True}
    del options["cursor_factory"]
    return options


def _keepalives() -> str:
    return server_keepalives(_connection_options())


def send(hints: Sequence[str]) -> None:
    _outbox().put(hints)


@cache
def _outbox() -> "queue.SimpleQueue[Sequence[str]]":
    outbox: queue.SimpleQueue[Sequence[str]] = queue.SimpleQueue()
    threading.Thread(target=_keep_sending, args=[outbox], name="notify", daemon=True).start()
    return outbox


def _keep_sending(outbox: "queue.SimpleQueue[Sequence[str]]") -> None:
    database: Link | None = None
    while True:
        try:
            hints = set(outbox.get(timeout=sql.IDLE_SECONDS if database else None))
        except queue.Empty:
            if database:
                database.close()
            database = None
            continue
        while not outbox.empty():
            hints.update(outbox.get())
        # The second try is for a connection that the database dropped while it was idle.
        for _ in range(2):
            try:
                if database is None or database.closed:
                    database = Link.connect(**_connection_options())
                    database.answer_seconds, database.prepare_threshold = CHECK_SECONDS, 1
                    database.execute(f"{_keepalives()}; SET synchronous_commit = off")
                for payload in _PAYLOAD.findall(" ".join(hints)):
                    database.execute("SELECT pg_notify(%s, %s)", [CHANNEL, payload])
                if database.is_read_only:
                    database.close()
                break
            except psycopg.Error as failure:
                logger.debug("A wake-up was not sent: %s", failure)
        time.sleep(BATCH_SECONDS)


class _AsyncLink(psycopg.AsyncConnection[Any]):
    async def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        return await super().wait(gen, interval, CHECK_SECONDS if timeout is None else timeout)


class Listener:
    """Connects when something first waits, and stays connected."""

    def __init__(self, on_hints: Callable[[str], None], on_gap: Callable[[], None]) -> None:
        self._on_hints = on_hints
        self._on_gap = on_gap
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = self._task or asyncio.create_task(self._listen())

    def stop(self) -> None:
        """Reconnecting for each waiter would cost more than hearing hints for nobody."""

    async def _listen(self) -> None:
        while True:
            try:
                database = await _AsyncLink.connect(**_connection_options())
                try:
                    await self._hear(database)
                finally:
                    await database.close()
            except psycopg.Error as failure:
                logger.debug("Not listening for wake-ups: %s", failure)
            await asyncio.sleep(RECONNECT_SECONDS)

    async def _hear(self, database: _AsyncLink) -> None:
        await database.execute(f"{_keepalives()}; LISTEN {CHANNEL}")
        self._on_gap()
        # A dead connection is as silent as one with no news, so it is asked something every few seconds.
        while await (await database.execute("SHOW transaction_read_only")).fetchone() == ("off",):
            async for notice in database.notifies(timeout=CHECK_SECONDS):
                self._on_hints(notice.payload)
