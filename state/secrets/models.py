from django.db import models

from orunbase.accounts.models import Environment, Organization, Project, User
from orunbase.core import clock
from orunbase.core.columns import ByteOrderedField, PrefixedIdField
from state.runs.models import Run


class RungKind(models.TextChoices):
    """The rungs, from the one that wins to the one that yields."""

    PERSONAL = "personal"
    ENVIRONMENT = "environment"
    PROJECT = "project"
    WORKSPACE = "workspace", "Organization"


class SecretQuerySet(models.QuerySet["Secret"]):
    def active(self) -> "SecretQuerySet":
        return self.filter(revoked_at=None)

    def locks(self) -> "SecretQuerySet":
        return self.active().filter(overridable=False)

    def visible_to(self, user_id: str) -> "SecretQuerySet":
        """Without other people's overlays."""
        return self.filter(models.Q(owner=None) | models.Q(owner=user_id))


class Secret(models.Model):
    """A key on one rung. Its values are in its versions."""

    id = PrefixedIdField("sec")
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="secrets")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="secrets")
    environment = models.ForeignKey(Environment, models.CASCADE, null=True, related_name="secrets")
    owner = models.ForeignKey(User, models.CASCADE, null=True, related_name="secret_overlays")
    scope = models.CharField("rung", max_length=16, choices=RungKind.choices)
    place = models.CharField(max_length=81, help_text="The rung as one value, which a unique index can hold.")
    key = ByteOrderedField(max_length=128)
    display_name = models.CharField(max_length=255, blank=True)
    overridable = models.BooleanField(default=True)
    rotation_policy = models.CharField(max_length=255, blank=True)
    overdue_version = models.IntegerField(default=0, db_default=0, help_text="The last found to be past the policy.")
    is_output = models.BooleanField(default=False, help_text="A job made it, so any job may write it.")
    version = models.IntegerField(default=0)
    created_at = models.DateTimeField(default=clock.now)
    last_rotated_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = SecretQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["place", "key"], condition=models.Q(revoked_at=None), name="active_secret"),
        )

    def __str__(self) -> str:
        return self.key

    @property
    def status(self) -> str:
        return "revoked" if self.revoked_at else "active"


class SecretVersion(models.Model):
    secret = models.ForeignKey(Secret, models.CASCADE, related_name="versions", db_index=False)
    number = models.IntegerField()
    creator_id = models.CharField(max_length=40)
    creator_name = models.CharField(max_length=255)
    created_at = models.DateTimeField(default=clock.now)
    ciphertext = models.BinaryField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["secret", "number"], name="secret_version_number"),)

    def __str__(self) -> str:
        return f"version {self.number} of {self.secret_id}"


class Output(models.Model):
    """The version that a run last published to a secret, which is the one that its own jobs get.

    The keys are not checked, as a node of release 0.1.0 deletes runs and secrets without knowing this table.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="outputs", db_index=False, db_constraint=False)
    secret = models.ForeignKey(Secret, models.CASCADE, related_name="outputs", db_constraint=False)
    version = models.IntegerField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["run", "secret"], name="output_of_run"),)

    def __str__(self) -> str:
        return f"version {self.version} of {self.secret_id}"
