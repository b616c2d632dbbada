import secrets

from django.db import models

from orunbase.accounts.models import Project
from orunbase.core import clock
from orunbase.core.columns import BlobKeyField, ByteOrderedField, PrefixedIdField

KINDS = (
    *("blob", "tree", "plan", "job-result"),
    *("catalog-snapshot", "composition-lock", "artifact-manifest", "log", "run-record"),
)


class StoredObject(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="stored_objects", db_index=False)
    digest = ByteOrderedField(max_length=71)
    kind = models.CharField(max_length=20, help_text="The first uploader's label. Nothing checks it.")
    size = models.BigIntegerField()
    is_tree = models.BooleanField(help_text="Its bytes parse as a tree, so what it refers to must be stored.")
    creator_id = models.CharField(max_length=40)
    creator_kind = models.CharField(max_length=20)
    created_at = models.DateTimeField(default=clock.now)
    touched_at = models.DateTimeField(default=clock.now, help_text="When it was last wanted.")
    touches = models.BigIntegerField(default=0, help_text="Shows a collector that it was wanted since the marking.")
    blob = BlobKeyField("objects")
    content = models.BinaryField(default=b"", help_text="Empty if it is in the blob store.")

    class Meta:
        verbose_name = "object"
        constraints = (models.UniqueConstraint(fields=["project", "digest"], name="object_in_project"),)
        indexes = (
            models.Index(fields=["project", "created_at", "id"], name="object_by_age"),
            models.Index(fields=["project", "kind", "created_at", "id"], name="object_by_kind"),
            models.Index(fields=["project", "size"], name="object_usage"),
            models.Index(fields=["blob"], condition=~models.Q(blob=""), name="object_blobs"),
        )

    def __str__(self) -> str:
        return self.digest


class Reference(models.Model):
    """A digest that an object names. Written by the hundred thousand, which a checked foreign key would slow."""

    pk = models.CompositePrimaryKey("source", "target")
    source = models.ForeignKey(StoredObject, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    target = ByteOrderedField(max_length=71)

    def __str__(self) -> str:
        return f"{self.source_id} names {self.target}"


class Upload(models.Model):
    id = PrefixedIdField("upl")
    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    digest = models.CharField(max_length=71)
    completed = models.BooleanField(default=False, help_text="It stays a while, so that a repeat gets a 200.")
    touched_at = models.DateTimeField(default=clock.now, db_index=True)

    def __str__(self) -> str:
        return self.id


class Part(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts", db_index=False)
    number = models.IntegerField()
    size = models.BigIntegerField()
    blob = BlobKeyField("uploads")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["upload", "number"], name="part_in_upload"),)

    def __str__(self) -> str:
        return f"part {self.number} of {self.upload_id}"


class Ref(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="refs", db_index=False)
    name = ByteOrderedField(max_length=512)
    target = models.CharField(max_length=71)
    writer = models.CharField(max_length=20)
    updated_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["project", "name"], name="ref_in_project"),)

    def __str__(self) -> str:
        return self.name


def new_tag() -> str:
    return secrets.token_hex(4)


class BlobOwner(models.Model):
    """One row. Its tag ends every blob's key, so that a server on the wrong database sweeps none of them away."""

    tag = models.CharField(max_length=8, default=new_tag)

    def __str__(self) -> str:
        return self.tag


class BackupMarker(models.Model):
    """While one is live, no blob is removed: a backup may still have to copy it."""

    live_until = models.DateTimeField()

    def __str__(self) -> str:
        return f"live until {self.live_until}"
