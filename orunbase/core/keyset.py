"""Paging by sort key, so that a row which comes or goes during a walk neither repeats nor hides another.

An order is a list of columns as `order_by` takes them. None may be null, and together they must be unique.
"""

import base64
from collections.abc import Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet

M = TypeVar("M", bound=Model)
Order = Sequence[str]
Key = Sequence[Any]


class Page(NamedTuple, Generic[M]):
    rows: list[M]
    has_more: bool


def key_of(row: Model, order: Order) -> Key:
    return [attrgetter(column.lstrip("-").replace("__", "."))(row) for column in order]


def reverse(order: Order) -> Order:
    return [column[1:] if column.startswith("-") else f"-{column}" for column in order]


def encoded(key: Key) -> str:
    return base64.urlsafe_b64encode("\0".join(map(str, key)).encode()).decode().rstrip("=")


def decoded(text: str) -> list[str]:
    """Raises ValueError."""
    return base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True).decode().split("\0")


def checked_key(rows: QuerySet[Any], order: Order, cells: Key) -> Key:
    """Cells from a client, as values that their columns can hold. Raises ValueError."""
    key, query = [], rows.query.chain()
    for column, cell in zip(order, cells, strict=True):
        field = query.resolve_ref(column.lstrip("-")).output_field
        try:
            value = field.to_python(cell)
            field.run_validators(value)
            key.append(value.astimezone(UTC) if isinstance(value, datetime) else value)
        except (ValidationError, OverflowError):
            raise ValueError(column) from None
    return key


def _past(order: Order, key: Key) -> Q:
    column, beyond = order[0].lstrip("-"), "lt" if order[0].startswith("-") else "gt"
    strictly = Q(**{f"{column}__{beyond}": key[0]})
    if len(order) == 1:
        return strictly
    # The first test lets an index start at the key.
    return Q(**{f"{column}__{beyond}e": key[0]}) & (strictly | _past(order[1:], key[1:]))


def _following(rows: QuerySet[M], order: Order, after: Key | None) -> QuerySet[M]:
    return (rows.filter(_past(order, after)) if after else rows).order_by(*order)


def stretch(rows: QuerySet[Any], order: Order, after: Key | None, size: int) -> tuple[Q, Key] | None:
    """If more than `size` rows follow the key `after`: a test that ends with the first `size`, and the last's key."""
    keys = _following(rows, order, after).values_list(*(column.lstrip("-") for column in order))[size - 1 : size + 1]
    return (_past(reverse(order), keys[1]), keys[0]) if len(keys) == 2 else None


def page(rows: QuerySet[M], order: Order, after: Key | None, size: int | None) -> Page[M]:
    """Up to `size` rows that follow the key `after`. With no size, all of them."""
    rows = _following(rows, order, after)
    found = list(rows[: size + 1] if size else rows)
    return Page(found[:size], has_more=len(found) > len(found[:size]))
