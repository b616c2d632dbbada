"""A worker: uvicorn, which also takes its generation's orders."""

import asyncio
import gc
import logging
import os
import socket
import sys
from contextlib import suppress
from typing import Any

import uvicorn
from django.conf import settings

from orunbase.server import phase
from orunbase.server.connection import Connection
from orunbase.server.handler import Handler
from orunbase.server.processes import cores, orders

logger = logging.getLogger("orunbase.server")

BACKLOG = 4096
GRACEFUL_STOP_SECONDS = 20
# A heartbeat must win Python's lock back some twenty times, and by default a busy thread keeps it for 5 ms each time.
SWITCH_SECONDS = 0.001
# Python's own 700 leads to a full collection every few seconds. With 10,000 connections, each takes half a second.
OBJECTS_BETWEEN_COLLECTIONS = 10_000
TICKS_A_SECOND = 10  # uvicorn's


class Worker(uvicorn.Server):
    def __init__(self, channel: socket.socket) -> None:
        self._channel, self._handler = channel, Handler()
        config = uvicorn.Config(
            self._handler,
            http=Connection,
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=bool(settings.TRUSTED_PROXIES),
            forwarded_allow_ips=settings.TRUSTED_PROXIES,
            backlog=BACKLOG,
            timeout_keep_alive=settings.KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=GRACEFUL_STOP_SECONDS,
        )
        super().__init__(config)

    async def startup(self, sockets: Any = None) -> None:
        cores.take_one()
        sys.setswitchinterval(SWITCH_SECONDS)
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        await super().startup(sockets)
        self._channel.setblocking(False)
        self._obeying = asyncio.create_task(self._obey())
        logger.info("Worker %d is ready", os.getpid())

    async def on_tick(self, counter: int) -> bool:
        if counter % TICKS_A_SECOND:
            return await super().on_tick(counter)
        with suppress(OSError):
            self._channel.send(orders.ALIVE)
        is_done = phase.is_retired and not self.server_state.connections
        return is_done or await super().on_tick(counter)

    async def shutdown(self, sockets: Any = None) -> None:
        self._handler.waiters.stop()
        await super().shutdown(sockets)

    async def _obey(self) -> None:
        with suppress(OSError):
            while order := await asyncio.get_running_loop().sock_recv(self._channel, 1):
                if order == orders.WARN:
                    phase.is_draining = True
                elif order == orders.RETIRE:
                    await self._retire()
                elif order == orders.STOP:
                    break
        # Also when the generation has died, or its workers would keep the port for ever.
        self.should_exit = True

    async def _retire(self) -> None:
        """An idle connection stays open, as a claim may be on its way there. Its next reply closes it."""
        for server in self.servers:
            server.close()
        self.server_state.lame_duck = True
        for connection in self.server_state.connections:
            connection.retire(within=0)
        await asyncio.sleep(1 / TICKS_A_SECOND)  # a connection that was just accepted is not counted yet
        phase.is_retired = True
