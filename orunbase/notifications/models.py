from django.db import models

from orunbase.accounts.models import AuditEntry, User
from orunbase.core.columns import PrefixedIdField
from orunbase.outbox.models import Outgoing


class Mail(Outgoing):
    """One event on its way to one address. The text is made for each try, so no link's code is stored."""

    id = PrefixedIdField("mail")
    # Not checked, here and in a storm, as the release before these tables purges audit entries without knowing them.
    event = models.ForeignKey(AuditEntry, models.CASCADE, related_name="mails", db_constraint=False)
    address = models.EmailField()
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="mails", help_text="An invitation has none.")

    class Meta:
        verbose_name_plural = "mail"
        indexes = (
            models.Index(fields=["created_at", "id"], name="mail_feed"),
            models.Index(fields=["address", "created_at"], name="mail_by_address"),
            models.Index(fields=["status", "due_at"], condition=models.Q(due_at__isnull=False), name="mail_due"),
        )

    def __str__(self) -> str:
        return f"mail to {self.address}"


class Storm(models.Model):
    """Events of one kind that a person or a chat is told of together, in the message for the first of them."""

    event = models.ForeignKey(AuditEntry, models.CASCADE, related_name="storms", db_constraint=False)
    key = models.CharField(max_length=100, help_text="The organization, the kind, and the person or the endpoint.")
    leaves_at = models.DateTimeField()
    more = models.IntegerField(default=0, help_text="How many have joined the first.")
    listed = models.JSONField(default=list, help_text="The audit entries of the earliest of those.")
    causes = models.JSONField(default=list, help_text="The latest runs and jobs among them, so that each counts once.")

    class Meta:
        indexes = (models.Index(fields=["key", "leaves_at"], name="storm_by_key"),)

    def __str__(self) -> str:
        return self.key


class Choice(models.Model):
    """Whether a person wants mail on a topic. With no row, the topic's default holds."""

    user = models.ForeignKey(User, models.CASCADE, related_name="mail_choices", db_index=False)
    topic = models.CharField(max_length=32)
    is_wanted = models.BooleanField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["user", "topic"], name="one_choice"),)

    def __str__(self) -> str:
        return self.topic
