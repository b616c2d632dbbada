"""What a waiting lane reads: the frontier and the event log, at once, as a long poll or as a stream."""

import re
import time

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from rest_framework.request import Request

from orunbase.api import paging, replies
from orunbase.api.shapes import TIME, Maybe, Media, described, number
from orunbase.api.tenant_views import StateView
from orunbase.api.views import endpoint
from orunbase.api.waiting import KEEPALIVE_SECONDS, STOPPING, Wait
from orunbase.core import errors
from orunbase.core.units import MIB
from state.runs import event_log, queries, rules
from state.runs.event_log import Excerpt
from state.runs.views import RUNS

EVENT_STREAM = "text/event-stream"
MAX_WAIT_SECONDS = 60
LIGHT_FRONTIER = 5000  # jobs
LIGHT_EXCERPT_BYTES = MIB
# A run may never finish, and a replaced worker lasts as long as its streams.
MAX_STREAM_SECONDS = 6 * 3600
_EVENT = {
    **{"seq": int, "kind": str, "runId": str, "jobId": Maybe(str), "actor": {"id": str, "type": str}},
    **{"at": TIME, "idempotencyKey": str, "v": int, "payload": dict},
}
_LOG = {"events": [_EVENT], "head": {"seq": int}, "next": int, "open": bool}


def _wait_seconds(text: str) -> float:
    if not re.fullmatch(r"([0-9]{1,9}(\.[0-9]{1,9})?s?)?", text):
        raise errors.invalid("wait", "Must be a number of seconds, such as 15 or 15s.")
    return min(float(text.removesuffix("s") or 0), MAX_WAIT_SECONDS)


def _log_reply(excerpt: Excerpt) -> HttpResponseBase:
    pieces = event_log.as_json(excerpt)
    if excerpt.reaches_end:
        return HttpResponse(b"".join(pieces), replies.JSON)
    return StreamingHttpResponse(pieces, content_type=replies.JSON)


class Progress(StateView):
    tag = RUNS

    @described("The ids of the jobs that can be claimed", {"jobs": [str]})
    @endpoint("state.run.read", urgent=True, batched=True)
    def frontier(self, request: Request, run_id: str) -> HttpResponse:
        end = event_log.log_end(self.project.id, run_id)
        if (end.failed if end.status == rules.CANCELED else end.runnable) > LIGHT_FRONTIER:
            self.count_as_heavy()
        # A lane that polls for a canceled job must claim it to hear that it is over.
        names = queries.canceled_names if end.status == rules.CANCELED else queries.runnable_names
        return HttpResponse(b'{"jobs":%b}' % names(end.run), replies.JSON)

    @described(
        "The events after `from`: at once, within `wait` seconds, or as a stream",
        Media({"application/json": _LOG, EVENT_STREAM: str}),
        query={"from": number(0), "wait": str},
        headers={"Last-Event-ID": number(0)},
    )
    @endpoint("state.run.read", urgent=True, batched=True)
    def log(self, request: Request, run_id: str) -> HttpResponseBase:
        after = paging.whole_number("from", request.query_params.get("from"), default=0)
        seconds = _wait_seconds(request.query_params.get("wait", ""))
        if is_stream := EVENT_STREAM in request.META.get("HTTP_ACCEPT", ""):
            after = paging.whole_number("Last-Event-ID", request.META.get("HTTP_LAST_EVENT_ID"), default=after)
        excerpt = self._read(run_id, after)
        if len(excerpt.joined) > LIGHT_EXCERPT_BYTES:
            self.count_as_heavy()  # or a batch would hold dozens of them at once
        if is_stream:
            return self._stream(run_id, excerpt, time.monotonic() + MAX_STREAM_SECONDS)
        if excerpt.count or not seconds:
            return _log_reply(excerpt)

        def resume(news: Excerpt | None) -> HttpResponseBase:
            if news is STOPPING:
                return _log_reply(excerpt)
            self.check_access_again()
            return _log_reply(news or self._read(run_id, after))

        return Wait(event_log.watch(self.project.id, run_id, excerpt), resume, seconds=seconds)

    def _read(self, run_id: str, after: int) -> Excerpt:
        return event_log.read(event_log.log_end(self.project.id, run_id), after)

    def _stream(self, run_id: str, excerpt: Excerpt, deadline: float) -> HttpResponse:
        """Ends with the run, with the server, with the token, or at the deadline."""
        if (excerpt.reaches_end and excerpt.end.finished_at) or time.monotonic() > deadline:
            return HttpResponse(excerpt.as_event_stream, EVENT_STREAM, headers={"Cache-Control": "no-store"})

        def resume(news: Excerpt | None) -> HttpResponse:
            if news is STOPPING:
                return HttpResponse()
            self.check_access()
            return self._stream(run_id, news or self._read(run_id, excerpt.through), deadline)

        watch, content = event_log.watch(self.project.id, run_id, excerpt), excerpt.as_event_stream or b":\n\n"
        return Wait(watch, resume, seconds=KEEPALIVE_SECONDS, content=content, content_type=EVENT_STREAM)
