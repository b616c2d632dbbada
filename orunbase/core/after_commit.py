"""Work that follows a commit, and whose failure must not pass for the commit's."""

from collections.abc import Callable
from typing import Any

from django.db import transaction


def run(work: Callable[..., Any], *args: Any) -> None:
    """A failure is only logged. Django's `robust` would itself fail on a `partial`, which has no name."""
    transaction.on_commit(lambda: work(*args), robust=True)
