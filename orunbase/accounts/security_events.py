"""What has happened to one person's account: their part of the audit entries that have no organization."""

from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from orunbase.accounts import audit
from orunbase.accounts.access import SERVER, Actor
from orunbase.accounts.models import AuditEntry, User

SIGNED_IN, SIGN_IN_FAILED = "user.signed_in", "user.sign_in_failed"
FAILURES = (SIGN_IN_FAILED, "login.denied")


def _origin(request: HttpRequest) -> dict[str, Any]:
    return {"address": request.META["REMOTE_ADDR"][:64], "user_agent": request.headers.get("User-Agent", "")[:255]}


def note_sign_in(request: HttpRequest, user: User, method: str) -> None:
    audit.entry(Actor.of(user), None, SIGNED_IN, user.email, method=method, **_origin(request)).save()


def note_failure(request: HttpRequest, email: str, reason: str) -> None:
    """Only for an account that exists, as people also type their password in its place."""
    if User.objects.filter(email=email).exists():
        audit.entry(SERVER, None, SIGN_IN_FAILED, email, reason=reason, **_origin(request)).save()


def of(user: User) -> QuerySet[AuditEntry]:
    entries = AuditEntry.objects.filter(organization=None, target=user.email)
    # What came before a hand-over happened to the address's former account.
    hand_over = entries.filter(action="user.handed_over").order_by("id").last()
    about_accounts = Q(action__startswith="user.") | Q(action__startswith="login.")
    return entries.filter(about_accounts, id__gt=hand_over.pk if hand_over else 0)
