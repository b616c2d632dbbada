"""How a view answers "wait". The ASGI handler then holds the request with no thread or connection."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse, HttpResponseBase

from orunbase.core import replies

KEEPALIVE_SECONDS = 15

Survey = Callable[[Any, Collection[Any]], Mapping[Any, Any]]


@dataclass(frozen=True)
class Watch:
    """What a request waits for.

    On a wake-up for `topic`, one call of `survey(subject, questions)` serves all its waiters in the
    process, and returns an answer for each question that now has one. A wake-up that names `part`s
    of the topic concerns only their waiters.
    """

    topic: str
    survey: Survey
    subject: Any
    question: Hashable
    part: str = ""
    poll_seconds: float = 5  # backs up the wake-ups


class Wait(HttpResponse):
    """Send `content` if there is any, wait, then go on with `resume(answer)`, which may wait again.

    The answer is None when the time is up, and STOPPING when the server is. `keepalive` is sent
    every KEEPALIVE_SECONDS meanwhile.
    """

    def __init__(
        self,
        watch: Watch,
        resume: Callable[[Any], HttpResponseBase],
        *,
        seconds: float,
        content: bytes = b"",
        keepalive: bytes = b"",
        content_type: str = replies.JSON,
    ) -> None:
        super().__init__(content, content_type, headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"})
        self.watch = watch
        self.resume = resume
        self.seconds = seconds
        self.keepalive = keepalive


STOPPING = object()
