"""Rate limits, on signing in and on each token. They are counted in the database, which all workers and nodes share."""

import math
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction

from orunbase.accounts import tokens
from orunbase.accounts.models import RateCounter
from orunbase.core import clock, errors

WINDOW = timedelta(minutes=1)


@dataclass(frozen=True)
class Limit:
    name: str
    per_minute: int
    cause: str = errors.TOO_MANY_ATTEMPTS

    def count(self, subject: str) -> None:
        """Call it outside any transaction, so that an attempt which then fails still counts."""
        key = f"{self.name}:{tokens.digest_of(subject)}"
        # A flood is refused by a read, and so never queues for SQLite's writer lock.
        if counter := RateCounter.objects.filter(key=key).first():
            self._refuse_if_full(counter)
        with transaction.atomic():
            now = clock.now()
            counter, _ = RateCounter.objects.select_for_update().get_or_create(
                key=key, defaults={"attempts": 0, "resets_at": now + WINDOW}
            )
            self._refuse_if_full(counter)
            if not _seconds_left(counter):
                counter.attempts, counter.resets_at = 0, now + WINDOW
            counter.attempts += 1
            counter.save(force_update=True)

    def _refuse_if_full(self, counter: RateCounter) -> None:
        if counter.attempts >= self.per_minute and (seconds := _seconds_left(counter)):
            raise errors.rate_limited(seconds, self.cause)


def _seconds_left(counter: RateCounter) -> int:
    left = counter.resets_at - clock.now()
    return math.ceil(left.total_seconds()) if timedelta(0) < left < WINDOW + clock.TOO_FAR_AHEAD else 0


def count_new_work(token_id: int | None) -> None:
    if token_id and (allowed := settings.TOKEN_REQUESTS_PER_MINUTE):
        Limit("token", allowed, f"This token may make {allowed:,} requests a minute.").count(str(token_id))


STARTS = Limit("start", 30)  # for each address
POLLS = Limit("poll", 60)  # for each code
USER_CODES = Limit("user-code", 10)  # for each person
PASSWORD_RESETS = Limit("password-reset", 10)  # for each address
REFRESHES = Limit("refresh", 600)  # for each address
EXCHANGES = Limit("exchange", 600)  # for each address
