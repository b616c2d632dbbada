from typing import Any

from rest_framework.serializers import Serializer, SerializerMethodField

from orunbase.api.fields import OPTIONAL_TEXT, Flag, Integer, Text, TextOrNull, Timestamp
from orunbase.outbox import credentials
from orunbase.outbox.models import Delivery, Endpoint


class WebhookEndpointChangeSerializer(Serializer[Any]):
    url = Text(required=False)
    name = TextOrNull(required=False)
    description = TextOrNull(required=False)
    format = Text(required=False)


class NewWebhookEndpointSerializer(WebhookEndpointChangeSerializer):
    url = Text()
    projectId = Text(**OPTIONAL_TEXT, source="project")


class WebhookDisablingSerializer(Serializer[Any]):
    reason = TextOrNull(default="")


class NewWebhookSubscriptionSerializer(Serializer[Any]):
    endpointId = Text(source="endpoint_id")
    eventType = Text(source="event_type")
    projectId = Text(**OPTIONAL_TEXT, source="project")
    enabled = Flag(default=True)


class WebhookSubscriptionChangeSerializer(Serializer[Any]):
    enabled = Flag()


class _RowSerializer(Serializer[Any]):
    id = Text()
    orgId = Text(source="endpoint.organization_id")
    createdAt = Timestamp(source="created_at")
    updatedAt = Timestamp(source="updated_at")


class WebhookEndpointSerializer(_RowSerializer):
    orgId = Text(source="organization_id")
    projectId = Text(source="project_id", allow_null=True)
    url = SerializerMethodField()
    name = TextOrNull()
    description = TextOrNull()
    format = Text()
    status = Text()
    disabledReason = TextOrNull(source="disabled_reason")
    disabledAt = Timestamp(source="disabled_at", allow_null=True)
    secretVersion = Integer(source="secret_version")
    secretLastRotatedAt = Timestamp(source="secret_rotated_at", allow_null=True)

    def get_url(self, endpoint: Endpoint) -> str:
        return credentials.of(endpoint).url


class WebhookSubscriptionSerializer(_RowSerializer):
    endpointId = Text(source="endpoint_id")
    projectId = Text(source="project_id", allow_null=True)
    eventType = Text(source="event_type")
    enabled = Flag()


class WebhookDeliverySerializer(_RowSerializer):
    endpointId = Text(source="endpoint_id")
    subscriptionId = TextOrNull(source="subscription_id")
    eventId = Text(source="event.event_id")
    eventType = Text(source="event_type")
    status = Text()
    attemptNumber = SerializerMethodField()
    httpStatusCode = Integer(source="http_status", allow_null=True)
    failureReason = TextOrNull(source="failure")
    idempotencyKey = SerializerMethodField()
    nextRetryAt = Timestamp(source="next_retry_at", allow_null=True)
    completedAt = Timestamp(source="completed_at", allow_null=True)

    def get_attemptNumber(self, delivery: Delivery) -> int:
        return max(delivery.tries, 1)

    def get_idempotencyKey(self, delivery: Delivery) -> str:
        return f"{delivery.endpoint_id}:{delivery.event.event_id}"
