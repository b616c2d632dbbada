"""The fixed thread pools that run synchronous code. Each thread keeps its database connection."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from orunbase.core import sql

T = TypeVar("T")


def _on_live_connection(work: Callable[..., T], *args: Any) -> T:
    sql.drop_broken_connection()
    return work(*args)


class Pool:
    def __init__(self, name: str, threads: int) -> None:
        self._executor = ThreadPoolExecutor(threads, name)

    def run(self, work: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
        return asyncio.get_running_loop().run_in_executor(self._executor, _on_live_connection, work, *args)


urgent = Pool("urgent", 4)
general = Pool("general", 6)
background = Pool("background", 1)
