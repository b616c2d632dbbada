from datetime import datetime

from django.db import models

from orunbase.accounts.models import AuditEntry, Organization, Project
from orunbase.core import clock
from orunbase.core.columns import PrefixedIdField


class Endpoint(models.Model):
    """A URL that events are sent to. Its row is the lock for changes to it and to its subscriptions."""

    id = PrefixedIdField("whe")
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="webhook_endpoints")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=100, blank=True)
    description = models.CharField(max_length=500, blank=True)
    format = models.CharField(max_length=16, default="json", help_text="One of `formats.known`.")
    sealed = models.BinaryField(help_text="Its URL and its secrets, as `credentials` stores them.")
    secret_version = models.IntegerField(default=1)
    secret_rotated_at = models.DateTimeField(null=True)
    failures = models.IntegerField(default=0, help_text="Deliveries that have failed since the last success.")
    disabled_at = models.DateTimeField(null=True)
    disabled_reason = models.CharField(max_length=500, blank=True)
    deleted_at = models.DateTimeField(null=True, help_text="Its deliveries are being removed in batches.")
    created_at = models.DateTimeField(default=clock.now)
    updated_at = models.DateTimeField(default=clock.now)

    class Meta:
        verbose_name = "webhook"

    def __str__(self) -> str:
        """Never the URL, which is often a credential."""
        return self.name or self.id

    @property
    def status(self) -> str:
        return "disabled" if self.disabled_at else "active"


class Subscription(models.Model):
    id = PrefixedIdField("whs")
    endpoint = models.ForeignKey(Endpoint, models.CASCADE, related_name="subscriptions")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    event_type = models.CharField(max_length=66, help_text="A type, PREFIX.* or *.")
    enabled = models.BooleanField(default=True)
    after_event = models.BigIntegerField(default=0, help_text="The audit entry that records its start.")
    created_at = models.DateTimeField(default=clock.now)
    updated_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.event_type


class Status(models.TextChoices):
    PENDING = "pending"
    RETRYING = "retrying"
    SUCCESS = "success"
    FAILED = "failed"


class Outgoing(models.Model):
    """What `tries` needs of anything that is sent until it arrives."""

    status = models.CharField(max_length=8, choices=Status.choices, default=Status.PENDING)
    tries = models.IntegerField(default=0, help_text="How many have begun.")
    due_at = models.DateTimeField(null=True, help_text="When any worker may try it next. Null once it has ended.")
    failure = models.CharField(max_length=200, blank=True, help_text="Of the last try.")
    created_at = models.DateTimeField(default=clock.now)
    updated_at = models.DateTimeField(default=clock.now)

    class Meta:
        abstract = True

    @property
    def next_retry_at(self) -> datetime | None:
        return self.due_at if self.status == Status.RETRYING else None

    @property
    def completed_at(self) -> datetime | None:
        return None if self.due_at else self.updated_at


class Delivery(Outgoing):
    """One event on its way to one endpoint. The body is made for each try, so none is stored."""

    id = PrefixedIdField("whd")
    endpoint = models.ForeignKey(Endpoint, models.CASCADE, related_name="deliveries", db_index=False)
    # Not checked, as the release before this table purges audit entries without knowing it.
    event = models.ForeignKey(AuditEntry, models.CASCADE, related_name="deliveries", db_constraint=False)
    event_type = models.CharField(max_length=64)
    subscription_id = models.CharField(max_length=40, blank=True, help_text="It may be gone. A test has none.")
    http_status = models.IntegerField(null=True)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = (
            models.Index(fields=["created_at", "id"], name="delivery_feed"),
            models.Index(fields=["endpoint", "created_at", "id"], name="delivery_by_endpoint"),
            models.Index(
                fields=["endpoint", "status", "due_at"], condition=models.Q(due_at__isnull=False), name="delivery_due"
            ),
        )

    def __str__(self) -> str:
        return f"delivery of {self.event_type}"
