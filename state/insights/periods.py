from datetime import date, timedelta
from typing import NamedTuple

from orunbase.core import clock

LENGTHS = (7, 30, 90)


class Period(NamedTuple):
    first: date
    days: int

    @classmethod
    def of_the_last(cls, days: int) -> "Period":
        """Today is one of them."""
        return cls(clock.now().date() - timedelta(days - 1), days)

    @property
    def last(self) -> date:
        return self.first + timedelta(self.days - 1)

    @property
    def before(self) -> "Period":
        return Period(self.first - timedelta(self.days), self.days)

    @property
    def dates(self) -> list[date]:
        return [self.first + timedelta(number) for number in range(self.days)]

    def days_from(self, start: date) -> int:
        """How many of its days are not before that one."""
        return max(0, min(self.days, (self.last - start).days + 1))

    def has(self, day: date) -> bool:
        return self.first <= day <= self.last


def earliest_shown() -> date:
    return Period.of_the_last(max(LENGTHS)).before.first
