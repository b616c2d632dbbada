"""The ASGI handler: Django's requests and responses, on fixed pools and with bounded bodies."""

import asyncio
import time
from functools import partial
from typing import Any

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.core.handlers.base import BaseHandler
from django.http import HttpRequest, HttpResponseBase

from orunbase.api import bodies, replies
from orunbase.api.middleware import is_api, resolve_api
from orunbase.api.views import IS_LIGHT, PUBLIC, Endpoint, as_refusal, endpoint_of
from orunbase.core import errors, sql
from orunbase.core.ids import current_request_id, new_request_id
from orunbase.core.units import KIB
from orunbase.server import batches, intake, lifespan, metrics, pools, request_log, restarts, senders
from orunbase.server.responder import Responder, Send
from orunbase.server.spool import Spool
from orunbase.server.waiters import Waiters

LIGHT_BYTES = 64 * KIB  # an urgent call with a larger body is a heavy one

_CONSOLE = Endpoint(PUBLIC)
_NO_ROUTE = Endpoint(PUBLIC, max_body=intake.UNVOUCHED_BYTES)


class Handler(ASGIHandler):
    def __init__(self) -> None:
        BaseHandler.__init__(self)
        self.load_middleware(is_async=False)
        self.waiters = Waiters()

    async def __call__(self, scope: dict[str, Any], receive: intake.Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await lifespan.run(receive, send, self.waiters)
            return
        started, aborted = time.perf_counter(), False
        responder = Responder(receive, send, self.waiters, headers_only=scope["method"] == "HEAD")
        try:
            with Spool() as spool:
                response = await self._respond(scope, spool, receive)
            await responder.reply(response)
        except RequestAborted:
            # Returning with the reply unfinished makes uvicorn drop the connection.
            aborted = True
        seconds = time.perf_counter() - started
        request_log.write(scope, responder, aborted, seconds)
        if metrics.ON:
            metrics.count_request(scope, responder, aborted, seconds)

    async def _respond(self, scope: dict[str, Any], spool: Spool, receive: intake.Receive) -> HttpResponseBase:
        try:
            request = ASGIRequest(scope, spool)
        except ValueError:
            return _refusal(errors.bad_request("The query string or the Content-Type header is malformed."))
        endpoint = _route(request)
        scope[metrics.MATCH] = request.resolver_match
        try:
            sender = senders.STRANGERS if endpoint.action == PUBLIC else await senders.organization_of(request)
            pools.organization.set(sender)
            await intake.read_body(request, spool, receive, endpoint.max_body, partial(_vouch, request))
            if endpoint is _CONSOLE:
                bodies.check_size(request, endpoint.max_body)
        except RequestAborted:
            raise
        except Exception as failure:
            return _refusal(failure)

        async def attempt(pool: pools.Pool, *, batched: bool = False) -> HttpResponseBase:
            if not spool.closed:  # Django closes it once it has kept a form's body
                spool.seek(0)
            request.META[IS_LIGHT] = pool is not pools.heavy
            if batched:
                return await _in_a_batch(pool, request)
            try:
                return await asyncio.wait_for(pool.run(self.get_response, request), endpoint.seconds)
            except TimeoutError:
                return _refusal(errors.unavailable("The server's database or disk is too slow to answer."))

        async with intake.turn(request, sender):
            pool, batched = _pool_for(endpoint, request), endpoint.batched and bodies.length(request) <= LIGHT_BYTES
            response = await restarts.until_done(partial(attempt, pool, batched=batched))
            if isinstance(getattr(response, "refusal", None), errors.Unbatched):
                response = await restarts.until_done(partial(attempt, pool))
            if isinstance(getattr(response, "refusal", None), errors.Heavy):
                again = restarts.until_done(partial(attempt, pools.heavy))
                response = await (intake.while_connected(receive, again) if request.method == "GET" else again)
        if response.status_code == 401:
            senders.forget(request)
        return response


async def _in_a_batch(pool: pools.Pool, request: HttpRequest) -> HttpResponseBase:
    """Reads are kept from writes, so that they wait for no commit."""
    match: Any = request.resolver_match
    request_id, only_reads = new_request_id(), request.method in ("GET", "HEAD")
    start = partial(sql.without_transactions, partial(match.func, request, **match.kwargs))
    response = await batches.run(pool, only_reads, request_id, start)
    response["X-Request-Id"] = request_id
    return response


def _pool_for(endpoint: Endpoint, request: HttpRequest) -> pools.Pool:
    if endpoint.urgent and bodies.length(request) > LIGHT_BYTES:
        return pools.heavy
    if endpoint.urgent:
        return pools.leases if endpoint.lease else pools.urgent
    return pools.scrapes if request.path_info == "/v1/metrics" else pools.general


def _route(request: HttpRequest) -> Endpoint:
    if not is_api(request.path_info):
        return _CONSOLE
    match = request.resolver_match = resolve_api(request.path_info)
    return (match and endpoint_of(match, request.method or "")) or _NO_ROUTE


async def _vouch(request: HttpRequest) -> bool:
    if request.resolver_match is None:
        # A console form, whose whole limit is small. Its pages send none in parts, which are slow to parse.
        return request.content_type != "multipart/form-data"
    view: Any = request.resolver_match.func
    return bool(await restarts.until_done(partial(pools.general.run, view.cls.may_send_large_body, request)))


def _refusal(failure: Exception) -> HttpResponseBase:
    """For a request that fails before it reaches the middleware."""
    current_request_id.set(new_request_id())
    response = replies.error(as_refusal(failure))
    response["X-Request-Id"] = current_request_id.get()
    return response
