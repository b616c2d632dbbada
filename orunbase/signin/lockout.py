"""django-axes counts wrong passwords and wrong codes, in the database."""

from collections.abc import Callable
from typing import Any

from axes.handlers.proxy import AxesProxyHandler
from django.conf import settings
from django.contrib.auth.signals import user_login_failed
from django.http import HttpRequest, HttpResponse

from orunbase.accounts import security_events
from orunbase.accounts.models import User
from orunbase.ui.site import render

_OF_CODES = "codes_of"


def account_name(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """One count of failures for all the ways to spell an address that signing in accepts."""
    if credentials and _OF_CODES in credentials:
        return f"CODES {credentials[_OF_CODES]}"  # in capitals, which no typed name keeps
    return (credentials or request.POST).get("username", "").strip().lower()


def counted_by(request: HttpRequest, credentials: dict[str, str] | None) -> list[Any]:
    """Passwords by account and address, so that a stranger can lock out neither an account nor an office.

    Codes by account alone, as whoever guesses at them has its password, and may have many addresses.
    """
    return ["username"] if credentials and _OF_CODES in credentials else [["username", "ip_address"]]


def allows_code(request: HttpRequest, user: User, is_right: Callable[[], bool]) -> bool:
    """Judge and count a code, unless too many were wrong."""
    # A new password counts a sign-out, and so lifts the lock.
    credentials = {_OF_CODES: f"{user.id} {user.sign_outs}"}
    if not AxesProxyHandler.is_allowed(request, credentials):
        return False
    if is_right():
        AxesProxyHandler.reset_attempts(username=account_name(request, credentials))
    else:
        user_login_failed.send(__name__, credentials=credentials, request=request)
        security_events.note_failure(request, user.email, "wrong code")
    return True


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    """The library's own rendering lacks the site's context, and so its styles."""
    limits = {"failures": settings.AXES_FAILURE_LIMIT, "minutes": settings.AXES_COOLOFF_TIME.seconds // 60}
    of_codes = "code" in request.POST
    return render(request, "signin/locked_out.html", status=429, title="Too many attempts", of_codes=of_codes, **limits)
