"""When each token was last used, to the minute. A call in a batch leaves the write to a duty."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from django.db import OperationalError, transaction

from orunbase.accounts import queries
from orunbase.core import clock, errors

logger = logging.getLogger(__name__)

LAST_USED_PRECISION = timedelta(minutes=1)
TOKENS_PER_BATCH = 100

_unsaved: dict[int, queries.TokenRow] = {}


def note(token: queries.TokenRow) -> None:
    if token.last_used_at is None or abs(clock.now() - token.last_used_at) >= LAST_USED_PRECISION:
        try:
            _save([token])
        except errors.Unbatched:
            _unsaved[token.id] = token


def save_noted() -> bool:
    if some := list(_unsaved)[:TOKENS_PER_BATCH]:
        _save([_unsaved.pop(token_id) for token_id in some])
    return len(some) == TOKENS_PER_BATCH


def _save(tokens: Iterable[queries.TokenRow]) -> None:
    try:
        with transaction.atomic():
            for token in tokens:
                queries.mark_used(token, clock.now())
    except OperationalError as failure:
        # Reads go on working while the disk is full.
        logger.warning("A token's last use was not saved: %s", failure)
