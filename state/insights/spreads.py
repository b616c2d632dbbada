"""A spread counts how often each length of time was seen, to two digits. Spreads add up, which medians do not."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

Spread = dict[str, int]  # as JSON keeps it


def ms_between(start: datetime, end: datetime) -> int:
    """Never below nothing, although the two may come from different clocks."""
    return max(0, (end - start) // timedelta(milliseconds=1))


def add(spread: Spread, ms: int, times: int = 1) -> None:
    rounded = str(round(ms, min(-2, 2 - len(str(ms)))))
    spread[rounded] = spread.get(rounded, 0) + times
    if not spread[rounded]:
        del spread[rounded]


def merged(spreads: Iterable[Spread]) -> Spread:
    total: Counter[str] = Counter()
    for spread in spreads:
        total.update(spread)
    return total


def percentile(spread: Spread, percent: int) -> int | None:
    """The least time that so many of them did not exceed."""
    left = sum(spread.values()) * percent
    for ms in sorted(spread, key=int):
        if (left := left - 100 * spread[ms]) <= 0:
            return int(ms)
    return None
