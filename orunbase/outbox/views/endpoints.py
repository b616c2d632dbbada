from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.api import idempotency, paging
from orunbase.api.fields import present
from orunbase.api.replies import envelope
from orunbase.api.shapes import TIME, described, enveloped, page_of, page_query
from orunbase.api.views import endpoint
from orunbase.core import clock
from orunbase.outbox import credentials, endpoints, serializers
from orunbase.outbox.endpoints import MANAGE
from orunbase.outbox.models import Endpoint
from orunbase.outbox.serializers import WebhookEndpointSerializer
from orunbase.outbox.views.base import DELETED, WebhookView, reply

_ENDPOINT = enveloped(endpoint=WebhookEndpointSerializer)


def _reply(row: Endpoint) -> HttpResponse:
    return reply("endpoint", WebhookEndpointSerializer, row)


class WebhookEndpoints(WebhookView):
    @described("Endpoints, newest first", page_of("endpoints", WebhookEndpointSerializer), query=page_query())
    @endpoint(MANAGE)
    def list(self, request: Request) -> HttpResponse:
        return paging.newest_first(request.query_params, self.in_reach).reply("endpoints", WebhookEndpointSerializer)

    @described(
        "Add an endpoint. It gets nothing until it has a subscription",
        enveloped(endpoint=WebhookEndpointSerializer, id=str),
        (201,),
        serializers.NewWebhookEndpointSerializer,
        headers=idempotency.HEADERS,
        example={"url": "https://hooks.example.com/orunbase", "name": "Deploy bot"},
    )
    @endpoint(MANAGE)
    def create(self, request: Request) -> HttpResponse:
        body = self.valid_body(serializers.NewWebhookEndpointSerializer)
        fields = dict(body)
        project = self.project_in_body(fields.pop("project"))

        def change() -> idempotency.Result:
            row = endpoints.create(self.access, project, **fields)
            return {"endpoint": present(WebhookEndpointSerializer, row), "id": row.id}  # where `orun mcp` reads it

        return envelope(idempotency.once(self, body, change), 201)

    @described("An endpoint", _ENDPOINT)
    @endpoint(MANAGE)
    def retrieve(self, request: Request, endpoint_id: str) -> HttpResponse:
        return _reply(self.endpoint_with(endpoint_id))

    @described(
        "Change the fields that are given",
        _ENDPOINT,
        body=serializers.WebhookEndpointChangeSerializer,
        example={"name": "Release bot"},
    )
    @endpoint(MANAGE)
    def update(self, request: Request, endpoint_id: str) -> HttpResponse:
        row = self.endpoint_with(endpoint_id)
        endpoints.update(self.access, row, **self.valid_body(serializers.WebhookEndpointChangeSerializer))
        return _reply(row)

    @described("Delete an endpoint, with its subscriptions and deliveries", DELETED)
    @endpoint(MANAGE)
    def destroy(self, request: Request, endpoint_id: str) -> HttpResponse:
        endpoints.delete(self.access, self.endpoint_with(endpoint_id))
        return envelope({"deleted": True})

    @described(
        "Stop sending to an endpoint",
        _ENDPOINT,
        body=serializers.WebhookDisablingSerializer,
        example={"reason": "The receiver is moving"},
    )
    @endpoint(MANAGE)
    def disable(self, request: Request, endpoint_id: str) -> HttpResponse:
        row = self.endpoint_with(endpoint_id)
        endpoints.disable(self.access, row, **self.valid_body(serializers.WebhookDisablingSerializer, optional=True))
        return _reply(row)

    @described("Send to an endpoint again, from the next event on", _ENDPOINT)
    @endpoint(MANAGE)
    def enable(self, request: Request, endpoint_id: str) -> HttpResponse:
        endpoints.enable(self.access, row := self.endpoint_with(endpoint_id))
        return _reply(row)

    @described(
        "Make a new signing secret. The last one signs too, for a day",
        enveloped(endpoint=WebhookEndpointSerializer, secret=str, previousSecretExpiresAt=TIME, gracePeriodSeconds=int),
    )
    @endpoint(MANAGE)
    def rotate_secret(self, request: Request, endpoint_id: str) -> HttpResponse:
        secret = endpoints.rotate_secret(self.access, row := self.endpoint_with(endpoint_id))
        return envelope(
            {
                "endpoint": present(WebhookEndpointSerializer, row),
                "secret": secret,
                "previousSecretExpiresAt": clock.rfc3339(credentials.grace_ends_at(row)),
                "gracePeriodSeconds": int(credentials.GRACE.total_seconds()),
            }
        )
