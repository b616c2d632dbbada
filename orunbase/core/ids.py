"""Prefixed ids, and the id of the request being served."""

import random
import secrets
from contextvars import ContextVar

CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

current_request_id: ContextVar[str] = ContextVar("current_request_id", default="")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(16)}"


def new_request_id() -> str:
    """It is no secret, so it needs no system call."""
    return f"req_{random.randbytes(12).hex()}"
