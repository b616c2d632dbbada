"""How a view answers "once this is committed". The server commits it with the writes of other requests."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.http import HttpResponse, HttpResponseBase

from orunbase.api.views import ApiView, as_refusal
from orunbase.core import group_commit
from orunbase.core.group_commit import Write

T = TypeVar("T")


class Pending:
    """`reply` is given the write's result, after the commit."""

    def __init__(self, view: ApiView, write: Write[T], reply: Callable[[T], HttpResponse]) -> None:
        self.write: Write[Any] = write
        self._view, self._reply = view, reply

    def answer(self) -> HttpResponse:
        try:
            return self._reply(self.write.result())
        except Exception as failure:
            return self._view.refuse(as_refusal(failure))

    def commit_alone(self) -> HttpResponse:
        self.write.is_apart = True
        group_commit.commit([self.write])
        return self.answer()


Answer = HttpResponseBase | Pending
