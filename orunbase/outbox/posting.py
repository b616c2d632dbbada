"""The HTTP requests of one process. They share a thread, so a receiver that hangs holds only a socket."""

import asyncio
import socket
import ssl
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import NamedTuple

import aiohttp
import yarl

from orunbase.outbox import guard, outcomes
from orunbase.outbox.outcomes import Outcome

SECONDS = 10  # for the whole of a try
# Below any receiver's own, so that no request meets a connection that is closing.
KEEP_ALIVE_SECONDS = 1.5
# A name's look-up holds a thread until its server answers. aiohttp makes one at a time for each name.
LOOK_UPS = 64


class _Connecting(NamedTuple):
    is_https: bool
    objections: list[str]  # for each address that was considered, the guard's, if any


_connecting: ContextVar[_Connecting] = ContextVar("connecting")


def _guarded_socket(candidate: aiohttp.AddrInfoType) -> socket.socket:
    """Called with the very address that the socket then connects to, so no name can change its mind in between."""
    family, kind, protocol, _, address = candidate
    is_https, objections = _connecting.get()
    objections.append(guard.objection(address[0], is_https=is_https))
    if objections[-1]:
        raise PermissionError(objections[-1])
    return socket.socket(family, kind, protocol)


class Poster:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(LOOK_UPS, "look-up"))
        threading.Thread(target=self._loop.run_forever, name="webhooks", daemon=True).start()
        self._session = asyncio.run_coroutine_threadsafe(self._open(), self._loop).result()

    def post(self, url: str, body: bytes, headers: dict[str, str]) -> "Future[Outcome]":
        return asyncio.run_coroutine_threadsafe(self._post(url, body, headers), self._loop)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._session.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _open(self) -> aiohttp.ClientSession:
        """It uses no proxy from the environment, since the guard would then see only the proxy's address."""
        connector = aiohttp.TCPConnector(
            limit=0,
            keepalive_timeout=KEEP_ALIVE_SECONDS,
            socket_factory=_guarded_socket,
            ssl=ssl.create_default_context(),
        )
        return aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            headers={"User-Agent": "Orunbase", "Content-Type": "application/json"},
        )

    async def _post(self, url: str, body: bytes, headers: dict[str, str]) -> Outcome:
        # As it was checked: a URL's signature may cover how it is encoded.
        target = yarl.URL(url, encoded=True)
        _connecting.set(connecting := _Connecting(target.scheme == "https", []))
        try:
            async with (
                asyncio.timeout(SECONDS),
                self._session.post(target, data=body, headers=headers, allow_redirects=False) as reply,
            ):
                return Outcome.of_reply(reply.status)
        except TimeoutError:
            return Outcome(outcomes.TIMEOUT)
        except aiohttp.ClientConnectorDNSError:
            return Outcome(outcomes.NAME_NOT_FOUND)
        except aiohttp.ClientSSLError:
            return Outcome(outcomes.TLS_FAILED)
        except aiohttp.ClientConnectorError:
            objections = connecting.objections
            return Outcome(objections[0] if objections and all(objections) else outcomes.CONNECTION_FAILED)
        except (aiohttp.ClientError, OSError):
            return Outcome(outcomes.BAD_REPLY)
