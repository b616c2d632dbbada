"""Query parameters, filters, and lists paged by key."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.http import HttpResponse, QueryDict
from django_filters import FilterSet
from rest_framework.serializers import Serializer

from orunbase.core import clock, errors, fields, replies

M = TypeVar("M", bound=Model)

DEFAULT_LIMIT = 50
MAX_LIMIT = 100
MAX_SAFE_INTEGER = 2**53 - 1
_CURSOR = re.compile(r"([^|]{20,40})\|([^\x00]{1,4096})")


def whole_number(name: str, value: str | None, *, default: int, low: int = 0, high: int = MAX_SAFE_INTEGER) -> int:
    if not value:
        return default
    if not re.fullmatch(r"[0-9]{1,16}", value) or not low <= int(value) <= high:
        raise errors.invalid(name, f"Must be a whole number from {low} to {high}.")
    return int(value)


def limit(query: QueryDict, default: int = DEFAULT_LIMIT) -> int:
    return whole_number("limit", query.get("limit"), default=default, low=1, high=MAX_LIMIT)


def filtered(filterset: type[FilterSet], query: QueryDict, queryset: QuerySet[M]) -> QuerySet[M]:
    filters = filterset(query, queryset)
    if not filters.is_valid():
        raise errors.invalid_fields({name: list(messages) for name, messages in filters.errors.items()})
    found: QuerySet[M] = filters.qs
    return found


def bad_cursor() -> errors.ApiError:
    return errors.invalid("cursor", "Must be the cursor of an earlier page, as createdAt|id.")


def parse_cursor(cursor: str) -> tuple[datetime, str]:
    parts = _CURSOR.fullmatch(cursor)
    if not parts:
        raise bad_cursor()
    try:
        return datetime.fromisoformat(parts[1]).astimezone(UTC), parts[2]
    except (ValueError, OverflowError):
        raise bad_cursor() from None


@dataclass(frozen=True)
class Page(Generic[M]):
    rows: list[M]
    next_key: tuple[datetime, str] | None

    def reply(self, name: str, serializer: type[Serializer[Any]]) -> HttpResponse:
        items = [fields.present(serializer, row) for row in self.rows]
        if self.next_key is None:
            return replies.envelope({name: items, "nextCursor": None})
        created_at, key = clock.rfc3339(self.next_key[0]), self.next_key[1]
        data = {name: items, "nextCursor": {"createdAt": created_at, "id": key}}
        return replies.envelope(data, cursor=f"{created_at}|{key}")


def newest_first(
    query: QueryDict, queryset: QuerySet[M], *, by: str = "created_at", default_limit: int = DEFAULT_LIMIT
) -> Page[M]:
    """One page in descending order of (`by`, primary key). `by` must hold whole milliseconds."""
    size = limit(query, default_limit)
    if cursor := query.get("cursor"):
        moment, text = parse_cursor(cursor)
        primary_key = queryset.model._meta.pk
        try:
            key = primary_key.to_python(text)
            primary_key.run_validators(key)
        except ValidationError:
            raise bad_cursor() from None
        queryset = queryset.filter(**{f"{by}__lte": moment}).exclude(**{by: moment, "pk__gte": key})
    rows = list(queryset.order_by(f"-{by}", "-pk")[: size + 1])
    if len(rows) <= size:
        return Page(rows, None)
    last = rows[size - 1]
    return Page(rows[:size], (getattr(last, by), str(last.pk)))
