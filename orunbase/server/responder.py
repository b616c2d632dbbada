"""Sending one request's reply: at once, piece by piece, or after waiting."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestAborted
from django.db import Error as DatabaseError
from django.http import FileResponse, HttpResponse, HttpResponseBase, StreamingHttpResponse

from orunbase.api import replies
from orunbase.api.pending import Answer
from orunbase.api.views import as_refusal
from orunbase.api.waiting import KEEPALIVE_SECONDS, STOPPING, Wait
from orunbase.core import errors, metrics
from orunbase.core.ids import current_request_id
from orunbase.core.units import KIB
from orunbase.server import batches, pools, restarts
from orunbase.server.intake import Receive, until_disconnect
from orunbase.server.waiters import Waiters, settle

Send = Callable[[Any], Awaitable[None]]


class Responder:
    def __init__(self, receive: Receive, send: Send, waiters: Waiters, *, headers_only: bool = False) -> None:
        self._receive, self._send, self._waiters = receive, send, waiters
        self._headers_only = headers_only  # for HEAD, which neither waits nor reads a stream
        self._departure: asyncio.Task[None] | None = None
        self._started = False
        self._arrived_at = self._silent_since = time.monotonic()
        self.response: HttpResponseBase | None = None
        self.request_id = ""
        self.waited = False

    async def reply(self, response: HttpResponseBase) -> None:
        """Raises RequestAborted if the client leaves, or if the reply fails after its first byte."""
        self.response, self.request_id = response, response["X-Request-Id"]
        try:
            while isinstance(response, Wait):
                if self._headers_only and response.content:
                    await self._write(response, b"", more=False)
                    return
                response = self.response = await self._wait_and_resume(response)
            if isinstance(response, StreamingHttpResponse):
                await self._stream(response)
            elif isinstance(response, HttpResponse):
                await self._finish(response)
        finally:
            if self._departure:
                self._departure.cancel()

    async def _finish(self, response: HttpResponse) -> None:
        if self._started and response.status_code != 200:
            # The status has gone out, and a client would take an error body for an answer.
            raise RequestAborted
        content = response.content
        if response.status_code not in (204, 304):
            response["Content-Length"] = len(content)
        await self._write(response, content, more=False)

    async def _stream(self, response: StreamingHttpResponse) -> None:
        """Pull each piece in the pool, as Django would buffer a synchronous iterator whole."""
        if isinstance(response, FileResponse):
            response.block_size = 256 * KIB
        departure, pieces = self._watch_departure(), iter(() if self._headers_only else response)
        try:
            while (piece := await pools.general.run(next, pieces, None)) is not None:
                if departure.done():
                    raise RequestAborted
                await self._write(response, piece)
            await self._write(response, b"", more=False)
        except RequestAborted:
            raise
        except Exception as failure:
            current_request_id.set(self.request_id)
            self.response = replies.error(as_refusal(failure))
            await self._finish(self.response)
        finally:
            await pools.general.run(response.close)

    async def _wait_and_resume(self, wait: Wait) -> HttpResponseBase:
        response = None
        try:
            answer = None if self._headers_only else await self._wait(wait)
            resume = partial(self._resume, wait, answer)
            response = await restarts.until_done(partial(batches.run, pools.urgent, Wait, self.request_id, resume))
            return response
        finally:
            if wait.on_abort and (response is None or response.status_code != 200):
                with suppress(DatabaseError, errors.NotYet):
                    await restarts.until_done(partial(pools.urgent.run, wait.on_abort))

    async def _wait(self, wait: Wait) -> Any:
        loop, departure = asyncio.get_running_loop(), self._watch_departure()
        self.waited = True
        time_left = self._arrived_at + (settings.MAX_HOLD_SECONDS or math.inf) - time.monotonic()
        seconds, last_answer = (wait.seconds, None) if wait.seconds < time_left else (time_left, STOPPING)
        if wait.content:
            await self._write(wait, wait.content)
        with self._waiters.watching(wait.watch) as waiter, metrics.waiters.track_inprogress():
            alarm = loop.call_later(seconds, settle, waiter, last_answer)
            try:
                either, first = [waiter, departure], asyncio.FIRST_COMPLETED
                while not (await asyncio.wait(either, timeout=self._pause(wait), return_when=first))[0]:
                    await self._write(wait, wait.keepalive)
            finally:
                alarm.cancel()
        if departure.done():
            raise RequestAborted
        return waiter.result()

    def _pause(self, wait: Wait) -> float | None:
        """Counted from the last byte sent, as a claim may go from one wait to the next without any."""
        return self._silent_since + KEEPALIVE_SECONDS - time.monotonic() if wait.keepalive else None

    def _resume(self, wait: Wait, answer: Any) -> Answer:
        # Asked again here, as the client may have left while this call stood in the pool's queue.
        if self._departure and self._departure.done():
            raise RequestAborted
        try:
            return wait.resume(answer)
        except Exception as failure:
            return replies.error(as_refusal(failure))

    def _watch_departure(self) -> "asyncio.Task[None]":
        self._departure = self._departure or asyncio.create_task(until_disconnect(self._receive))
        return self._departure

    async def _write(self, response: HttpResponseBase, content: bytes, *, more: bool = True) -> None:
        if not self._started:
            self._started = True
            response["X-Request-Id"] = self.request_id
            headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
            headers += [(b"Set-Cookie", cookie.OutputString().encode()) for cookie in response.cookies.values()]
            await self._send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        await self._send({"type": "http.response.body", "body": content, "more_body": more})
        self._silent_since = time.monotonic()
