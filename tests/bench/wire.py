"""A small HTTP client for loopback. It shares the cores with the server, so it has to cost far less than httpx."""

import asyncio
import ipaddress
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import httptools
import orjson

TIMEOUT_SECONDS = 120


class WrongReply(Exception):
    pass


@dataclass
class Request:
    """`expect` is given the reply's JSON, and says whether it is right."""

    method: str
    path: str
    expect: Callable
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    statuses: tuple = (200,)
    timeout: float = TIMEOUT_SECONDS


@dataclass
class Reply:
    request: Request
    status: int
    body: bytes
    sent: float
    received: float

    @property
    def seconds(self):
        return self.received - self.sent

    def checked(self):
        request = self.request
        try:
            if self.status in request.statuses and request.expect(value := orjson.loads(self.body)):
                return value
        except (ValueError, LookupError, TypeError):
            pass
        raise WrongReply(f"{request.method} {request.path} answered {self.status} {self.body[:300]!r}")


def loopback_address(url):
    parts = urlsplit(url)
    host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname
    try:
        if parts.scheme == "http" and parts.port and ipaddress.ip_address(host).is_loopback:
            return host, parts.port
    except ValueError:
        pass
    raise ValueError(f"{url} is not a loopback address like http://127.0.0.1:8787")


class Connection(asyncio.Protocol):
    """Kept alive, with one request at a time."""

    def __init__(self, address, token):
        self._common_headers = {"Host": f"localhost:{address[1]}", "Authorization": f"Bearer {token}"}
        self._parser = httptools.HttpResponseParser(self)
        self._answer, self.is_kept = None, True

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, failure):
        if self._answer and not self._answer.done():
            self._answer.set_exception(WrongReply("The server closed the connection"))

    def data_received(self, data):
        self._parser.feed_data(data)

    def on_body(self, piece):
        self._pieces.append(piece)

    def on_message_complete(self):
        self.is_kept = self._parser.should_keep_alive()
        if not self._answer.done():
            self._answer.set_result(time.perf_counter())

    async def send(self, request):
        """The reply is not yet checked, so that parsing it can be kept out of a timed round."""
        headers = {**self._common_headers, "Content-Length": len(request.body), **request.headers}
        lines = [f"{request.method} {request.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        self._answer, self._pieces = asyncio.get_running_loop().create_future(), []
        sent = time.perf_counter()
        self.transport.write("\r\n".join([*lines, "", ""]).encode() + request.body)
        async with asyncio.timeout(request.timeout):
            received = await self._answer
        return Reply(request, self._parser.get_status_code(), b"".join(self._pieces), sent, received)

    async def call(self, request):
        return (await self.send(request)).checked()


@asynccontextmanager
async def connections(target, count, source=None):
    """`source` is a loopback address to connect from, as one has too few ports for a large fleet."""
    loop, opened, local = asyncio.get_running_loop(), [], source and (source, 0)
    try:
        for _ in range(count):
            pair = await loop.create_connection(
                lambda: Connection(target.address, target.token), *target.address, local_addr=local
            )
            opened.append(pair[1])
        yield opened
    finally:
        for connection in opened:
            connection.transport.close()


class Client(AsyncExitStack):
    """Like Go's: it reuses a connection that the server has kept, or else opens one. It sends nothing twice."""

    def __init__(self, target, source=None):
        super().__init__()
        self._target, self._source, self._idle = target, source, []

    async def send(self, request):
        self._idle = [each for each in self._idle if each.is_kept and not each.transport.is_closing()]
        [connection] = (
            [self._idle.pop()]
            if self._idle
            else await self.enter_async_context(connections(self._target, 1, self._source))
        )
        reply = await connection.send(request)
        self._idle.append(connection)
        return reply


async def send_lanes(opened, lanes):
    """Each connection sends its own list of requests, in order."""

    async def work(connection, lane):
        return [await connection.send(request) for request in lane]

    return [reply for replies in await asyncio.gather(*map(work, opened, lanes)) for reply in replies]


def dealt(requests, lanes):
    return [requests[lane::lanes] for lane in range(lanes)]


async def call_lanes(target, lanes):
    async with connections(target, len(lanes)) as opened:
        return [reply.checked() for reply in await send_lanes(opened, lanes)]


async def call(target, *requests):
    """Send these in order, and return the last one's JSON."""
    return (await call_lanes(target, [requests]))[-1]
