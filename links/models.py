from django.db import models

from orunbase.accounts.models import Organization, Project
from orunbase.core import clock
from orunbase.core.columns import PrefixedIdField

_ACTIVE = models.Q(removed_at=None)


class LinkQuerySet(models.QuerySet["Link"]):
    def active(self) -> "LinkQuerySet":
        return self.filter(_ACTIVE, organization__deleted_at=None).select_related("organization", "project")


class Link(models.Model):
    """Binds a git remote to a project. A removed one stays, marked, for the triggers and tokens that name it."""

    id = PrefixedIdField("wsl")
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="links")
    project = models.ForeignKey(Project, models.CASCADE, related_name="links")
    remote_url = models.CharField("remote", max_length=512)
    # These are the caller's word, so they are unique only within an organization.
    provider = models.CharField(max_length=32, blank=True)
    provider_repo_id = models.CharField("repository id", max_length=255, blank=True, db_index=True)
    provider_owner_id = models.CharField("owner id", max_length=255, blank=True)
    provider_owner_login = models.CharField("owner", max_length=255, blank=True)
    sealed_webhook_secret = models.BinaryField(null=True)
    creator_id = models.CharField(max_length=40)
    creator_kind = models.CharField(max_length=20)
    creator_name = models.CharField("linked by", max_length=255)
    created_at = models.DateTimeField(default=clock.now, editable=False)
    last_seen_at = models.DateTimeField(null=True, editable=False)
    removed_at = models.DateTimeField(null=True, editable=False)

    objects = LinkQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["remote_url", "organization"], condition=_ACTIVE, name="link_of_remote"),
            models.UniqueConstraint(fields=["project"], condition=_ACTIVE, name="link_of_project"),
            models.UniqueConstraint(
                fields=["organization", "provider_repo_id"],
                condition=_ACTIVE & ~models.Q(provider_repo_id=""),
                name="link_of_repository",
            ),
        )

    def __str__(self) -> str:
        return self.remote_url


class Trigger(models.Model):
    """A push or a pull request that a webhook reported. It starts nothing."""

    class Kind(models.TextChoices):
        PUSH = "push"
        PULL_REQUEST = "pull_request", "Pull request"

    id = PrefixedIdField("trg")
    project = models.ForeignKey(Project, models.CASCADE, related_name="triggers", db_index=False)
    link = models.ForeignKey(Link, models.CASCADE, related_name="triggers", db_index=False)
    delivery_id = models.CharField(max_length=100)
    provider = models.CharField(max_length=32)
    provider_repo_id = models.CharField("repository id", max_length=255)
    repo_full_name = models.CharField("repository", max_length=255)
    kind = models.CharField(max_length=16, choices=Kind.choices)
    action = models.CharField(max_length=16, blank=True)
    ref = models.TextField(blank=True)
    commit_sha = models.CharField("commit", max_length=64)
    base_sha = models.CharField("base commit", max_length=64, blank=True)
    pr_number = models.PositiveIntegerField("pull request", null=True)
    actor_login = models.CharField("by", max_length=255, blank=True)
    occurred_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["link", "delivery_id"], name="one_trigger_a_delivery"),)
        indexes = (models.Index(fields=["project", "occurred_at", "id"], name="triggers_by_time"),)

    def __str__(self) -> str:
        return f"{self.kind} {self.commit_sha[:7]}"
