from django.db import models

from orunbase.accounts.models.tenants import Organization, Project
from orunbase.core import clock
from orunbase.core.columns import JsonMember

SECRET_SERVED = models.Q(action="secret.served")
SECRET_ID = JsonMember("details", member="secret_id")


class AuditEntry(models.Model):
    """One administrative change, or one use of a secret. Changes to people have no organization."""

    organization = models.ForeignKey(Organization, models.CASCADE, null=True, related_name="+", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(default=clock.now)
    request_id = models.CharField(max_length=32, blank=True)
    actor_id = models.CharField(max_length=40)
    actor_kind = models.CharField(max_length=20)
    actor_name = models.CharField(max_length=255)
    action = models.CharField(max_length=64)
    target = models.TextField(blank=True)
    details = models.JSONField(default=dict)
    unsent = models.BooleanField(default=True, db_default=False, help_text="The outbox has not seen it yet.")

    class Meta:
        verbose_name_plural = "audit trail"
        indexes = (
            models.Index(fields=["organization", "id"], name="audit_by_organization"),
            models.Index(fields=["action", "organization"], name="audit_by_action"),
            models.Index(fields=["id"], condition=models.Q(unsent=True), name="audit_unsent"),
            models.Index(SECRET_ID, "id", condition=SECRET_SERVED, name="audit_by_served_secret"),
        )

    def __str__(self) -> str:
        return f"{self.action} {self.target}"

    @property
    def event_id(self) -> str:
        return f"evt_{self.pk}"
