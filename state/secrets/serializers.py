from typing import Any

from rest_framework.serializers import JSONField, Serializer, SerializerMethodField, ValidationError

from orunbase.api.fields import (
    OPTIONAL,
    OPTIONAL_TEXT,
    Choice,
    Content,
    Flag,
    Integer,
    Items,
    Text,
    TextOrNull,
    Timestamp,
)
from orunbase.core import clock
from state.runs.serializers import LeaseSerializer
from state.secrets import references, rotation, values
from state.secrets.managing import KEY_RULE
from state.secrets.models import RungKind, Secret, SecretVersion
from state.secrets.resolution import MAX_REFERENCES, Served

MAX_BATCH = 100
MAX_VERSION = 999_999_999


class Value(Content):
    def to_internal_value(self, data: Any) -> str:
        if not values.is_valid(data):
            raise ValidationError(values.RULE)
        return str(data)

    def run_validation(self, data: Any = None) -> Any:
        return self.to_internal_value(data)


class NewSecretSerializer(Serializer[Any]):
    secretKey = Text()
    value = Value()
    displayName = Text(max_length=255, **OPTIONAL_TEXT)
    rotationPolicy = Text(max_length=255, **OPTIONAL_TEXT)
    personal = Flag(**OPTIONAL)
    overridable = Flag(**OPTIONAL)


class ImportSerializer(Serializer[Any]):
    """Each item is `{secretKey, value}`, and a bad one fails alone."""

    secrets = Items(child=JSONField(allow_null=True), min_length=1, max_length=MAX_BATCH)


class RotationSerializer(Serializer[Any]):
    value = Value()


class RevealSerializer(Serializer[Any]):
    reason = Text(max_length=1000)
    version = Integer(min_value=0, max_value=MAX_VERSION, **OPTIONAL)


class SyncSerializer(Serializer[Any]):
    secretKey = Text()
    version = Integer(min_value=0, max_value=MAX_VERSION, **OPTIONAL)
    target = Text(max_length=512)
    entityRef = Text(max_length=512, **OPTIONAL_TEXT)
    runId = Text(max_length=256, **OPTIONAL_TEXT)

    def validate_secretKey(self, key: str) -> str:
        if not references.KEY.fullmatch(key):
            raise ValidationError(KEY_RULE)
        return key


class HolderSerializer(LeaseSerializer):
    jobId = Text(max_length=256)


class ResolveSerializer(HolderSerializer):
    refs = Items(child=Content(), max_length=MAX_REFERENCES, **OPTIONAL)
    optionalRefs = Items(child=Content(), max_length=MAX_REFERENCES, **OPTIONAL)


class OutputSerializer(Serializer[Any]):
    key = Text()
    value = Value()

    def validate_key(self, key: str) -> str:
        if not references.OUTPUT_KEY.fullmatch(key):
            raise ValidationError("Must be a capital letter and then up to 127 of A-Z, 0-9 and _.")
        return key


class OutputsSerializer(HolderSerializer):
    secrets = Items(child=OutputSerializer(), min_length=1, max_length=MAX_BATCH)

    def validate_secrets(self, outputs: list[dict[str, str]]) -> dict[str, str]:
        by_key = {output["key"]: output["value"] for output in outputs}
        if len(by_key) < len(outputs):
            raise ValidationError("Each key may come only once.")
        return by_key


class SecretSerializer(Serializer[Secret]):
    id = Text()
    secretKey = Text(source="key")
    displayName = TextOrNull(source="display_name")
    scope = Choice(RungKind.values)
    scopeKind = SerializerMethodField()
    version = Integer()
    status = Choice(["active", "revoked"])
    personal = SerializerMethodField()
    overridable = Flag()
    rotationPolicy = TextOrNull(source="rotation_policy")
    rotationDueAt = SerializerMethodField()
    lastRotatedAt = Timestamp(source="last_rotated_at", allow_null=True)
    lastUsedAt = Timestamp(source="last_used_at", allow_null=True)
    createdAt = Timestamp(source="created_at")

    def get_scopeKind(self, secret: Secret) -> str:
        return "environment" if secret.environment_id else "project" if secret.project_id else "organization"

    def get_personal(self, secret: Secret) -> bool:
        return secret.owner_id is not None

    def get_rotationDueAt(self, secret: Secret) -> str | None:
        return clock.rfc3339(rotation.due_at(secret))


class WinnerSerializer(SecretSerializer):
    servesFrom = Choice(RungKind.values, source="scope", required=False)


class VersionSerializer(Serializer[SecretVersion]):
    version = Integer(source="number")
    status = Choice(["active", "revoked"], source="secret.status")
    createdAt = Timestamp(source="created_at")
    createdBy = Text(source="creator_id")


class ServedSerializer(Serializer[Served]):
    key = Text(source="secret.key")
    version = Integer()
    scope = Choice(RungKind.values, source="secret.scope")
    personal = SerializerMethodField()
    decisionId = Text(source="decision_id")

    def get_personal(self, served: Served) -> bool:
        return served.secret.owner_id is not None


class WrittenSerializer(Serializer[Secret]):
    key = Text()
    version = Integer()
