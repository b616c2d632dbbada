"""The base of every route under /v1."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, ClassVar

from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from django.urls import ResolverMatch
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.serializers import Serializer
from rest_framework.viewsets import ViewSet

from orunbase.api import bodies, fields, framework_errors, other_products, replies
from orunbase.api.shapes import CAUSE, Method, Shape, Tag
from orunbase.core import contention, errors, sql
from orunbase.core.errors import ApiError
from orunbase.core.ids import current_request_id
from orunbase.core.jsontext import TooManyValues, parse_json
from orunbase.core.units import MIB

logger = logging.getLogger(__name__)


PUBLIC = "public"  # needs no credential
ANY_TOKEN = "any token"  # needs a credential, and no policy action

# The ASGI handler sets this key of request.META while the call runs outside the heavy calls' threads.
IS_LIGHT = "orunbase.is_light"

# Views authenticate, parse and reply by their own methods, so these attributes of DRF's would do nothing.
_UNUSED_BY_VIEWS = {
    "authentication_classes",
    "parser_classes",
    "renderer_classes",
    "content_negotiation_class",
    "versioning_class",
    "metadata_class",
}
_NEGOTIATOR = BaseContentNegotiation()


@dataclass(frozen=True)
class Endpoint:
    action: str
    max_body: int = MIB
    urgent: bool = False
    lease: bool = False
    batched: bool = False
    seconds: float | None = None


def endpoint(
    action: str,
    *,
    max_body: int = MIB,
    urgent: bool = False,
    lease: bool = False,
    batched: bool = False,
    seconds: float | None = None,
) -> Callable[[Method], Method]:
    """Declare the policy action that a view method needs. A method that declares none is refused.

    The rest chooses its threads. Some are kept for `urgent` methods, which lanes wait on, and some more for those that
    take, renew or end a `lease`.
    A quick method that lanes call often is `batched`, as those of a lease are.
    A method that only reads may give `seconds`, after which the server answers 503 for it. It is then never batched.
    """

    def declare(method: Method) -> Method:
        is_batched = (batched or lease) and seconds is None
        declared = Endpoint(action, max_body, urgent or lease, lease, is_batched, seconds)
        method.endpoint = declared  # type: ignore[attr-defined]
        return method

    return declare


def endpoint_of(match: ResolverMatch, method: str) -> Endpoint | None:
    view: Any = match.func
    name = getattr(view, "actions", {}).get("get" if method == "HEAD" else method.lower())
    return getattr(getattr(view.cls, name), "endpoint", None) if name else None


def as_refusal(failure: Exception) -> ApiError:
    """What a client is told of any exception. Whatever is not its own fault is logged."""
    if isinstance(failure, ApiError):
        return failure
    if refusal := framework_errors.as_refusal(failure) or contention.as_not_yet(failure):
        return refusal
    if isinstance(failure, SuspiciousOperation):
        return errors.bad_request("The request is malformed, or has too many parameters.")
    if isinstance(failure, (*sql.OUTAGES, OSError)):
        cause = str(failure).partition("\n")[0]
        logger.error("%s storage failed: %s: %s", current_request_id.get(), type(failure).__name__, cause)
        return errors.unavailable("The server cannot reach its database or its storage. Try again shortly.")
    logger.error("%s crashed", current_request_id.get(), exc_info=failure)
    return ApiError(500, "internal_error", "The server failed. Its log has the cause, under this request id.")


class ApiView(ViewSet):
    """Checks a request in the API's order, and answers every failure in the route's wire shape."""

    http_method_names = ["get", "head", "post", "put", "patch", "delete"]
    endpoint: Endpoint

    # What the OpenAPI document says of all the view's methods.
    tag: ClassVar[Tag]
    auth_schemes: ClassVar[tuple[str, ...]] = ()
    common_headers: ClassVar[dict[str, Shape]] = {}
    refusal_shape: ClassVar[Shape] = {"error": {**CAUSE, "requestId": str}}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in _UNUSED_BY_VIEWS:
            if getattr(cls, name) != getattr(ViewSet, name):
                raise TypeError(f"{cls.__name__} sets {name}, which ApiView does not use.")

    @classmethod
    def may_send_large_body(cls, request: HttpRequest) -> bool:
        """Whether the server should read past the first 64 KiB of this request."""
        return False

    @classmethod
    def organization_of(cls, request: HttpRequest) -> str:
        """Whose turn at the server's threads this request takes, if anyone's. It must be quick, and write nothing."""
        return ""

    @classmethod
    def as_view(cls, actions: Any = None, **options: Any) -> Any:
        """DRF's own view and request refer to themselves, and collecting them costs more than a small call does."""
        names = {"head": actions.get("get"), **actions}

        @wraps(super().as_view(actions, **options))
        def view(request: HttpRequest, **path: Any) -> Any:
            self = cls(**options)
            self.action_map, self.action = names, names.get((request.method or "").lower(), "")
            return self.dispatch(request, **path)

        return view

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        self.kwargs, self.request = kwargs, Request(request, negotiator=_NEGOTIATOR)
        self.request.parser_context = {}
        try:
            self.check_request()
            self.check_permissions(self.request)
            self.check_throttles(self.request)
            return getattr(self, self.action)(self.request, **kwargs)
        except Exception as failure:
            return self.refuse(as_refusal(failure))

    def check_request(self) -> None:
        self.check_method()
        self.check_access()

    def check_method(self) -> None:
        if not self.action:
            if refusal := other_products.refusal(self.request.method, self.request.path_info):
                raise refusal
            allowed = ", ".join(name.upper() for name in self.http_method_names if self.action_map.get(name))
            raise ApiError(405, "unsupported", f"This path takes only {allowed}.", headers={"Allow": allowed})
        if not hasattr(method := getattr(self, self.action), "endpoint"):
            raise errors.forbidden("This route declares no policy action, so nobody may use it.")
        self.endpoint = method.endpoint

    def check_access(self) -> None:
        if self.endpoint.action != PUBLIC:
            raise errors.forbidden("This route cannot check a credential.", action=self.endpoint.action)

    def count_as_heavy(self) -> None:
        """For a call that is usually small. It may start the request again, so call it before the work."""
        if self.request._request.META.get(IS_LIGHT):
            raise errors.Heavy

    def raw_body(self) -> bytes:
        bodies.check_size(self.request._request, self.endpoint.max_body)
        return self.request._request.read()

    def json_body(self, *, optional: bool = False, parse: Callable[[bytes], Any] = parse_json) -> Any:
        """The body as JSON, whatever its Content-Type says."""
        raw = self.raw_body()
        if optional and not raw.strip():
            return {}
        try:
            return parse(raw)
        except TooManyValues as failure:
            raise errors.invalid("body", f"The JSON is too large: {failure}.") from None
        except UnicodeDecodeError:
            raise errors.bad_request("The request body is not valid JSON: it is not UTF-8.") from None
        except ValueError as failure:
            raise errors.bad_request(f"The request body is not valid JSON: {failure}.") from None

    def valid_body(self, serializer: type[Serializer[Any]], *, optional: bool = False) -> dict[str, Any]:
        return fields.validate(serializer, self.json_body(optional=optional))

    def refuse(self, refusal: ApiError) -> HttpResponse:
        return replies.error(refusal)
