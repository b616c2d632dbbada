"""Reading a request body within its limit, and giving it its true length.

Django spools without a limit, and takes a chunked body for an empty one.
"""

import asyncio
import gc
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from django.core.exceptions import RequestAborted
from django.http import HttpRequest

from orunbase.api import bodies
from orunbase.core.units import MIB
from orunbase.server import pools
from orunbase.server.spool import LARGE_BYTES, Spool

T = TypeVar("T")
Receive = Callable[[], Awaitable[Any]]

# Past this, a body is read only if the view vouches for its sender, so that a stranger cannot fill the disk.
UNVOUCHED_BYTES = LARGE_BYTES
HUGE_BYTES = 16 * MIB

_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
_piece_turns: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakValueDictionary()


def turn(request: HttpRequest, organization: str) -> AbstractAsyncContextManager[Any]:
    """An organization's huge bodies are worked on one at a time, as each takes a few times its size."""
    is_huge = bodies.length(request) > HUGE_BYTES and bodies.CUT_AT not in request.META
    return _huge_turn(organization) if is_huge else nullcontext()


@asynccontextmanager
async def _huge_turn(organization: str) -> AsyncIterator[None]:
    async with _turns.setdefault(organization, asyncio.Lock()):
        # A refusal's traceback would keep the last body until Python next collects.
        gc.collect()
        yield


async def _let_small_calls_pass() -> None:
    """Large bodies move one piece in a round of the event loop. Hundreds at once would make each round long."""
    async with _piece_turns.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        await asyncio.sleep(0)


async def read_body(
    request: HttpRequest, spool: Spool, receive: Receive, limit: int, vouch: Callable[[], Awaitable[bool]]
) -> None:
    """Fill the spool, or stop early and mark the request, so that its view answers 413 in its own order."""
    size, received, vouched, more = bodies.length(request), 0, False, True
    while True:
        if UNVOUCHED_BYTES < size <= limit and not vouched:
            vouched = await vouch()
            limit = limit if vouched else UNVOUCHED_BYTES
        if size > limit:
            request.META[bodies.CUT_AT] = limit
            break
        if not more:
            break
        message = await receive()
        if message["type"] == "http.disconnect":
            raise RequestAborted
        if size > UNVOUCHED_BYTES:
            if spool.should_sync():
                await pools.general.run(spool.sync)
            await _let_small_calls_pass()
        received += spool.write(message.get("body", b""))
        size, more = max(size, received), message.get("more_body", False)
    request.META["CONTENT_LENGTH"] = str(size)
    spool.seek(0)


async def until_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def while_connected(receive: Receive, read: Awaitable[T]) -> T:
    """A read that still waits for a thread when its client leaves is never done."""
    reading, departure = asyncio.ensure_future(read), asyncio.create_task(until_disconnect(receive))
    try:
        await asyncio.wait([reading, departure], return_when=asyncio.FIRST_COMPLETED)
        if not reading.done():
            raise RequestAborted
        return reading.result()
    finally:
        reading.cancel()
        departure.cancel()
