"""All the clients at work together."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.faults import clients
from tests.faults.history import Recorder

LEASE_SECONDS = 6
SETTINGS = {"LEASE_SECONDS": LEASE_SECONDS, "GC_MIN_GRACE_SECONDS": 0}
PAUSE_SECONDS = 0.1
CAST = {
    clients.Runner: 5,
    clients.RecordWriter: 3,
    clients.RefSwapper: 2,
    clients.Collector: 1,
    clients.Uploader: 1,
    clients.Applier: 2,
}


class Load:
    """Takes a new server that has SETTINGS. The clients work inside `with`."""

    def __init__(self, server, seed):
        run = server.installation.run
        run("project", "create", "default", "collected")
        self.token = run("token", "create", "default", "load", "--role", "admin", "--read", "", "--write", "").stdout
        self.calls, self.clients, self._stopping = [], [], threading.Event()
        for kind, number in CAST.items():
            for name in (f"{kind.__name__}-{index}" for index in range(number)):
                recorder = Recorder(name, server.api(self.token.strip()), self.calls)
                self.clients.append(kind(recorder, random.Random(f"{seed}-{name}"), LEASE_SECONDS))

    def __enter__(self):
        self._pool = ThreadPoolExecutor(len(self.clients))
        self._working = [self._pool.submit(self._work, client) for client in self.clients]
        return self

    def _work(self, client):
        while not self._stopping.wait(PAUSE_SECONDS):
            client.step()

    def __exit__(self, failure, *_):
        self._stopping.set()
        for client in self.clients:
            client.wind_up(at_once=bool(failure))
        self._pool.shutdown()
        for work in () if failure else self._working:
            work.result()

    def acknowledged(self, kind):
        return sum(call.kind == kind and call.is_acknowledged for call in self.calls)

    def read_back(self, server):
        """End the history with what this server has of all that was written."""
        for client in self.clients:
            client.call.api = server.api(self.token.strip())
            client.read_back()
