from collections.abc import Callable

from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.api import idempotency, paging
from orunbase.api.shapes import described, enveloped, page_of, page_query
from orunbase.api.views import endpoint
from orunbase.api.waiting import Wait
from orunbase.outbox import deliveries
from orunbase.outbox.endpoints import MANAGE
from orunbase.outbox.filters import DeliveryFilter
from orunbase.outbox.models import Delivery
from orunbase.outbox.serializers import WebhookDeliverySerializer
from orunbase.outbox.views.base import WebhookView, found, reply

FIRST_TRY_SECONDS = 12  # a little longer than a try may take

_DELIVERY = enveloped(deliveryAttempt=WebhookDeliverySerializer)


class WebhookDeliveries(WebhookView):
    def _one(self, delivery_id: str) -> Delivery:
        return found(Delivery.objects.filter(endpoint__in=self.in_reach), delivery_id, deliveries.no_delivery())

    def _reply(self, delivery_id: str, status: int) -> HttpResponse:
        return reply("deliveryAttempt", WebhookDeliverySerializer, self._one(delivery_id), status)

    def _after_first_try(self, add: Callable[[], Delivery]) -> HttpResponse:
        """The sender makes that try, so this request holds no thread while the receiver is slow."""
        added = idempotency.once(self, None, lambda: {"id": add().id})["id"]
        return Wait(deliveries.watch_first_try(added), lambda _: self._reply(added, 201), seconds=FIRST_TRY_SECONDS)

    @described(
        "An endpoint's deliveries, newest first",
        page_of("deliveryAttempts", WebhookDeliverySerializer),
        query=page_query(DeliveryFilter),
    )
    @endpoint(MANAGE)
    def list(self, request: Request, endpoint_id: str) -> HttpResponse:
        rows, query = self.endpoint_with(endpoint_id).deliveries.prefetch_related("event"), request.query_params
        page = paging.newest_first(query, paging.filtered(DeliveryFilter, query, rows))
        return page.reply("deliveryAttempts", WebhookDeliverySerializer)

    @described("A delivery", _DELIVERY)
    @endpoint(MANAGE)
    def retrieve(self, request: Request, delivery_id: str) -> HttpResponse:
        return self._reply(delivery_id, 200)

    @described("Send its event again, and wait for the first try", _DELIVERY, (201,), headers=idempotency.HEADERS)
    @endpoint(MANAGE)
    def replay(self, request: Request, delivery_id: str) -> HttpResponse:
        return self._after_first_try(lambda: deliveries.replay(self.access, self._one(delivery_id)))

    @described("Send a test event, and wait for its one try", _DELIVERY, (201,), headers=idempotency.HEADERS)
    @endpoint(MANAGE)
    def test(self, request: Request, endpoint_id: str) -> HttpResponse:
        return self._after_first_try(lambda: deliveries.send_test(self.access, self.endpoint_with(endpoint_id)))
