"""Steps that `serve` takes once, after migrating. An app declares its own in a module named `startup`."""

from collections.abc import Callable

registered: list[Callable[[], None]] = []


def before_serving(step: Callable[[], None]) -> Callable[[], None]:
    """A step that raises ApiError stops the server from starting, with that message."""
    registered.append(step)
    return step
