"""Reads that the requests of one batch share.

All of them had arrived before the batch began. So one read is as fresh for each as a read of its own, and a token that
was revoked before a request was sent is never taken for a live one. Nothing is kept from one batch to the next.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_results: ContextVar[dict[Any, Any] | None] = ContextVar("results", default=None)


@contextmanager
def sharing() -> Iterator[None]:
    previous = _results.set({})
    try:
        yield
    finally:
        _results.reset(previous)


def shared(read: Callable[P, T]) -> Callable[P, T]:
    """Its arguments must be hashable, and its callers must not change its result."""

    @wraps(read)
    def read_once(*args: P.args, **kwargs: P.kwargs) -> T:
        if (results := _results.get()) is None:
            return read(*args, **kwargs)
        key = (read, args, *kwargs.items())
        result: T | None = results.get(key)
        if result is None:
            result = results[key] = read(*args, **kwargs)
        return result

    return read_once
