"""One client's connection: uvicorn's, with limits on a request's framing and on how long the client may stall.

uvicorn by itself reads a header of any size, and waits for ever for a client to send or to read.
"""

import asyncio
import socket
from contextlib import suppress
from typing import NoReturn

from django.conf import settings
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from orunbase.api import replies
from orunbase.core import errors
from orunbase.core.errors import ApiError
from orunbase.core.ids import current_request_id, new_request_id
from orunbase.core.units import KIB
from orunbase.server.backlog import Backlog
from orunbase.server.one_write import HeadWithBody

MAX_URL_BYTES = 16 * KIB
MAX_HEAD_BYTES = 64 * KIB  # the request line and the headers
MAX_HEADERS = 200
# Parsing a media type, or a cookie's escapes, takes time that grows with the square of their length.
MAX_MEDIA_TYPE_BYTES = KIB
MAX_COOKIE_ESCAPES = 200
MAX_CHUNKS = 100_000
MAX_PIPELINED = 32
# The kernel would take megabytes for a client that reads nothing, and so hide a slow one's progress.
MAX_UNSENT_BYTES = 256 * KIB
CHECKS_IN_A_STALL = 10
# Even a client that keeps moving must be done some time, or a replaced worker would never end. Six hours by default.
MAX_CHECKS_IN_A_REQUEST = 360 * CHECKS_IN_A_STALL

_LONG_URL = ApiError(414, "payload_too_large", f"The URL is over the limit of {MAX_URL_BYTES:,} bytes.")
_LARGE_HEAD = ApiError(
    431, "payload_too_large", f"A request has at most {MAX_HEADERS} headers, of {MAX_HEAD_BYTES:,} bytes in all."
)
_LONG_MEDIA_TYPES = ApiError(
    431, "payload_too_large", f"Content-Type and Accept have at most {MAX_MEDIA_TYPE_BYTES:,} bytes together."
)
_MANY_ESCAPES = ApiError(431, "payload_too_large", f"Cookies hold at most {MAX_COOKIE_ESCAPES} backslashes.")
_MANY_CHUNKS = ApiError(413, "payload_too_large", f"A body comes in at most {MAX_CHUNKS:,} chunks. Send larger ones.")
_MANY_REQUESTS = errors.bad_request(f"At most {MAX_PIPELINED} requests may wait on one connection.")
_STALLED = ApiError(408, "bad_request", "The request did not arrive in time.")

_backlog = Backlog()


class Connection(HttpToolsProtocol):
    url = b""
    _room = MAX_HEAD_BYTES  # what may still arrive before the headers end, or the body goes on
    _chunks = _unsent = _checks_in_this_stall = _checks_in_this_request = 0
    _is_refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        with suppress(OSError):  # the client has already left
            link = transport.get_extra_info("socket")
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, MAX_UNSENT_BYTES)
        self._check_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        _backlog.remove(self.transport)
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        """In pieces, as the parser says nothing of a header until it has the whole."""
        while data and not self._is_refused and not self.transport.is_closing():
            piece, data = data[: self._room], data[self._room :]
            self._room -= len(piece)
            super().data_received(piece)
            if not self._room:
                self._refuse(_LONG_URL if len(self.url) > MAX_URL_BYTES else _LARGE_HEAD)

    def on_headers_complete(self) -> None:
        if len(self.url) > MAX_URL_BYTES:
            self._stop_parsing(_LONG_URL)
        if len(self.headers) > MAX_HEADERS:
            self._stop_parsing(_LARGE_HEAD)
        media_type_bytes = escapes = 0
        for name, value in self.headers:
            if name in (b"content-type", b"accept"):
                media_type_bytes += len(value)
            elif name == b"cookie":
                escapes += value.count(b"\\")
        if media_type_bytes > MAX_MEDIA_TYPE_BYTES:
            self._stop_parsing(_LONG_MEDIA_TYPES)
        if escapes > MAX_COOKIE_ESCAPES:
            self._stop_parsing(_MANY_ESCAPES)
        if len(self.pipeline) >= MAX_PIPELINED:
            self._stop_parsing(_MANY_REQUESTS)
        self._room = MAX_HEAD_BYTES
        self._chunks = self._checks_in_this_stall = self._checks_in_this_request = 0
        super().on_headers_complete()
        # In these two cases the first write is not a head that a body follows.
        if self.scope["method"] != "HEAD" and not self.expect_100_continue:
            self.cycle.transport = HeadWithBody(self.transport)  # type: ignore[assignment]

    def on_chunk_header(self) -> None:
        self._chunks += 1
        if self._chunks > MAX_CHUNKS + 1:  # an empty one ends the body
            self._stop_parsing(_MANY_CHUNKS)

    def on_body(self, body: bytes) -> None:
        self._room = MAX_HEAD_BYTES
        if not self.cycle.response_complete:  # else it was refused, and the rest is only dropped
            self._checks_in_this_stall = 0
            super().on_body(body)

    def on_message_complete(self) -> None:
        self._room = MAX_HEAD_BYTES
        super().on_message_complete()
        if self.cycle.response_complete and not self.timeout_keep_alive_task:
            # The end of a refused body has stopped the timer of an idle connection.
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.transport.close)

    def pause_writing(self) -> None:
        super().pause_writing()
        _backlog.add(self.transport, is_streamed=bool(self.cycle and self.cycle.chunked_encoding))

    def resume_writing(self) -> None:
        self._checks_in_this_stall = 0
        _backlog.remove(self.transport)
        super().resume_writing()

    def send_400_response(self, msg: str) -> None:
        """uvicorn also comes here after `_stop_parsing`."""
        if not self._is_refused:
            super().send_400_response(msg)

    def _check_later(self) -> None:
        self._next_check = self.loop.call_later(settings.STALL_SECONDS / CHECKS_IN_A_STALL, self._check)

    def _check(self) -> None:
        """Checks are counted, not seconds, so a worker that was frozen blames nobody."""
        self._check_later()
        unsent, before = self.transport.get_write_buffer_size(), self._unsent
        self._unsent = unsent
        if unsent < before:
            self._checks_in_this_stall = 0
        if not (unsent or self._awaits_input()):
            self._checks_in_this_stall = 0
            return
        self._checks_in_this_stall += 1
        self._checks_in_this_request += 1
        if self._checks_in_this_stall > CHECKS_IN_A_STALL or self._checks_in_this_request > MAX_CHECKS_IN_A_REQUEST:
            # A client could take a reply on an unused connection for the answer to its next request.
            if self.scope and not unsent:
                self._refuse(_STALLED)
            self.transport.abort()

    def _awaits_input(self) -> bool:
        """False while the server works or holds a request, and between requests, which have their own timer."""
        cycle = self.cycle
        if self._is_refused or not cycle or cycle.response_complete:
            return not self.timeout_keep_alive_task
        return cycle.more_body and not (self.flow.read_paused or cycle.waiting_for_100_continue or self.pipeline)

    def _stop_parsing(self, refusal: ApiError) -> NoReturn:
        self._refuse(refusal)
        raise ValueError(refusal.message)

    def _refuse(self, refusal: ApiError) -> None:
        """Reading goes on until the client closes or stalls, as closing on unread bytes would lose it the reply."""
        cycle, was_refused, self._is_refused = self.cycle, self._is_refused, True
        if was_refused or self.transport.is_closing():
            return
        is_its_own = cycle and cycle.scope is self.scope
        if self.pipeline or (cycle and (cycle.response_started if is_its_own else not cycle.response_complete)):
            self.transport.abort()  # another reply has begun, or is due first
            return
        if is_its_own:
            cycle.disconnected, cycle.waiting_for_100_continue = True, False
            cycle.message_event.set()
        self.transport.write(_last_reply(refusal))
        self.transport.write_eof()
        self.flow.resume_reading()


def _last_reply(refusal: ApiError) -> bytes:
    previous = current_request_id.set(new_request_id())
    response = replies.error(refusal)
    response["X-Request-Id"], response["Connection"] = current_request_id.get(), "close"
    current_request_id.reset(previous)
    response["Content-Length"] = len(response.content)
    return STATUS_LINE[refusal.status] + response.serialize()
