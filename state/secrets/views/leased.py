"""The two routes that a job's lease opens."""

from typing import Any

from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.api.fields import present
from orunbase.api.replies import envelope
from orunbase.api.shapes import (
    Raw,
    described,
    enveloped,
)
from orunbase.api.tenant_views import StateView
from orunbase.api.views import endpoint
from orunbase.core.units import MIB
from state.deployments.starters import Starter
from state.runs import event_log
from state.secrets import outputs, resolution, serializers
from state.secrets.holders import Holder
from state.secrets.managing import USE
from state.secrets.views import SECRETS

_VALUES = Raw(type="object", additionalProperties={"type": "string"})
TTL_SECONDS = 300


class JobSecrets(StateView):
    tag = SECRETS

    def check_path(self) -> None:
        super().check_path()
        event_log.log_end(self.project.id, self.kwargs["run_id"])

    @described(
        "The values that a job needs, under its live lease",
        enveloped(secrets=_VALUES, resolved=[serializers.ServedSerializer], ttlSeconds=int),
        body=serializers.ResolveSerializer,
        example={
            "runnerId": "runner-1",
            "leaseEpoch": 1,
            "jobId": "$JOB_ID",
            "refs": ["secret://$ORUN_WORKSPACE/$ORUN_PROJECT/$ENVIRONMENT/DB_PASSWORD"],
        },
    )
    @endpoint(USE, urgent=True)
    def resolve(self, request: Request, run_id: str) -> HttpResponse:
        body = self.valid_body(serializers.ResolveSerializer)
        wanted = resolution.parse(body["refs"] or [], body["optionalRefs"] or [])
        served = resolution.resolve(self._holder(run_id, body), wanted)
        response = envelope(
            {
                "secrets": {one.secret.key: one.value for one in served},
                "resolved": [present(serializers.ServedSerializer, one) for one in served],
                "ttlSeconds": TTL_SECONDS,
            }
        )
        response["Cache-Control"] = "no-store"
        return response

    @described(
        "Store a job's outputs, under its live lease",
        enveloped(secrets=[serializers.WrittenSerializer]),
        body=serializers.OutputsSerializer,
        example={
            "runnerId": "runner-1",
            "leaseEpoch": 1,
            "jobId": "$JOB_ID",
            "secrets": [{"key": "DB_URL", "value": "postgres://db.internal/orders"}],
        },
    )
    @endpoint("state.run.write", max_body=8 * MIB, urgent=True)
    def publish(self, request: Request, run_id: str) -> HttpResponse:
        body = self.valid_body(serializers.OutputsSerializer)
        written = outputs.publish(self._holder(run_id, body), body["secrets"])
        return envelope({"secrets": [present(serializers.WrittenSerializer, secret) for secret in written]})

    def _holder(self, run_id: str, body: dict[str, Any]) -> Holder:
        pipeline = Starter.of(self.access).pipeline
        return Holder(self.access, self.project, run_id, body["jobId"], body["runnerId"], body["leaseEpoch"], pipeline)
