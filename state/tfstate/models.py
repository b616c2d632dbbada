from django.db import models

from orunbase.accounts.models import Project
from orunbase.core import clock
from orunbase.core.columns import BlobKeyField, ByteOrderedField, PrefixedIdField

MAX_NAME_LENGTH = 255
MAX_ADDRESS_BYTES = 1000
UNINDEXED = models.Q(current_number__gt=models.F("indexed_number"))


class StateQuerySet(models.QuerySet["State"]):
    def locked(self) -> "StateQuerySet":
        return self.filter(locked_at__isnull=False)


class State(models.Model):
    """One component's Terraform state in one environment. Every change to it or to its lock locks this row first."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="terraform_states", db_index=False)
    component = ByteOrderedField(max_length=MAX_NAME_LENGTH)
    environment = ByteOrderedField(max_length=MAX_NAME_LENGTH)
    current_number = models.IntegerField(null=True, help_text="The version that Terraform reads, if there is one.")
    first_number = models.IntegerField(default=1, db_default=1, help_text="Retention has removed those before it.")
    last_number = models.IntegerField(default=0, help_text="The newest version, which may be a rejected one.")
    changed_at = models.DateTimeField(null=True, help_text="When it was last written, restored or deleted.")

    lock_id = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    lock_json = models.BinaryField(default=b"", help_text="What the holder said of itself, as sent.")
    lock_request = models.CharField(max_length=16, default="", db_default="", help_text="Such as POST /lock.")
    locked_at = models.DateTimeField(null=True)
    locker_id = models.CharField(max_length=40, blank=True)
    locker_name = models.CharField(max_length=255, blank=True)
    locker_key = models.CharField(max_length=40, default="", db_default="", help_text="The key of its starter.")
    locked_as = models.CharField(max_length=10, default="", db_default="", help_text="In a protected environment.")
    # Not a foreign key: a lock outlasts its token.
    locker_token_id = models.BigIntegerField(null=True)
    lock_run_id = models.CharField(max_length=26, default="", db_default="")
    lock_job_id = models.CharField(max_length=256, default="", db_default="")
    dead_lock_id = models.CharField(
        max_length=MAX_NAME_LENGTH, default="", db_default="", help_text="The last lock that outlived its job."
    )

    indexed_number = models.IntegerField(default=0, db_default=0, help_text="The version that its inventory is of.")
    indexing_until = models.DateTimeField(null=True, help_text="Till then, one worker alone may index it.")

    objects = StateQuerySet.as_manager()

    class Meta:
        verbose_name = "Terraform state"
        constraints = (models.UniqueConstraint(fields=["project", "component", "environment"], name="tfstate_name"),)
        indexes = (
            models.Index(fields=["project"], condition=models.Q(locked_at__isnull=False), name="tfstate_locks"),
            models.Index(fields=["changed_at"], condition=UNINDEXED, name="tfstate_unindexed"),
        )

    def __str__(self) -> str:
        return f"{self.component}/{self.environment}"


class Rejection(models.TextChoices):
    LOCKED = "locked", "Someone else held the lock"
    LOCK_BROKEN = "lock_broken", "Its lock had been broken"
    OTHER_LINEAGE = "other_lineage", "It took no lock, and has another lineage"
    STALE_SERIAL = "stale_serial", "It took no lock, and its serial did not rise"


class VersionQuerySet(models.QuerySet["Version"]):
    def without_content(self) -> "VersionQuerySet":
        return self.defer("ciphertext", "sealed_outputs")


class Version(models.Model):
    """The bytes of one write, encrypted. It never changes."""

    id = PrefixedIdField("tfv")
    state = models.ForeignKey(State, models.CASCADE, related_name="versions", db_index=False)
    number = models.IntegerField()
    rejection = models.CharField(max_length=16, choices=Rejection.choices, blank=True)
    restored_from = models.IntegerField(null=True)
    serial = models.BigIntegerField(null=True)
    lineage = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    size = models.IntegerField()
    sha256 = models.CharField("SHA-256", max_length=64)
    lock_id = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    actor_id = models.CharField(max_length=40)
    actor_kind = models.CharField(max_length=20)
    actor_name = models.CharField(max_length=255)
    created_at = models.DateTimeField(default=clock.now)
    ciphertext = models.BinaryField(default=b"", help_text="Empty if it is in the blob store.")
    blob = BlobKeyField("tfstate")
    sealed_outputs = models.BinaryField(null=True, help_text="A copy of a large state's public outputs.")
    resources = models.IntegerField(null=True, help_text="How many instances it manages, if that is known.")
    # Not foreign keys: a version outlasts its run.
    run_id = models.CharField(max_length=26, default="", db_default="")
    job_id = models.CharField(max_length=256, default="", db_default="")

    objects = VersionQuerySet.as_manager()

    class Meta:
        verbose_name = "Terraform state version"
        constraints = (models.UniqueConstraint(fields=["state", "number"], name="tfstate_version_number"),)

    def __str__(self) -> str:
        return f"version {self.number} of {self.state}"


class Inventory(models.Model):
    """What a state's current version holds, so that no page has to open all of it.

    Its key is not checked, nor is a resource's, as a node of release 0.1.0 deletes states without knowing these tables.
    """

    state = models.OneToOneField(State, models.CASCADE, primary_key=True, db_constraint=False)
    number = models.IntegerField(help_text="Of that version.")
    resource_count = models.IntegerField(help_text="Its rows of resources, data sources among them.")
    sealed_summary = models.BinaryField(help_text="Its counts and outputs.")
    sealed_guide = models.BinaryField(help_text="Where each resource lies in the version, and what to mask there.")

    class Meta:
        verbose_name_plural = "inventories"

    def __str__(self) -> str:
        return f"inventory of {self.state_id}"


class Resource(models.Model):
    """One instance in an inventory. These rows are not encrypted, so they hold no attribute."""

    state = models.ForeignKey(State, models.CASCADE, related_name="addresses", db_index=False, db_constraint=False)
    address = ByteOrderedField(max_length=MAX_ADDRESS_BYTES)
    module = ByteOrderedField(max_length=MAX_ADDRESS_BYTES, blank=True, help_text="Empty for the root.")
    sort_key = ByteOrderedField(max_length=MAX_ADDRESS_BYTES, help_text="By module, and [2] before [10].")
    is_tainted = models.BooleanField()

    class Meta:
        indexes = (models.Index(fields=["state", "sort_key", "id"], name="tfstate_resource_order"),)

    def __str__(self) -> str:
        return self.address
