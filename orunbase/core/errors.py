"""The one exception that carries a refusal to the API, the console and the commands."""

from concurrent.futures import Future
from typing import Any

TOO_MANY_ATTEMPTS = "Too many attempts."
# Terraform and the orun CLI try three times, and wait just this long between. So they outlast twice this.
_AFTER_AN_OUTAGE = {"Retry-After": "10"}


class ApiError(Exception):
    for_the_log = ""  # a cause that the caller may not know

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        details: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.details = details or {}
        self.headers = dict(headers or {})


class NotYet(ApiError):
    """An issuer's answer or a row's lock is on its way. The server waits with no thread, and starts the request again.

    So raise it only before anything has changed.
    """

    def __init__(self, message: str, answer: "Future[None]", seconds: float) -> None:
        super().__init__(503, "internal_error", message, headers=_AFTER_AN_OUTAGE)
        self.answer, self.seconds = answer, seconds


class Heavy(ApiError):
    """A call has turned out to be large. The server starts it again among the heavy calls."""

    def __init__(self) -> None:
        super().__init__(503, "internal_error", "This call must wait for its turn.")


class Unbatched(ApiError):
    """A call in a batch needs a transaction of its own, which may wait. The server starts it again by itself."""

    def __init__(self) -> None:
        super().__init__(503, "internal_error", "This call must be served by itself.")


def bad_request(message: str) -> ApiError:
    return ApiError(400, "bad_request", message)


def unauthenticated(message: str) -> ApiError:
    return ApiError(401, "unauthenticated", message, headers={"WWW-Authenticate": "Bearer"})


def forbidden(message: str, **details: Any) -> ApiError:
    return ApiError(403, "forbidden", message, details)


def not_found(message: str, **details: Any) -> ApiError:
    return ApiError(404, "not_found", message, details)


def conflict(message: str, **details: Any) -> ApiError:
    return ApiError(409, "conflict", message, details)


def object_missing(digest: str) -> ApiError:
    return ApiError(412, "object_missing", f"The object {digest} is not stored. Upload it first.", {"digest": digest})


def too_large(what: str, max_bytes: int, **details: Any) -> ApiError:
    message = f"{what} is over the limit of {max_bytes:,} bytes."
    return ApiError(413, "payload_too_large", message, {"maxBytes": max_bytes, **details})


def invalid_fields(fields: dict[str, list[str]]) -> ApiError:
    # The CLI prints only the message, so it repeats the first few causes.
    causes = [f"{name}: {messages[0]}" for name, messages in list(fields.items())[:3]]
    return ApiError(422, "validation_failed", " ".join(causes), {"fields": fields})


def invalid(field: str, message: str) -> ApiError:
    return invalid_fields({field: [message]})


def rate_limited(retry_after: int, cause: str = TOO_MANY_ATTEMPTS) -> ApiError:
    message = f"{cause} Try again in {retry_after} seconds."
    return ApiError(429, "rate_limited", message, headers={"Retry-After": str(retry_after)})


def unavailable(message: str) -> ApiError:
    return ApiError(503, "internal_error", message, headers=_AFTER_AN_OUTAGE)
