from typing import Any

from rest_framework.serializers import DictField, Serializer, SerializerMethodField, ValidationError

from orunbase.accounts import security_events
from orunbase.accounts.models import AuditEntry
from orunbase.api.fields import OPTIONAL_TEXT, Choice, Integer, Text, TextOrNull, Timestamp
from orunbase.signin.grants import DEVICE_POLL_SECONDS

_SECRET_OF_GRANT_TYPE = {"cli_code": "cliCode", "refresh_token": "refreshToken"}


class StartSerializer(Serializer[Any]):
    host = Text(**OPTIONAL_TEXT)


class BrowserStartedSerializer(Serializer[Any]):
    authorizeUrl = Text(source="url")
    cliCode = Text(source="poll_code")
    expiresAt = Timestamp(source="expires_at")


class DeviceStartedSerializer(Serializer[Any]):
    deviceCode = Text(source="poll_code")
    userCode = Text(source="approval_code")
    verificationUrl = Text(source="url")
    interval = Integer(default=DEVICE_POLL_SECONDS)
    expiresAt = Timestamp(source="expires_at")


class DevicePollSerializer(Serializer[Any]):
    deviceCode = Text(trim_whitespace=True)


class RevokeSerializer(Serializer[Any]):
    refreshToken = Text(trim_whitespace=True, **OPTIONAL_TEXT)


class TokenRequestSerializer(RevokeSerializer):
    grantType = Choice(list(_SECRET_OF_GRANT_TYPE))
    cliCode = Text(trim_whitespace=True, **OPTIONAL_TEXT)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        needed = _SECRET_OF_GRANT_TYPE[attrs["grantType"]]
        if not attrs[needed]:
            raise ValidationError({needed: "Required for this grantType."})
        return attrs


class ProfileSerializer(Serializer[Any]):
    """A person, or the actor of a machine, which has no email address."""

    id = Text()
    email = Text(allow_null=True)
    displayName = Text(source="name")


class ProfileChangeSerializer(Serializer[Any]):
    displayName = TextOrNull(required=False)


class LoginSerializer(Serializer[Any]):
    id = Text()
    host = TextOrNull()
    createdAt = Timestamp(source="created_at")
    lastUsedAt = Timestamp(source="last_used_at")
    expiresAt = Timestamp(source="expires_at")
    revokedAt = Timestamp(source="ended_at", allow_null=True)


class SecurityEventSerializer(Serializer[Any]):
    id = Text(source="event_id")
    eventType = Text(source="action")
    outcome = SerializerMethodField()
    occurredAt = Timestamp(source="created_at")
    requestId = TextOrNull(source="request_id")
    ip = TextOrNull(source="details.address")
    userAgent = TextOrNull(source="details.user_agent")
    metadata = DictField(source="details")

    def get_outcome(self, entry: AuditEntry) -> str:
        return "failure" if entry.action in security_events.FAILURES else "success"


class MembershipSerializer(Serializer[Any]):
    id = Text(source="organization.id")
    workspaceRef = Text(source="organization.ref")
    slug = Text(source="organization.slug")
    name = Text(source="organization.name")
    role = Text()


class SessionSerializer(Serializer[Any]):
    accessToken = Text(source="access_secret")
    expiresAt = Timestamp(source="access_token.expires_at")
    refreshToken = Text(source="refresh_secret")
    refreshExpiresAt = Timestamp(source="login.expires_at")
    user = ProfileSerializer(source="login.user")
    orgs = MembershipSerializer(source="memberships", many=True)
