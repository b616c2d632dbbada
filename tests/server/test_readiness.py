import asyncio
import threading
import time

import pytest
from django.db import OperationalError

from orunbase.core import sql
from orunbase.server import lifespan
from orunbase.server.waiters import Waiters
from state.objects import store_health
from tests.support.http import all_at_once, error
from tests.support.threaded import threaded_server


def refusal(api):
    return error(api.get("/v1/ready"), 503, "internal_error")["message"]


def test_a_database_that_is_read_only_or_away_is_not_ready(anonymous, monkeypatch):
    def away():
        raise OperationalError("no route to db.internal")

    assert anonymous.get("/v1/ready").json() == {"status": "ready"}
    monkeypatch.setattr(sql, "takes_writes", lambda: False)
    assert refusal(anonymous) == "The database takes no writes."
    monkeypatch.setattr(sql, "takes_writes", away)
    assert refusal(anonymous) == "The server cannot reach its database."


@pytest.mark.one_database
def test_it_answers_while_the_database_hangs(transactional_db, monkeypatch):
    is_back = threading.Event()
    monkeypatch.setattr(sql, "takes_writes", lambda: is_back.wait(60))
    with threaded_server() as server:
        try:
            apis = [server.api() for _ in range(12)]  # more than it has threads
            assert all("too slow" in message for message in all_at_once(12, lambda n: refusal(apis[n])))
        finally:
            is_back.set()
        assert server.api().get("/v1/ready").status_code == 200


@pytest.mark.one_database
def test_a_worker_has_reached_s3_before_it_takes_requests(monkeypatch):
    steps = []
    monkeypatch.setattr(store_health, "_is_s3", lambda: True)
    monkeypatch.setattr(store_health, "look", lambda: time.sleep(0.1) or steps.append("look"))
    monkeypatch.setattr(sql, "become_worker", lambda: None)
    monkeypatch.setattr(lifespan, "_on_stop_signal", lambda _: None)

    async def receive():
        pass

    async def send(message):
        steps.append(message["type"])

    asyncio.run(lifespan.run(receive, send, Waiters()))
    assert steps[:2] == ["look", "lifespan.startup.complete"]
