from django.db import models

from orunbase.accounts.models.tenants import Organization
from orunbase.accounts.policy import Role
from orunbase.core import clock


class OpenInvitations(models.Manager["Invitation"]):
    def get_queryset(self) -> models.QuerySet["Invitation"]:
        return super().get_queryset().filter(ended_at=None)


class Invitation(models.Model):
    """A one-time link that adds a person to an organization. Only its secret's SHA-256 is stored."""

    organization = models.ForeignKey(Organization, models.CASCADE, related_name="invitations")
    email = models.EmailField()
    role = models.CharField(max_length=16, choices=Role.choices)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    inviter_id = models.CharField(max_length=40, null=True)  # noqa: DJ001
    inviter_name = models.CharField(max_length=255)
    created_at = models.DateTimeField(default=clock.now, editable=False)
    expires_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, help_text="When it was accepted, withdrawn or replaced.")
    accepted = models.BooleanField(default=False, db_default=False)

    objects = OpenInvitations()
    with_ended = models.Manager()  # noqa: DJ012

    def __str__(self) -> str:
        return self.email
