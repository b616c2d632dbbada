"""The statements that save a batch. They are made ahead, so that its transaction is short.

Rows go as one JSON value. As parameters, PostgreSQL would keep a plan for each number of rows and mix of types.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson
from django.db.models import Model

from orunbase.core import sql


def upserts(
    model: type[Model], key: Sequence[str], changes: dict[str, str], rows: Iterable[Sequence[Any]]
) -> Iterator[sql.Statement]:
    """A row has the key's columns, then those of `changes`, which gives their new values from `kept` and `excluded`."""
    table, columns = model._meta.db_table, [*key, *changes]
    if sql.POSTGRES:
        source = f"{', '.join(columns)} FROM json_populate_recordset(NULL::{table}, %s::json)"
    else:
        source = ", ".join(f"json_extract(value, '$.{column}')" for column in columns) + " FROM json_each(%s)"
    settings = ", ".join(f"{column} = {value}" for column, value in changes.items())
    if named := [dict(zip(columns, row, strict=True)) for row in rows]:
        # Without a WHERE, SQLite takes the ON for that of a join.
        statement = f"""INSERT INTO {table} AS kept ({", ".join(columns)}) SELECT {source} WHERE TRUE
                        ON CONFLICT ({", ".join(key)}) DO UPDATE SET {settings}"""
        yield statement, (orjson.dumps(named).decode(),)


def saving(model: type[Model], key: Sequence[str], rows: Iterable[Model]) -> Iterator[sql.Statement]:
    """Each row replaces the one with its key."""
    others = [field.attname for field in model._meta.fields if not field.primary_key and field.attname not in key]
    changes = {column: f"excluded.{column}" for column in others}
    return upserts(model, key, changes, ([getattr(row, column) for column in (*key, *others)] for row in rows))
