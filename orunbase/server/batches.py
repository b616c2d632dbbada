"""Serving small calls in batches: those that arrive while one batch is at work form the next.

A batch crosses to a thread once, shares its reads, and commits once. A lone call waits for nothing.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from django.http import HttpResponseBase

from orunbase.api.pending import Answer, Pending
from orunbase.core import group_commit, shared_reads
from orunbase.core.ids import current_request_id
from orunbase.server import pools

MAX_CALLS = 64


class Call(NamedTuple):
    request_id: str
    start: Callable[[], Answer]
    answer: "asyncio.Future[Answer]"


_queues: dict[Hashable, deque[Call]] = {}


async def run(pool: pools.Pool, kind: Hashable, request_id: str, start: Callable[[], Answer]) -> HttpResponseBase:
    """A batch holds one organization's calls of one kind."""
    answer = await _join(pool, kind, request_id, start)
    if isinstance(pending := answer, Pending):
        pending.write.is_apart = True
        answer = await _join(pool, pending.write.row, request_id, lambda: pending)
    assert not isinstance(answer, Pending)  # what is apart is never set aside
    return answer


def _join(pool: pools.Pool, kind: Hashable, request_id: str, start: Callable[[], Answer]) -> "asyncio.Future[Answer]":
    loop, key = asyncio.get_running_loop(), (pool, pools.organization.get(), kind)
    if key not in _queues:
        _queues[key] = deque()
        # After the requests that the loop has already read, so that they come along.
        loop.call_soon(_next_batch, pool, key)
    _queues[key].append(call := Call(request_id, start, loop.create_future()))
    return call.answer


def _next_batch(pool: pools.Pool, key: Hashable) -> None:
    if not (queue := _queues[key]):
        del _queues[key]
        return
    calls: list[Call] = []

    def work() -> list[Answer | Exception]:
        # Taken only now, as more may have come while this waited for a thread.
        calls.extend(queue.popleft() for _ in range(min(len(queue), MAX_CALLS)))
        return _serve(calls)

    def deliver(served: "asyncio.Future[list[Answer | Exception]]") -> None:
        failure = served.exception()
        answers: list[Any] = [failure] * len(calls) if failure else served.result()
        for call, answer in zip(calls, answers, strict=True):
            if not call.answer.done():
                (call.answer.set_exception if isinstance(answer, BaseException) else call.answer.set_result)(answer)
        # After these replies have been sent, or the two threads would take turns at each system call.
        asyncio.get_running_loop().call_soon(_next_batch, pool, key)

    pool.run(work).add_done_callback(deliver)


def _serve(calls: list[Call]) -> list[Answer | Exception]:
    with shared_reads.sharing():
        answers = [_as_request(call, call.start) for call in calls]
    group_commit.commit([answer.write for answer in answers if isinstance(answer, Pending)])
    for position, answer in enumerate(answers):
        if isinstance(answer, Pending) and not isinstance(answer.write.outcome, group_commit.SetAside):
            answers[position] = _as_request(calls[position], answer.answer)
    return answers


def _as_request(call: Call, step: Callable[[], Answer]) -> Answer | Exception:
    previous = current_request_id.set(call.request_id)
    try:
        return step()
    except Exception as failure:
        return failure
    finally:
        current_request_id.reset(previous)
