"""The replies that wait in a worker's memory for their clients to read them."""

import logging
from asyncio import WriteTransport
from typing import NamedTuple

from orunbase.core.units import MIB

logger = logging.getLogger("orunbase.server")

MAX_BYTES = 96 * MIB
# Behind the piece of a stream that is being sent stand the next, and the rows that it was made of.
PIECES_HELD = 5


class _Reply(NamedTuple):
    cost: int
    unsent: int  # when last looked at


class Backlog:
    def __init__(self) -> None:
        self._replies: dict[WriteTransport, _Reply] = {}  # the first has gone longest without being seen to move
        self._cost = 0

    def add(self, transport: WriteTransport, *, is_streamed: bool) -> None:
        """Makes room by cutting other connections, and those that read nothing go first."""
        unsent = transport.get_write_buffer_size()
        reply = _Reply(unsent * PIECES_HELD if is_streamed else unsent, unsent)
        while self._replies and self._cost + reply.cost > MAX_BYTES:
            self._cut_or_spare_the_first()
        self._replies[transport] = reply
        self._cost += reply.cost

    def remove(self, transport: WriteTransport) -> None:
        if reply := self._replies.pop(transport, None):
            self._cost -= reply.cost

    def _cut_or_spare_the_first(self) -> None:
        transport, reply = next(iter(self._replies.items()))
        if (unsent := transport.get_write_buffer_size()) < reply.unsent:
            del self._replies[transport]
            self._replies[transport] = reply._replace(unsent=unsent)
        else:
            logger.warning("Cut a connection that left %d bytes unread, as unread replies fill their memory", unsent)
            self.remove(transport)
            transport.abort()
