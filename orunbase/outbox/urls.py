from django.urls import include, path

from orunbase.outbox.views.deliveries import WebhookDeliveries as Deliveries
from orunbase.outbox.views.endpoints import WebhookEndpoints as Endpoints
from orunbase.outbox.views.subscriptions import WebhookSubscriptions as Subscriptions

_ONE = {"get": "retrieve", "patch": "update", "delete": "destroy"}
_webhooks = [
    path("endpoints", Endpoints.as_view({"get": "list", "post": "create"})),
    path("endpoints/<endpoint_id>", Endpoints.as_view(_ONE)),
    path("endpoints/<endpoint_id>/disable", Endpoints.as_view({"post": "disable"})),
    path("endpoints/<endpoint_id>/enable", Endpoints.as_view({"post": "enable"})),
    path("endpoints/<endpoint_id>/rotate-secret", Endpoints.as_view({"post": "rotate_secret"})),
    path("endpoints/<endpoint_id>/test", Deliveries.as_view({"post": "test"})),
    path("endpoints/<endpoint_id>/subscriptions", Subscriptions.as_view({"get": "of_endpoint"})),
    path("endpoints/<endpoint_id>/delivery-attempts", Deliveries.as_view({"get": "list"})),
    path("subscriptions", Subscriptions.as_view({"get": "list", "post": "create"})),
    path("subscriptions/<subscription_id>", Subscriptions.as_view(_ONE)),
    path("delivery-attempts/<delivery_id>", Deliveries.as_view({"get": "retrieve"})),
    path("delivery-attempts/<delivery_id>/replay", Deliveries.as_view({"post": "replay"})),
]

organization = [path("webhooks/", include(_webhooks)), path("projects/<project>/webhooks/", include(_webhooks))]
