"""Prefixed ids, and the id of the request being served."""

import secrets
from contextvars import ContextVar

CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

current_request_id: ContextVar[str] = ContextVar("current_request_id", default="")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(16)}"


def new_request_id() -> str:
    return f"req_{secrets.token_hex(12)}"
