from orunbase.accounts.models import AuditEntry
from orunbase.notifications.models import Choice, Mail, Storm
from orunbase.outbox.models import Status


def seed(tenant):
    """A mail that has failed, so that it can be sent again."""
    user, event = tenant.member("viewer"), AuditEntry.objects.filter(project=tenant.project).earliest("pk")
    Mail.objects.create(event=event, user=user, address=user.email, status=Status.FAILED, failure="It was refused.")
    Storm.objects.create(event=event, key=user.id, leaves_at=event.created_at)
    Choice.objects.create(user=user, topic="approvals", is_wanted=False)
    return {}
