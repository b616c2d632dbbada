"""The page for a failure that no view has caught, such as that of the sign-in page or of a session."""

import sys

from django.contrib.sessions.backends.base import UpdateError
from django.contrib.sessions.exceptions import SessionInterrupted
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from orunbase.api.views import as_refusal
from orunbase.core import sql


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django takes a session that could not be saved for one that its user has ended."""
    return _outage_page(exception) or defaults.bad_request(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    return _outage_page(sys.exception()) or defaults.server_error(request)


def _outage_page(failure: BaseException | None) -> HttpResponse | None:
    while isinstance(failure, SessionInterrupted | UpdateError):
        failure = failure.__context__
    if not isinstance(failure, (*sql.OUTAGES, OSError)):
        return None
    refusal = as_refusal(failure)
    # Without the request, as the console's frame needs the database.
    page = render_to_string("console/outage.html", {"message": refusal.message})
    return HttpResponse(page, status=refusal.status, headers=refusal.headers)
