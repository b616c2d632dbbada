"""Connections that are shared evenly by a server's workers."""

import asyncio
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager

from tests.bench import calls
from tests.bench.targets import Orunbase
from tests.bench.wire import WrongReply, connections
from tests.support import processes

WAVE, MAX_WAVES = 16, 200


@asynccontextmanager
async def even_connections(target, count):
    """Neighbours in the list are on different workers.

    Those opened in one burst may all go to one worker, as a fleet's do not, and a round would then measure that luck.
    """
    async with AsyncExitStack() as stack:
        if not isinstance(target, Orunbase):
            yield await stack.enter_async_context(connections(target, count))
            return
        workers, by_worker = target.server.worker_pids, defaultdict(list)
        share = -(-count // len(workers))
        for _ in range(MAX_WAVES):
            opened = await stack.enter_async_context(connections(target, max(WAVE, count)))
            await asyncio.gather(*(connection.call(calls.health()) for connection in opened))
            owners = {remote: pid for pid, _, remote in processes.sockets(workers)}
            for connection in opened:
                kept = by_worker[owners.get(connection.transport.get_extra_info("sockname")[1])]
                if len(kept) < share:
                    kept.append(connection)
                else:
                    connection.transport.close()
            if all(len(by_worker[pid]) == share for pid in workers):
                yield [by_worker[pid][place] for place in range(share) for pid in workers][:count]
                return
        raise WrongReply("A worker accepts no connections")
