import secrets
from datetime import datetime

from django.db import models

from orunbase.accounts.models.users import User
from orunbase.accounts.policy import PROJECT_ROLES, Role, role_in_project
from orunbase.core import clock
from orunbase.core.columns import ByteOrderedField, PrefixedIdField
from orunbase.core.ids import CROCKFORD

MAX_CLAIM_WAIT_SECONDS = 1800
FROM_GROUPS = "It follows the person's groups at the identity provider. A change by hand ends that."


def new_workspace_ref() -> str:
    return "ws_" + "".join(secrets.choice(CROCKFORD) for _ in range(8))


class OrganizationQuerySet(models.QuerySet["Organization"]):
    def live(self) -> "OrganizationQuerySet":
        return self.filter(deleted_at=None)


class Organization(models.Model):
    """A tenant, which the CLI calls a workspace. A deleted one stays, marked, until it is purged."""

    id = PrefixedIdField("org")
    ref = models.CharField("workspace ref", max_length=11, unique=True, default=new_workspace_ref, editable=False)
    slug = ByteOrderedField(max_length=63)
    name = models.CharField(max_length=100)
    run_retention_days = models.PositiveIntegerField(
        null=True, blank=True, help_text="How long finished runs and their logs stay. Empty keeps them for ever."
    )
    audit_retention_days = models.PositiveIntegerField(null=True, blank=True)
    delivery_retention_days = models.PositiveIntegerField(null=True, blank=True)
    tfstate_retention_days = models.PositiveIntegerField(null=True, blank=True)
    requires_factor = models.BooleanField(default=False, db_default=False)
    max_sign_in_hours = models.PositiveIntegerField(null=True, blank=True)
    recent_sign_in_minutes = models.PositiveIntegerField(null=True, blank=True)
    hides_checklist = models.BooleanField(default=False, db_default=False)
    # Empty is the server's default, and 0 is no quota.
    quota_stored_bytes = models.PositiveBigIntegerField(null=True, blank=True)
    quota_runs_per_day = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(default=clock.now, editable=False)
    deleted_at = models.DateTimeField(null=True, editable=False)

    objects = OrganizationQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["slug"], condition=models.Q(deleted_at=None), name="organization_slug"),
        )

    def __str__(self) -> str:
        return self.slug


class Membership(models.Model):
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="memberships", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role.choices)
    from_groups = models.BooleanField(default=False, db_default=False, help_text=FROM_GROUPS)
    created_at = models.DateTimeField(default=clock.now, editable=False)

    class Meta:
        verbose_name = "member"
        constraints = (models.UniqueConstraint(fields=["organization", "user"], name="one_membership"),)

    def __str__(self) -> str:
        return f"{self.user} in {self.organization}"


class Archivable(models.Model):
    created_at = models.DateTimeField(default=clock.now, editable=False)
    archived_at = models.DateTimeField(null=True, editable=False)
    changed_at = models.DateTimeField(null=True, editable=False, help_text="Null if it is as it was created.")

    class Meta:
        abstract = True

    @property
    def status(self) -> str:
        return "archived" if self.archived_at else "active"

    @property
    def updated_at(self) -> datetime:
        return self.changed_at or self.created_at


class Project(Archivable):
    id = PrefixedIdField("prj")
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="projects", db_index=False)
    slug = ByteOrderedField(max_length=63)
    name = models.CharField(max_length=100)
    claim_wait_seconds = models.PositiveIntegerField(
        default=0, help_text="How long the server holds a claim that cannot be granted yet. 0 answers at once."
    )
    restricted = models.BooleanField(
        default=False, db_default=False, help_text="Hide it from builders and viewers who hold no role on it."
    )
    # The CI settings are the project's, so that they outlast a link.
    oidc_enabled = models.BooleanField("OIDC enabled", default=True)
    api_key_enabled = models.BooleanField("API keys enabled", default=True)
    allowed_ref_pattern = models.CharField(max_length=255, null=True, blank=True)  # noqa: DJ001
    allowed_environments = models.JSONField(null=True, blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["organization", "slug"], name="project_slug"),)

    def __str__(self) -> str:
        return self.slug

    @property
    def full_name(self) -> str:
        return f"{self.organization}/{self}"


class ProjectRole(models.Model):
    """Raises a member's role in one project. It hangs on the membership, so someone who rejoins inherits none."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="roles")
    membership = models.ForeignKey(
        Membership, models.CASCADE, related_name="project_roles", db_index=False, db_constraint=False
    )
    role = models.CharField(max_length=16, choices=[(role.value, role.label) for role in PROJECT_ROLES])
    from_groups = models.BooleanField(default=False, db_default=False, help_text=FROM_GROUPS)
    created_at = models.DateTimeField(default=clock.now, editable=False)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["membership", "project"], name="one_project_role"),)

    def __str__(self) -> str:
        return f"{self.membership.user} in {self.project.full_name}"

    @property
    def effective(self) -> str:
        return role_in_project(self.membership.role, self.role)


class Environment(Archivable):
    id = PrefixedIdField("env")
    project = models.ForeignKey(Project, models.CASCADE, related_name="environments", db_index=False)
    slug = ByteOrderedField(max_length=100)
    name = models.CharField(max_length=100)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["project", "slug"], name="environment_slug"),)

    def __str__(self) -> str:
        return self.slug
