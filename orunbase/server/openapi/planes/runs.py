from typing import Any

from orunbase.server.openapi.shapes import (
    TIME,
    AllOf,
    AnyOf,
    Described,
    Maybe,
    Media,
    Raw,
    enveloped,
    number,
    page,
    paging,
)
from state.runs import serializers
from state.runs.filters import FeedFilter, RunFilter
from state.runs.serializers import JobSerializer, RunSerializer
from state.runs.views.logs import JobLog
from state.runs.views.progress import EVENT_STREAM, Progress
from state.runs.views.runs import Feed, Runs
from state.runs.views.verbs import Contract1JobVerbs, JobVerbs

_RUN, _JOBS = enveloped(run=RunSerializer), enveloped(jobs=[JobSerializer])
_PLANNED = {"jobId": str, "component": Maybe(AnyOf(str, None)), "deps": Maybe(AnyOf([str], None))}
_TERMS = {"leaseExpiresAt": TIME, "leaseSeconds": int, "heartbeatIntervalSeconds": int}
_CLAIM = AnyOf(
    {"ok": True, "claimed": True, "leaseEpoch": int, "attempt": int, **_TERMS, "seq": int},
    {"ok": True, "claimed": False, "cached": True, "result": {"digest": str}},
    {"ok": False, "claimed": False, "reason": Raw(enum=["deps_not_ready", "job_held", "terminal"])},
)
_OLD_CLAIM = AnyOf(
    {"claimed": True, "attempt": int, **_TERMS},
    {"claimed": False, "reason": Raw(enum=["deps_not_ready", "already_claimed", "terminal"])},
)
_EVENT = {
    **{"seq": int, "kind": str, "runId": str, "jobId": Maybe(str), "actor": {"id": str, "type": str}},
    **{"at": TIME, "idempotencyKey": str, "v": int, "payload": dict},
}
_LOG = {"events": [_EVENT], "head": {"seq": int}, "next": int, "open": bool}

PLANES: dict[str, dict[Any, Described]] = {
    "Runs": {
        Runs.create: Described(
            "Create a run (201), or join it (200). Without `jobs`, they are read from the plan object",
            _RUN,
            (200, 201),
            body=AllOf(serializers.NewRunSerializer, {"jobs": Maybe(AnyOf([_PLANNED], None))}),
        ),
        Runs.list: Described("A project's runs, newest first", page("runs", RunSerializer), query=paging(RunFilter)),
        Feed.list: Described("An organization's runs", page("runs", RunSerializer), query=paging(FeedFilter)),
        Runs.retrieve: Described("One run", _RUN),
        Runs.jobs: Described("A run's jobs", _JOBS),
        Runs.runnable: Described("The jobs that can be claimed", _JOBS),
        Runs.cancel: Described("Cancel a run", {"seq": int}),
        JobVerbs.claim: Described("Claim a job, waiting if asked to", _CLAIM, body=serializers.ClaimSerializer),
        JobVerbs.heartbeat: Described("Renew a lease", _TERMS, body=serializers.LeaseSerializer),
        JobVerbs.complete: Described("End a job", {"seq": int}, body=serializers.CompletionSerializer),
        Progress.frontier: Described("The ids of the jobs that can be claimed", {"jobs": [str]}),
        Progress.log: Described(
            "The events after `from`: at once, within `wait` seconds, or as a stream",
            Media({"application/json": _LOG, EVENT_STREAM: str}),
            query={"from": number(0), "wait": str},
            headers={"Last-Event-ID": number(0)},
        ),
        JobLog.append: Described("Add to a job's log", enveloped(seq=int), body=serializers.LogAppendSerializer),
        JobLog.retrieve: Described(
            "A job's log", enveloped(content=str, nextSeq=int, complete=bool), query={"fromSeq": number(0)}
        ),
    },
    "Runs, contract 1": {
        Contract1JobVerbs.claim: Described(
            "Claim a job", enveloped(claim=_OLD_CLAIM), body=serializers.RunnerSerializer
        ),
        Contract1JobVerbs.heartbeat: Described("Renew a lease", enveloped(_TERMS), body=serializers.RunnerSerializer),
        Contract1JobVerbs.update: Described("End a job", enveloped(), body=serializers.UpdateSerializer),
        Runs.cancel_contract_1: Described("Cancel a run", _RUN),
    },
}
