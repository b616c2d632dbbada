"""A worker's life: its background duties, and answering its waiters when it is told to stop."""

import asyncio
import logging
import random
import signal
from collections.abc import Callable
from types import FrameType

from django.utils.module_loading import autodiscover_modules

from orunbase.core import contention, duties, sql
from orunbase.server import phase, pools
from orunbase.server.intake import Receive
from orunbase.server.responder import Send
from orunbase.server.waiters import Waiters
from state.objects import store_health

logger = logging.getLogger(__name__)

PAUSE_BETWEEN_BATCHES = 0.05
LONGEST_FIRST_DELAY = 60


async def run(receive: Receive, send: Send, waiters: Waiters) -> None:
    await receive()
    sql.become_worker()
    autodiscover_modules("duties")
    _on_stop_signal(waiters.stop)
    await asyncio.to_thread(store_health.warm_up)
    tasks = [asyncio.create_task(_repeat(duty)) for duty in duties.registered]
    await send({"type": "lifespan.startup.complete"})
    await receive()
    for task in tasks:
        task.cancel()
    await send({"type": "lifespan.shutdown.complete"})


def _on_stop_signal(callback: Callable[[], None]) -> None:
    """uvicorn tells an application of a shutdown only after its requests have ended."""
    loop = asyncio.get_running_loop()
    handlers = {int(number): signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}

    def handle(number: int, frame: FrameType | None) -> None:
        loop.call_soon_threadsafe(callback)
        if callable(uvicorns := handlers[number]):
            uvicorns(number, frame)

    for number in handlers:
        signal.signal(number, handle)


async def _repeat(duty: duties.Duty) -> None:
    pool = pools.leases if duty.urgent else pools.outside if duty.outside else pools.background
    last_failure = ""
    await asyncio.sleep(random.uniform(0, min(duty.every, LONGEST_FIRST_DELAY)))
    while not phase.is_retired:
        try:
            more, last_failure = await pool.run(duty.work), ""
        except Exception as failure:
            # An outage is logged once, not twice a second.
            if repr(failure) != last_failure and not contention.as_not_yet(failure):
                is_a_bug = not isinstance(failure, (OSError, *sql.OUTAGES))
                logger.error("The duty %s failed, and will be tried again: %s", duty.name, failure, exc_info=is_a_bug)
            more, last_failure = False, repr(failure)
        await asyncio.sleep(PAUSE_BETWEEN_BATCHES if more else duty.every)
