from django.db.models import QuerySet
from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.api import idempotency, paging
from orunbase.api.fields import present
from orunbase.api.replies import envelope
from orunbase.api.shapes import described, enveloped, page_of, page_query
from orunbase.api.views import endpoint
from orunbase.outbox import serializers, subscriptions
from orunbase.outbox.endpoints import MANAGE
from orunbase.outbox.models import Subscription
from orunbase.outbox.serializers import WebhookSubscriptionSerializer
from orunbase.outbox.views.base import DELETED, WebhookView, found, reply

_SUBSCRIPTION = enveloped(subscription=WebhookSubscriptionSerializer)
_PAGE = page_of("subscriptions", WebhookSubscriptionSerializer)


def _page(request: Request, rows: QuerySet[Subscription]) -> HttpResponse:
    return paging.newest_first(request.query_params, rows).reply("subscriptions", WebhookSubscriptionSerializer)


class WebhookSubscriptions(WebhookView):
    def _rows(self) -> QuerySet[Subscription]:
        return Subscription.objects.filter(endpoint__in=self.in_reach).select_related("endpoint")

    def _one(self, subscription_id: str) -> Subscription:
        return found(self._rows(), subscription_id, subscriptions.no_subscription())

    @described("Subscriptions, newest first", _PAGE, query=page_query())
    @endpoint(MANAGE)
    def list(self, request: Request) -> HttpResponse:
        return _page(request, self._rows())

    @described("An endpoint's subscriptions, newest first", _PAGE, query=page_query())
    @endpoint(MANAGE)
    def of_endpoint(self, request: Request, endpoint_id: str) -> HttpResponse:
        return _page(request, self.endpoint_with(endpoint_id).subscriptions.all())

    @described(
        "Subscribe an endpoint to a type of event, to `PREFIX.*` or to `*`",
        _SUBSCRIPTION,
        (201,),
        serializers.NewWebhookSubscriptionSerializer,
        headers=idempotency.HEADERS,
        example={"endpointId": "$ENDPOINT_ID", "eventType": "deployment.*"},
    )
    @endpoint(MANAGE)
    def create(self, request: Request) -> HttpResponse:
        body = self.valid_body(serializers.NewWebhookSubscriptionSerializer)

        def change() -> idempotency.Result:
            target, project = self.endpoint_with(body["endpoint_id"]), self.project_in_body(body["project"])
            row = subscriptions.create(self.access, target, body["event_type"], project, enabled=body["enabled"])
            return {"subscription": present(WebhookSubscriptionSerializer, row)}

        return envelope(idempotency.once(self, body, change), 201)

    @described("A subscription", _SUBSCRIPTION)
    @endpoint(MANAGE)
    def retrieve(self, request: Request, subscription_id: str) -> HttpResponse:
        return reply("subscription", WebhookSubscriptionSerializer, self._one(subscription_id))

    @described(
        "Pause or resume a subscription",
        _SUBSCRIPTION,
        body=serializers.WebhookSubscriptionChangeSerializer,
        example={"enabled": False},
    )
    @endpoint(MANAGE)
    def update(self, request: Request, subscription_id: str) -> HttpResponse:
        row = self._one(subscription_id)
        subscriptions.set_enabled(self.access, row, **self.valid_body(serializers.WebhookSubscriptionChangeSerializer))
        return reply("subscription", WebhookSubscriptionSerializer, row)

    @described("Delete a subscription", DELETED)
    @endpoint(MANAGE)
    def destroy(self, request: Request, subscription_id: str) -> HttpResponse:
        subscriptions.delete(self.access, self._one(subscription_id))
        return envelope({"deleted": True})
