"""Sending a reply's head with its body. uvicorn writes them apart, which costs each end a second wake-up."""

import asyncio


class HeadWithBody:
    """Stands in for the transport of one reply, and keeps its first write until the second."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None
        self.close, self.is_closing = transport.close, transport.is_closing

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            head, self._head = self._head, b""
            self._transport.writelines((head, data))
