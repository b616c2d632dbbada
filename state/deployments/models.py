"""Every table here names an environment by its slug."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.contrib.admin.utils import quote
from django.db import models

from orunbase.accounts.models import Membership, Organization, Project
from orunbase.core import clock
from orunbase.core.columns import ByteOrderedField, PrefixedIdField


def usual_events() -> list[str]:
    return ["push", "workflow_dispatch", "schedule", "release"]


def admins() -> dict[str, str]:
    return {"role:admin": ""}


class Others(models.TextChoices):
    REFUSE = "refuse"
    PREVIEW = "preview"


class Protection(models.Model):
    """The rules of one environment. Its row is the lock for every grant there, taken after the run's."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="protections", db_index=False)
    environment = ByteOrderedField(max_length=100)
    allowed_refs = models.JSONField(default=list)
    allowed_events = models.JSONField(default=usual_events)
    deployers = models.JSONField(default=admins, help_text="Each name, with the id of its holder when it was saved.")
    approvals = models.IntegerField(default=0)
    approvers = models.JSONField(default=admins, help_text="As the deployers are.")
    allow_self_approval = models.BooleanField(default=False)
    wait_seconds = models.IntegerField(default=1800)
    others = models.CharField(max_length=8, choices=Others.choices, default=Others.REFUSE)
    preview_secrets = models.JSONField(default=list)
    preview_state = models.BooleanField(default=False)
    plan_jobs = models.JSONField(default=list)
    refuse_outdated = models.BooleanField(default=True)
    freeze_reason = models.CharField(max_length=500, blank=True)
    freeze_until = models.DateTimeField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["project", "environment"], name="one_protection"),)

    def __str__(self) -> str:
        return self.environment

    def is_frozen(self, now: datetime) -> bool:
        return bool(self.freeze_reason) and (self.freeze_until is None or now < self.freeze_until)

    @property
    def freeze(self) -> dict[str, Any] | None:
        return {"reason": self.freeze_reason, "until": self.freeze_until} if self.is_frozen(clock.now()) else None


class Status(models.TextChoices):
    AWAITING_APPROVAL = "awaiting_approval", "Awaiting approval"
    PENDING = "pending"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    REJECTED = "rejected"
    SUPERSEDED = "superseded"
    CANCELED = "canceled"
    IDLE = "idle"


UNDER_WAY = (Status.AWAITING_APPROVAL, Status.PENDING, Status.RUNNING)


class Deployment(models.Model):
    """The part of one run that lies in one environment. Only `review_at` changes without that run's lock."""

    id = PrefixedIdField("dep")
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="deployments", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="deployments", db_index=False)
    environment = ByteOrderedField(max_length=100)
    run_key = models.BigIntegerField(help_text="The run's primary key, which rises with each new run.")
    run_id = models.CharField(max_length=26)
    starter_id = models.CharField(max_length=40)
    starter_kind = models.CharField(max_length=20)
    starter_name = models.CharField(max_length=255)
    git_commit = models.CharField(max_length=255, blank=True)
    git_ref = models.CharField(max_length=512, blank=True)
    pipeline = models.JSONField(null=True, help_text="What CI proved about itself: the fields of a starters.Pipeline.")
    # These two repeat the pipeline's, so that an index finds the later pipelines of a repository.
    repository_id = models.CharField(max_length=255, blank=True)
    pipeline_number = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(default=clock.now)

    # The rest follows from the run's jobs, and `state.runs.reporting` brings it up to date.
    status = models.CharField(max_length=20, choices=Status.choices, default=Status.PENDING)
    started_at = models.DateTimeField(null=True, help_text="Its first grant, plan jobs aside.")
    finished_at = models.DateTimeField(null=True)
    reported_at = models.DateTimeField(null=True)
    review_at = models.DateTimeField(null=True, help_text="When its status may change although no job has.")
    announced_failure_at = models.DateTimeField(null=True, help_text="The job failure that it last announced.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["run_key", "environment"], name="one_deployment"),)
        indexes = (
            models.Index(fields=["created_at", "id"], name="deployment_feed"),
            models.Index(fields=["organization", "created_at", "id"], name="deployment_by_organization"),
            models.Index(fields=["organization", "status", "created_at", "id"], name="deployment_by_status"),
            models.Index(fields=["project", "created_at", "id"], name="deployment_by_project"),
            models.Index(fields=["project", "status", "created_at", "id"], name="deployment_by_project_status"),
            models.Index(fields=["project", "environment", "created_at", "id"], name="deployment_by_environment"),
            models.Index(fields=["project", "environment", "status"], name="deployment_queue"),
            models.Index(fields=["project", "environment", "run_key"], name="deployment_by_run_order"),
            models.Index(
                fields=["project", "environment", "repository_id", "pipeline_number"],
                condition=models.Q(pipeline_number__isnull=False),
                name="deployment_by_pipeline",
            ),
            models.Index(fields=["run_id"], name="deployment_by_run"),
            models.Index(fields=["review_at"], condition=models.Q(review_at__isnull=False), name="deployment_reviews"),
        )

    def __str__(self) -> str:
        return f"{self.run_id} to {self.environment}"

    @property
    def is_verified(self) -> bool:
        return self.pipeline is not None

    @property
    def is_blocked(self) -> bool:
        """It never began, as a job before it failed."""
        return self.status == Status.FAILED and self.started_at is None

    @property
    def word(self) -> str:
        """Its status, as the console says it."""
        return "blocked" if self.is_blocked else self.status

    @property
    def url(self) -> str:
        return f"{settings.PUBLIC_URL}/admin/deployments/deployment/{quote(self.id)}/change/"


class Part(models.Model):
    """One component of a deployment. Written by the thousand, which a checked foreign key would slow."""

    deployment = models.ForeignKey(
        Deployment, models.CASCADE, related_name="parts", db_index=False, db_constraint=False
    )
    component = ByteOrderedField(max_length=256, blank=True)
    took_turn = models.BooleanField(db_default=False)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["deployment", "component"], name="one_part"),)
        indexes = (models.Index(fields=["component"], name="part_by_component"),)

    def __str__(self) -> str:
        return self.component


class Decision(models.Model):
    """An approval or a rejection. A repeated approval renews one that has lapsed."""

    class Kind(models.TextChoices):
        APPROVED = "approved"
        REJECTED = "rejected"

    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="decisions", db_index=False)
    actor_id = models.CharField(max_length=40)
    actor_kind = models.CharField(max_length=20)
    actor_name = models.CharField(max_length=255)
    kind = models.CharField(max_length=8, choices=Kind.choices)
    comment = models.TextField(blank=True)
    decided_at = models.DateTimeField(default=clock.now)

    class Meta:
        ordering = ("decided_at", "id")
        constraints = (models.UniqueConstraint(fields=["deployment", "actor_id", "kind"], name="one_decision"),)

    def __str__(self) -> str:
        return f"{self.kind} by {self.actor_name}"


class Component(models.Model):
    """One component in one environment: what is live, and whose turn it is."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="deployed_components", db_index=False)
    environment = ByteOrderedField(max_length=100)
    name = ByteOrderedField(max_length=256, blank=True)
    live = models.ForeignKey(Deployment, models.CASCADE, null=True, related_name="live_components")
    live_since = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True, help_text="When a deployment of it last failed.")
    turn = models.ForeignKey(Deployment, models.CASCADE, null=True, related_name="+", help_text="The last to take it.")
    lease_ended_at = models.DateTimeField(null=True, help_text="Of the deployment that has the turn.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["project", "environment", "name"], name="one_component"),)
        indexes = (models.Index(fields=["project", "name"], name="component_by_name"),)

    def __str__(self) -> str:
        return self.name

    @property
    def failed_since(self) -> bool:
        return self.failed_at is not None and (self.live_since is None or self.failed_at > self.live_since)


class CiAccount(models.Model):
    """Who a member is at the CI provider, so that they cannot approve a pipeline that they set off."""

    # Not checked, as the release before this table removes members without knowing it.
    membership = models.OneToOneField(Membership, models.CASCADE, related_name="ci_account", db_constraint=False)
    login = models.CharField(max_length=255)
    provider_id = models.CharField(
        max_length=255, blank=True, help_text="Noted from their first run. It outlasts a rename."
    )

    class Meta:
        verbose_name = "CI account"

    def __str__(self) -> str:
        return self.login
