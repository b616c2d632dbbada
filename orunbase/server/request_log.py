"""One log line a request."""

import json
import logging
from typing import Any

from orunbase.server.responder import Responder

logger = logging.getLogger("orunbase.request")

MAX_FIELD = 600


def write(scope: dict[str, Any], responder: Responder, aborted: bool, seconds: float) -> None:
    """The query string is left out whole: it carries remotes' passwords, grants and one-time links."""
    response = responder.response
    status = "aborted" if aborted or response is None else response.status_code
    path = scope["raw_path"][:MAX_FIELD].decode("ascii", "backslashreplace")
    client = scope["client"][0] if scope.get("client") else "-"
    line = f"{responder.request_id or '-'} {client} {scope['method']} {path} {status} {seconds * 1000:.1f}ms"
    if refusal := getattr(response, "refusal", None):
        # A message about input may quote it. Those about access say what clients tend to hide.
        line += f" {refusal.code}"
        if refusal.status in (401, 403, 404, 409, 503):
            line += f" {json.dumps(refusal.message[:MAX_FIELD])}"
        if refusal.for_the_log:
            line += f" {json.dumps(refusal.for_the_log[: 4 * MAX_FIELD])}"
    if logger.isEnabledFor(logging.INFO):  # `info` would also search the stack for its caller
        logger.handle(logger.makeRecord(logger.name, logging.INFO, "", 0, line, (), None))
