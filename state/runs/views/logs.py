"""Appending to and reading a job's log."""

from collections.abc import Iterator

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from rest_framework.request import Request

from orunbase.api import paging, replies
from orunbase.api.pending import Pending
from orunbase.api.shapes import described, enveloped, number
from orunbase.api.tenant_views import StateView
from orunbase.api.views import endpoint
from orunbase.core.jsontext import json_text
from orunbase.core.units import MIB
from state.runs import logs
from state.runs.serializers import LogAppendSerializer
from state.runs.views import RUNS


class JobLog(StateView):
    tag = RUNS

    # JSON escapes can make a MiB of content six times that.
    @described(
        "Add to a job's log",
        enveloped(seq=int),
        body=LogAppendSerializer,
        example={"runnerId": "runner-1", "content": "Deploying orders\n"},
    )
    @endpoint("state.run.write", max_body=7 * MIB, batched=True)
    def append(self, request: Request, run_id: str, job_id: str) -> Pending:
        body = self.valid_body(LogAppendSerializer)
        runner_id, text = body["runnerId"], body["content"]
        verb = logs.appending(self.access, self.project, run_id, job_id, runner_id=runner_id, text=text)
        return Pending(self, verb, lambda seq: replies.envelope({"seq": seq}))

    @described("A job's log", enveloped(content=str, nextSeq=int, complete=bool), query={"fromSeq": number(0)})
    @endpoint("state.run.read")
    def retrieve(self, request: Request, run_id: str, job_id: str) -> HttpResponseBase:
        from_seq = paging.whole_number("fromSeq", request.query_params.get("fromSeq"), default=0)
        job = logs.find_job(self.project, run_id, job_id)
        rest = json_text({"nextSeq": max(job.log_chunks, from_seq), "complete": logs.is_complete(job)})
        meta = json_text(replies.meta())

        def pieces() -> Iterator[str]:
            yield '{"data":{"content":"'
            for text in logs.read_with_headings(job, from_seq):
                yield json_text(text)[1:-1]
            yield f'",{rest[1:]},"meta":{meta}}}'

        if job.log_bytes <= logs.BATCH_BYTES:
            return HttpResponse("".join(pieces()), replies.JSON)
        return StreamingHttpResponse(pieces(), content_type=replies.JSON)
