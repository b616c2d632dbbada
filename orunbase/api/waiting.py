"""How a view answers "wait". The ASGI handler then holds the request with no thread or connection."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse

from orunbase.api import replies
from orunbase.api.pending import Answer

KEEPALIVE_SECONDS = 15

Survey = Callable[[Any, Collection[Any]], Mapping[Any, Any]]


@dataclass(frozen=True)
class Watch:
    """What a request waits for.

    Hundreds of requests may wait on one run, and a query for each would swamp the database. So after a wake-up
    the process calls `survey(subject, questions)` once for all of them. It returns an answer for each question
    that now has one, and the other requests wait on.
    """

    topic: str  # the name under which wake-ups are sent, such as that of one run's jobs
    survey: Survey
    subject: Any  # what the survey reads, such as the run
    question: Hashable  # what this request wants to know, such as whether its job can start
    part: str = ""  # a wake-up may name parts of its topic, such as jobs, to leave the others' requests asleep
    poll_seconds: float = 5  # the survey also runs this often, in case a wake-up is lost


class Wait(HttpResponse):
    """Send `content` if there is any, wait, then go on with `resume(answer)`, which may wait again.

    The answer is None when the time is up, and STOPPING when the server is, or may hold the request no longer.
    `keepalive` is sent every KEEPALIVE_SECONDS meanwhile. `on_abort` is called if the client leaves, or `resume` fails.
    """

    def __init__(
        self,
        watch: Watch,
        resume: Callable[[Any], Answer],
        *,
        seconds: float,
        content: bytes = b"",
        keepalive: bytes = b"",
        content_type: str = replies.JSON,
        on_abort: Callable[[], None] | None = None,
    ) -> None:
        super().__init__(content, content_type, headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"})
        self.watch = watch
        self.resume = resume
        self.seconds = seconds
        self.keepalive = keepalive
        self.on_abort = on_abort


STOPPING = object()
