"""The job verbs: bare under contract 2, and in the envelope under contract 1."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.api.pending import Pending
from orunbase.api.replies import bare, envelope
from orunbase.api.shapes import (
    TIME,
    AnyOf,
    Maybe,
    Raw,
    described,
    enveloped,
)
from orunbase.api.tenant_views import StateView
from orunbase.api.views import endpoint
from orunbase.core import clock
from state.runs import gate, leases, serializers
from state.runs.claims import Cached, Claim, Granted, Refused
from state.runs.leases import Lease, Outcome
from state.runs.views import CONTRACT_1, RUNS
from state.runs.views.claiming import Claiming, ClaimResult

CONTRACT_1_HOLD_SECONDS = 25  # that client gives up at 30
_TERMS = {"leaseExpiresAt": TIME, "leaseSeconds": int, "heartbeatIntervalSeconds": int}
_GATE = Maybe({"environment": str, "reason": Raw(enum=list(gate.WAITS)), "deploymentId": str, "url": str})
_CLAIM = AnyOf(
    {"ok": True, "claimed": True, "leaseEpoch": int, "attempt": int, **_TERMS, "seq": int},
    {"ok": True, "claimed": False, "cached": True, "result": {"digest": str}},
    {
        "ok": False,
        "claimed": False,
        "reason": Raw(enum=["deps_not_ready", "job_held", "terminal", "gated"]),
        "gate": _GATE,
    },
)
_CONTRACT_1_CLAIM = AnyOf(
    {"claimed": True, "attempt": int, **_TERMS},
    {"claimed": False, "reason": Raw(enum=["deps_not_ready", "already_claimed", "terminal"]), "gate": _GATE},
)


def _terms(expires_at: datetime) -> dict[str, Any]:
    return {
        "leaseExpiresAt": clock.rfc3339(expires_at),
        "leaseSeconds": settings.LEASE_SECONDS,
        "heartbeatIntervalSeconds": max(1, settings.LEASE_SECONDS // 3),
    }


def _gate_of(refusal: Refused) -> dict[str, Any]:
    if (deployment := refusal.deployment) is None:
        return {}
    where = {"environment": deployment.environment, "deploymentId": deployment.id, "url": deployment.url}
    return {"gate": {**where, "reason": refusal.obstacle}}


def _contract_1_claim_reply(decision: ClaimResult) -> HttpResponse:
    if isinstance(decision, Granted):
        return envelope({"claim": {"claimed": True, "attempt": decision.attempt, **_terms(decision.expires_at)}})
    assert isinstance(decision, Refused)  # nothing is memoized without a hash
    reason = "already_claimed" if decision.reason == "job_held" else decision.reason
    return envelope({"claim": {"claimed": False, "reason": reason, **_gate_of(decision)}})


def _claim_reply(decision: ClaimResult) -> HttpResponse:
    match decision:
        case Granted(attempt, expires_at, seq):
            lease = {"leaseEpoch": attempt, "attempt": attempt, **_terms(expires_at)}
            return bare({"ok": True, "claimed": True, **lease, "seq": seq})
        case Cached(digest):
            return bare({"ok": True, "claimed": False, "cached": True, "result": {"digest": digest}})
        case Refused(reason):
            return bare({"ok": False, "claimed": False, "reason": reason, **_gate_of(decision)})


class JobVerbs(StateView):
    tag = RUNS

    @described(
        "Claim a job, waiting if asked to",
        _CLAIM,
        body=serializers.ClaimSerializer,
        example={"runnerId": "runner-1"},
        headers={"Idempotency-Key": str},
    )
    @endpoint("state.run.write", lease=True)
    def claim(self, request: Request, run_id: str, job_id: str) -> Pending:
        body = self.valid_body(serializers.ClaimSerializer)
        input_hash = body["jobInputHash"] if body["hermetic"] else ""
        claim = Claim(run_id, job_id, body["runnerId"], bool(body["retry"]), input_hash or "")
        return Claiming(
            self, claim, _claim_reply, wait=body["wait"], usual_wait=self.project.claim_wait_seconds
        ).attempt()

    @described(
        "Renew a lease", _TERMS, body=serializers.LeaseSerializer, example={"runnerId": "runner-1", "leaseEpoch": 1}
    )
    @endpoint("state.run.write", lease=True)
    def heartbeat(self, request: Request, run_id: str, job_id: str) -> Pending:
        body = self.valid_body(serializers.LeaseSerializer)
        lease = Lease(run_id, job_id, body["runnerId"], body["leaseEpoch"])
        return Pending(self, leases.renewing(self.access, self.project, lease), lambda until: bare(_terms(until)))

    @described(
        "End a job",
        {"seq": int},
        body=serializers.CompletionSerializer,
        example={"runnerId": "runner-1", "leaseEpoch": 1, "outcome": "succeeded"},
    )
    @endpoint("state.run.write", lease=True)
    def complete(self, request: Request, run_id: str, job_id: str) -> Pending:
        body = self.valid_body(serializers.CompletionSerializer)
        lease = Lease(run_id, job_id, body["runnerId"], body["leaseEpoch"])
        outcome = Outcome(
            body["outcome"], body["resultDigest"] or "", body["jobInputHash"] or "", body["errorText"] or ""
        )
        return Pending(self, leases.completing(self.access, self.project, lease, outcome), lambda n: bare({"seq": n}))


class Contract1JobVerbs(StateView):
    tag = CONTRACT_1

    @described(
        "Claim a job",
        enveloped(claim=_CONTRACT_1_CLAIM),
        body=serializers.RunnerSerializer,
        example={"runnerId": "runner-1"},
        headers={"Idempotency-Key": str},
    )
    @endpoint("state.run.write", lease=True)
    def claim(self, request: Request, run_id: str, job_id: str) -> Pending:
        claim = Claim(run_id, job_id, self.valid_body(serializers.RunnerSerializer)["runnerId"], epochless=True)
        waits: dict[str, Any] = {"wait": None, "usual_wait": 0, "longest": CONTRACT_1_HOLD_SECONDS}
        return Claiming(self, claim, _contract_1_claim_reply, **waits).attempt()

    @described("Renew a lease", enveloped(_TERMS), body=serializers.RunnerSerializer, example={"runnerId": "runner-1"})
    @endpoint("state.run.write", lease=True)
    def heartbeat(self, request: Request, run_id: str, job_id: str) -> Pending:
        lease = Lease(run_id, job_id, self.valid_body(serializers.RunnerSerializer)["runnerId"], None)
        return Pending(self, leases.renewing(self.access, self.project, lease), lambda until: envelope(_terms(until)))

    @described(
        "End a job",
        enveloped(),
        body=serializers.UpdateSerializer,
        example={"runnerId": "runner-1", "status": "succeeded"},
    )
    @endpoint("state.run.write", lease=True)
    def update(self, request: Request, run_id: str, job_id: str) -> Pending:
        body = self.valid_body(serializers.UpdateSerializer)
        outcome = Outcome(body["status"], error_text=body["errorText"] or "")
        lease = Lease(run_id, job_id, body["runnerId"], None)
        return Pending(self, leases.completing(self.access, self.project, lease, outcome), lambda _: envelope({}))
