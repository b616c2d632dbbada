"""Parameterised SQL that both databases run, for the paths where the ORM costs too much.

Times go in and come out as aware datetimes. SQLite gives booleans as 0 and 1.
"""

import json
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from itertools import chain, islice
from typing import Any, TypeVar

import psycopg
from django.db import InterfaceError, OperationalError, connections

from orunbase.core import clock
from orunbase.core.backends.plain import Outcome
from orunbase.core.backends.plain import Row as Row
from orunbase.core.backends.plain import Statement as Statement

T = TypeVar("T")

# The database is away or full. Django lets the driver's own error through when it closes an iterator's cursor.
OUTAGES = (OperationalError, InterfaceError, psycopg.OperationalError)
IDLE_SECONDS = 2  # a worker closes a connection that it has not used for this long


class _ThisThread(threading.local):
    """Django's own look-up takes longer than a statement on SQLite."""

    def __init__(self) -> None:
        self.connection = connections["default"]


_this_thread = _ThisThread()


def _connection() -> Any:
    return _this_thread.connection


POSTGRES = _connection().vendor == "postgresql"

# A SQLite transaction already excludes every other writer. The weaker PostgreSQL lock lets others
# go on inserting rows that refer to the locked one.
FOR_UPDATE = "FOR NO KEY UPDATE" if POSTGRES else ""
UNLESS_LOCKED = f"{FOR_UPDATE} SKIP LOCKED" if POSTGRES else ""

# A select-list item: the database's clock, which every node shares.
NOW = (
    "date_trunc('milliseconds', clock_timestamp())"
    if POSTGRES
    else """strftime('%%Y-%%m-%%d %%H:%%M:%%f', 'now') AS "now [datetime]\""""
)


def joined(column: str, separator: str) -> str:
    """An aggregate of texts, as UTF-8. Feed it from an ordered subquery, whose order both databases keep."""
    if POSTGRES:
        return f"convert_to(string_agg({column}, '{separator}'), 'UTF8')"
    return f"CAST(group_concat({column}, '{separator}') AS blob)"


def among(values: Iterable[str] | Iterable[int]) -> tuple[str, Any]:
    """The SQL that tests a column against any number of values, and its one parameter."""
    if len(listed := list(values)) == 1:
        return "= %s", listed[0]  # PostgreSQL plans a statement with a list anew each time
    if POSTGRES:
        return "= ANY(%s)", listed
    return "IN (SELECT value FROM json_each(%s))", json.dumps(listed)


def table_of(values: Iterable[str] | Iterable[int], column_type: str) -> tuple[str, Any]:
    """The SQL of a table whose column is `value`, and its one parameter."""
    if POSTGRES:
        return f"unnest(%s::{column_type}[]) AS value", list(values)
    return "json_each(%s)", json.dumps(list(values))


def among_few(subquery: str) -> str:
    """PostgreSQL would plan IN as a join, and without statistics of a new run's rows it may walk a whole index."""
    return f"= ANY(ARRAY({subquery}))" if POSTGRES else f"IN ({subquery})"


def _run(statement: str, params: Row) -> Outcome:
    """Straight through the driver, as Django's cursors cost more than most of these statements do."""
    outcome: Outcome = _connection().run_plain([(statement, params)])[0]
    return outcome


def rows(statement: str, *params: Any) -> list[Row]:
    return _run(statement, params)[0]


def rows_of_each(statements: Sequence[Statement]) -> list[list[Row]]:
    """They run in order, and each sees what the last has left. PostgreSQL gets them in one round trip."""
    return [found for found, _ in _connection().run_plain(statements)]


def row(statement: str, *params: Any) -> Row | None:
    found = rows(statement, *params)
    return found[0] if found else None


def now() -> datetime:
    moment: datetime = clock.pretended.get() or rows(f"SELECT {NOW}")[0][0]
    return moment


def execute(statement: str, *params: Any) -> int:
    """Run a write inside the caller's `atomic()`, and count the rows that it changed."""
    return _run(statement, params)[1]


def defer(write: Statement, *, replaces: Hashable = None) -> None:
    """Send a write with the next statement of the caller's `atomic()`, or with its commit.

    It `replaces` one that waits with the same text and the same value here, such as a row's id.
    """
    _connection().defer(write, object() if replaces is None else (write[0], replaces))


def without_transactions(work: Callable[[], T]) -> T:
    """Inside, `atomic()` raises Unbatched. As every write needs one, the work is then safe to start again."""
    database = _connection()
    database.only_reads = True
    try:
        return work()
    finally:
        database.only_reads = False


def possible_writes() -> int:
    """A count that stays as it is while this thread sends only plain SELECTs."""
    return int(_connection().possible_writes)


def session() -> object:
    """This thread's connection. Django replaces one that it lost in a transaction at once."""
    return _connection().connection


def insert_many(table: str, columns: Sequence[str], values: Iterable[Sequence[Any]], *, together: int = 100) -> None:
    """SQLite gets rows `together`: after each statement its one writer must win Python's lock back."""
    database = _connection()
    target = f"{table} ({', '.join(map(database.ops.quote_name, columns))})"
    with database.cursor() as cursor, database.wrap_database_errors:
        if POSTGRES:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for value in values:
                    copy.write_row(value)
        else:
            rest, marks = iter(values), f"({', '.join(['%s'] * len(columns))})"
            while some := list(islice(rest, together)):
                statement = f"INSERT INTO {target} VALUES {', '.join([marks] * len(some))}"
                cursor.execute(statement, list(chain.from_iterable(some)))


def exclusive(name: str, *, may_idle: bool = False) -> AbstractContextManager[None]:
    """A lock across all processes and nodes that holds no transaction.

    Unless it `may_idle`, a holder that leaves PostgreSQL waiting for half a minute is taken for frozen, and loses it.
    """
    section: AbstractContextManager[None] = _connection().exclusive(name, may_idle=may_idle)
    return section


def become_worker() -> None:
    """From now on, this process's new connections have a worker's time limits."""
    type(_connection()).is_worker = True


def allow_long_work() -> None:
    """Lift a worker's time limits for this request, and for the transaction that it is in."""
    _connection().allow_long_work()


def takes_writes() -> bool:
    """Raises a database error if the database does not answer within a few seconds."""
    return bool(_connection().takes_writes())


def drop_broken_connection() -> None:
    """Call between jobs, so that a database restart fails no request that comes after it."""
    _connection().close_if_dropped()
