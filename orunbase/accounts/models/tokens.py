from django.db import models

from orunbase.accounts.models.logins import Login
from orunbase.accounts.models.tenants import Organization, Project
from orunbase.accounts.models.users import User
from orunbase.accounts.policy import Role
from orunbase.core import clock


class TokenKind(models.TextChoices):
    API_KEY = "api_key", "API key"
    ACCESS = "access", "CLI access token"
    WORKFLOW = "workflow", "Workflow token"


class Token(models.Model):
    """A bearer credential. Only its SHA-256 is stored."""

    kind = models.CharField(max_length=16, choices=TokenKind.choices)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    jwt_digest = models.CharField(
        max_length=64, db_default="", editable=False, help_text="Of an issuer's JWT, which has a row for each project."
    )
    hint = models.CharField(max_length=16, editable=False, help_text="The secret's first characters.")
    actor_id = models.CharField(max_length=40, db_index=True, editable=False)
    name = models.CharField(max_length=255)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="tokens")
    login = models.ForeignKey(Login, models.CASCADE, null=True, editable=False, related_name="access_tokens")
    organization = models.ForeignKey(Organization, models.CASCADE, null=True, related_name="tokens")
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="tokens")
    role = models.CharField(max_length=16, choices=Role.choices, blank=True)
    read_scopes = models.JSONField(default=list, blank=True)
    write_scopes = models.JSONField(default=list, blank=True)
    claims = models.JSONField(default=dict, blank=True, help_text="What a workflow proved about itself.")
    created_at = models.DateTimeField(default=clock.now, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True, db_index=True)
    revoked_at = models.DateTimeField(null=True, editable=False)
    last_used_at = models.DateTimeField(null=True, editable=False)
    expiry_announced_at = models.DateTimeField(null=True, editable=False)
    disuse_announced_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["organization", "name"],
                condition=models.Q(kind="api_key", revoked_at=None),
                name="live_api_key_name",
            ),
        )
        indexes = (models.Index(fields=["jwt_digest"], condition=~models.Q(jwt_digest=""), name="token_by_jwt"),)

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> str:
        if self.expires_at and self.expires_at <= min(clock.now(), self.revoked_at or self.expires_at):
            return "expired"
        return "revoked" if self.revoked_at else "live"
