"""The first middleware: gives each request its id, and sends the API past the console's middleware."""

import re
from collections.abc import Callable
from functools import lru_cache

from django.http import HttpRequest, HttpResponseBase
from django.urls import Resolver404, ResolverMatch, URLResolver, get_resolver

from orunbase.api import replies, unrouted
from orunbase.api.pending import Answer, Pending
from orunbase.core.ids import current_request_id, new_request_id

Handler = Callable[[HttpRequest], HttpResponseBase]

# A lane asks for the same few paths again and again.
REMEMBERED_PATHS = 4096
MAX_REMEMBERED_LENGTH = 300
_ALIAS = re.compile(r"^/v1/workspaces\b")  # the hosted SDK's other name for organizations


def is_api(path: str) -> bool:
    return path.startswith("/v1/") or path == "/v1"


def resolve_api(path: str) -> ResolverMatch | None:
    """Requests may share the match, so nobody may change it."""
    return (_resolve_remembering if len(path) <= MAX_REMEMBERED_LENGTH else _resolve)(get_resolver(), path)


def _resolve(resolver: URLResolver, path: str) -> ResolverMatch | None:
    try:
        match = resolver.resolve(_ALIAS.sub("/v1/organizations", path))
    except Resolver404:
        return None
    match.tried = None  # the routes that did not match, which take more memory than the rest
    return match


_resolve_remembering = lru_cache(REMEMBERED_PATHS)(_resolve)


def _call_api(request: HttpRequest) -> HttpResponseBase:
    match = request.resolver_match = request.resolver_match or resolve_api(request.path_info)
    if match is None:
        return replies.error(unrouted.refusal(request))
    answer: Answer = match.func(request, **match.kwargs)
    return answer.commit_alone() if isinstance(answer, Pending) else answer


def _call_console(console: Handler, request: HttpRequest) -> HttpResponseBase:
    response = console(request)
    if response.status_code == 404 and unrouted.is_from_terraform(request):
        return replies.error(unrouted.refusal(request))
    return response


def api_shortcut(console: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        request_id = new_request_id()
        previous = current_request_id.set(request_id)
        try:
            response = _call_api(request) if is_api(request.path_info) else _call_console(console, request)
        finally:
            current_request_id.reset(previous)
        response["X-Request-Id"] = request_id
        return response

    return middleware
