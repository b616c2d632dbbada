"""The ASGI handler under uvicorn in a thread of this process, where a test can patch it. It runs no duties."""

import socket
import threading
from contextlib import contextmanager

import uvicorn
from django.conf import settings

from orunbase.server.connection import Connection
from orunbase.server.handler import Handler
from tests.support.installation import Reachable


@contextmanager
def threaded_server():
    config = uvicorn.Config(Handler(), http=Connection, lifespan="off", ws="none", log_config=None)
    # After uvicorn's 5 s, it would close a connection just as a client took it up again.
    config.timeout_keep_alive = settings.KEEP_ALIVE_SECONDS
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reachable = Reachable(f"http://127.0.0.1:{listener.getsockname()[1]}")
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield reachable
        finally:
            reachable.close_clients()
            server.should_exit = True
            thread.join(30)
