"""The catalog's lists, paged by their sort keys."""

import base64
from collections.abc import Callable, Sequence
from datetime import datetime
from operator import attrgetter

from django.db.models import Q, QuerySet
from django.http import QueryDict

from catalog.models import Doc, Entity, Head
from catalog.reading import ENTITY_ORDER
from orunbase.core import paging
from orunbase.core.paging import M, Page

_DOC_ORDER = (*(f"entity__{column}" for column in ENTITY_ORDER), "position")
_NUMBERS = ("id", "position")


def of_entities(query: QueryDict, entities: QuerySet[Entity]) -> Page[Entity]:
    return _page(query, entities, ENTITY_ORDER, attrgetter("scope.head.advanced_at"))


def of_docs(query: QueryDict, docs: QuerySet[Doc]) -> Page[Doc]:
    return _page(query, docs, _DOC_ORDER, attrgetter("entity.scope.head.advanced_at"))


def of_heads(query: QueryDict, heads: QuerySet[Head]) -> Page[Head]:
    return _page(query, heads, ["id"], attrgetter("advanced_at"), descending=True)


def _page(
    query: QueryDict,
    rows: QuerySet[M],
    columns: Sequence[str],
    time_of: Callable[[M], datetime],
    *,
    descending: bool = False,
) -> Page[M]:
    """The cursor's id is the last row's sort key. Its time is there only for the cursor's shape."""
    size = paging.limit(query)
    if cursor := query.get("cursor"):
        key = _decoded(paging.parse_cursor(cursor)[1], columns)
        rows = rows.filter(_past(columns, key, "lt" if descending else "gt"))
    found = list(rows.order_by(*(f"-{column}" if descending else column for column in columns))[: size + 1])
    if len(found) <= size:
        return Page(found, None)
    last = found[size - 1]
    text = "\0".join(str(attrgetter(column.replace("__", "."))(last)) for column in columns)
    return Page(found[:size], (time_of(last), base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")))


def _decoded(text: str, columns: Sequence[str]) -> list[str | int]:
    try:
        cells = base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True).decode().split("\0")
        pairs = zip(columns, cells, strict=True)
        return [paging.whole_number("cursor", cell, default=0) if name in _NUMBERS else cell for name, cell in pairs]
    except ValueError:
        raise paging.bad_cursor() from None


def _past(columns: Sequence[str], key: Sequence[str | int], beyond: str) -> Q:
    strictly = Q(**{f"{columns[0]}__{beyond}": key[0]})
    if len(columns) == 1:
        return strictly
    # The first test lets an index start at the key.
    return Q(**{f"{columns[0]}__{beyond}e": key[0]}) & (strictly | _past(columns[1:], key[1:], beyond))
