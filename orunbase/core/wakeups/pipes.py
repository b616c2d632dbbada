"""Wake-ups beside SQLite, where every process is on one machine: a named pipe for each that waits."""

import asyncio
import errno
import logging
import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from orunbase.core.keyfiles import make_private_folder

logger = logging.getLogger(__name__)

PIPE_CAPACITY = 2**16
HINTS_IN_A_WRITE = 4  # a pipe keeps a write whole only up to 4 KiB


def _folder() -> str:
    return f"{settings.DATA_DIR}/wakeups"


def send(hints: Sequence[str]) -> None:
    folder = _folder()
    with suppress(FileNotFoundError):
        for name in os.listdir(folder):
            if not name.startswith("."):
                _write(f"{folder}/{name}", hints)


def _write(path: str, hints: Sequence[str]) -> None:
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        try:
            for first in range(0, len(hints), HINTS_IN_A_WRITE):
                os.write(pipe, f"{' '.join(hints[first : first + HINTS_IN_A_WRITE])} ".encode())
        finally:
            os.close(pipe)
    except OSError as failure:
        if failure.errno == errno.ENXIO:  # no reader: its process was killed
            Path(path).unlink(missing_ok=True)


class Listener:
    """Has a pipe only while something waits, so that writers otherwise pay for one empty listing."""

    def __init__(self, on_hints: Callable[[str], None]) -> None:
        self._on_hints = on_hints
        self._pipe: int | None = None
        self._path = Path(_folder(), secrets.token_hex(8))

    def start(self) -> None:
        # It stays hidden until it has a reader, or a sender would take it for a dead one.
        draft = self._path.with_name(f".{self._path.name}")
        try:
            make_private_folder(draft.parent)
            os.mkfifo(draft, 0o600)
            self._pipe = os.open(draft, os.O_RDWR | os.O_NONBLOCK)
            asyncio.get_running_loop().add_reader(self._pipe, self._read, self._pipe)
            draft.rename(self._path)
        except OSError as failure:
            logger.warning("No wake-ups, so waiting requests will poll: %s", failure)

    def _read(self, pipe: int) -> None:
        with suppress(BlockingIOError):
            self._on_hints(os.read(pipe, PIPE_CAPACITY).decode())

    def stop(self) -> None:
        if self._pipe is not None:
            self._path.unlink(missing_ok=True)
            asyncio.get_running_loop().remove_reader(self._pipe)
            os.close(self._pipe)
            self._pipe = None
