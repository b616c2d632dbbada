"""Appending to and reading a job's log."""

from collections.abc import Iterator

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from rest_framework.request import Request

from orunbase.accounts.viewsets import StateView
from orunbase.core import bodies, paging, replies
from orunbase.core.views import endpoint
from state.runs import logs
from state.runs.serializers import LogAppendSerializer


class JobLog(StateView):
    # JSON escapes can make a MiB of content six times that.
    @endpoint("state.run.write", max_body=7 * bodies.MIB)
    def append(self, request: Request, run_id: str, job_id: str) -> HttpResponse:
        body = self.valid_body(LogAppendSerializer)
        seq = logs.append(self.project, run_id, job_id, runner_id=body["runnerId"], text=body["content"])
        return replies.envelope({"seq": seq})

    @endpoint("state.run.read")
    def retrieve(self, request: Request, run_id: str, job_id: str) -> HttpResponseBase:
        from_seq = paging.whole_number("fromSeq", request.query_params.get("fromSeq"), default=0)
        job = logs.find_job(self.project, run_id, job_id)
        rest = replies.json_text({"nextSeq": max(job.log_chunks, from_seq), "complete": logs.is_complete(job)})
        meta = replies.json_text(replies.meta())

        def pieces() -> Iterator[str]:
            yield '{"data":{"content":"'
            for text in logs.read(job, from_seq):
                yield replies.json_text(text)[1:-1]
            yield f'",{rest[1:]},"meta":{meta}}}'

        if job.log_bytes <= logs.BATCH_BYTES:
            return HttpResponse("".join(pieces()), replies.JSON)
        return StreamingHttpResponse(pieces(), content_type=replies.JSON)
