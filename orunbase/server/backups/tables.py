"""Tables as lines of JSON that either database can load."""

import base64
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import orjson
from django.apps.registry import Apps
from django.db import connection, models

from orunbase.cli import OWN_PACKAGES
from orunbase.core import sql

Table = type[models.Model]
Column = models.Field[Any, Any]

# Each may hold a MiB.
ROWS_PER_FETCH = 100


def own_app_labels(installed: Apps) -> set[str]:
    """Django's own tables are left out: they hold sessions and what a migration makes again."""
    return {app.label for app in installed.get_app_configs() if app.name.startswith(OWN_PACKAGES)}


def columns(table: Table) -> list[Column]:
    return [field for field in table._meta.fields if field.concrete]


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees one moment. It is no `atomic()`, which on SQLite would stop the writers."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if sql.POSTGRES else "BEGIN")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def rows(table: Table) -> Iterator[tuple[Any, ...]]:
    names = [column.attname for column in columns(table)]
    return table._base_manager.order_by().values_list(*names).iterator(ROWS_PER_FETCH)


def to_line(row: tuple[Any, ...]) -> bytes:
    return orjson.dumps(row, default=lambda content: base64.b64encode(content).decode()) + b"\n"


def _reader(column: Column) -> Callable[[Any], Any] | None:
    if isinstance(column, models.BinaryField):
        return base64.b64decode
    if isinstance(column, models.DateTimeField):
        return datetime.fromisoformat
    if isinstance(column, models.JSONField):
        return lambda value: column.get_db_prep_save(value, connection)
    return None


def load(table: Table, names: list[str], lines: Iterable[bytes], replace: dict[str, Callable[[Any], Any]]) -> None:
    """Insert rows whose cells are in the order of `names`. `replace` maps the values of some columns."""
    by_name = {column.attname: column for column in columns(table)}
    readers = [replace.get(name) or _reader(by_name[name]) for name in names]

    def cells(line: bytes) -> list[Any]:
        pairs = zip(readers, orjson.loads(line), strict=True)
        return [read(cell) if read and cell is not None else cell for read, cell in pairs]

    sql.insert_many(table._meta.db_table, [str(by_name[name].column) for name in names], map(cells, lines))
