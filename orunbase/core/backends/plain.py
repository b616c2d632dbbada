"""What both backends add for plain SQL: statements that are sent together, and writes that wait for a ride."""

from collections.abc import Hashable, Sequence
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper

from orunbase.core import errors

Row = tuple[Any, ...]
Statement = tuple[str, Row]
Outcome = tuple[list[Row], int]  # the rows, and how many were changed


class PlainStatements(BaseDatabaseWrapper):
    """A deferred write goes ahead of the next statement, the ORM's and the commit included. So nothing can miss it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._deferred: dict[Hashable, Statement] = {}
        self.possible_writes = 0
        self.only_reads = False

    def send(self, statements: Sequence[Statement]) -> list[Outcome]:
        raise NotImplementedError

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        if self.only_reads and not autocommit:
            raise errors.Unbatched
        super().set_autocommit(autocommit, *args, **kwargs)

    def defer(self, write: Statement, key: Hashable) -> None:
        self.possible_writes += 1
        self._deferred.pop(key, None)
        self._deferred[key] = write

    def run_plain(self, statements: Sequence[Statement]) -> list[Outcome]:
        if self.connection is None:
            self.ensure_connection()
        self.possible_writes += sum(not text.startswith("SELECT") for text, _ in statements)
        ahead, self._deferred = self._deferred, {}
        together = [*ahead.values(), *statements]
        if self.queries_logged:
            self.queries_log.extend({"sql": text, "time": "0"} for text, _ in together)
        with self.wrap_database_errors:
            return self.send(together)[len(ahead) :]

    def _send_deferred(self) -> None:
        if self._deferred:
            self.run_plain(())

    def _cursor(self, name: str | None = None) -> Any:
        self._send_deferred()
        self.possible_writes += 1
        return super()._cursor(name)  # type: ignore[misc]

    def _commit(self) -> None:
        self._send_deferred()
        super()._commit()  # type: ignore[misc]

    def _rollback(self) -> None:
        self._deferred = {}
        super()._rollback()  # type: ignore[misc]

    def _close(self) -> None:
        self._deferred = {}
        super()._close()  # type: ignore[misc]
