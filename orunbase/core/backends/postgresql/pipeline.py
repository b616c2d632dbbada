"""Prepared statements, many to a round trip.

It calls libpq's pipeline mode itself. psycopg's sends each statement by itself, at several times the CPU.
"""

import select
from collections.abc import Sequence
from itertools import count
from typing import Any

from psycopg import errors, pq
from psycopg.adapt import PyFormat, Transformer

from orunbase.core.backends.plain import Outcome, Statement
from orunbase.core.backends.postgresql.link import Link
from orunbase.core.units import KIB

# The server's limit on an idle transaction does not run inside a pipeline. One of this size is a single write to the
# socket, so a worker that freezes cannot leave half of it sent.
MAX_BYTES = 32 * KIB
BYTES_FOR_EACH = 100  # besides its values

_BINARY, _STATUS = pq.Format.BINARY, pq.ExecStatus
_BEGIN: Statement = ("BEGIN", ())


class Prepared:
    """A statement's text on one connection. The server keeps a plan for each mix of its parameters' types."""

    def __init__(self, link: Link, text: str, parameters: int) -> None:
        self.text = (text % tuple(f"${number + 1}" for number in range(parameters))).encode()
        self.names: dict[Any, bytes] = {}
        self.converter = Transformer(link)
        self._formats = [PyFormat.AUTO] * parameters
        self._has_loaders = False

    def dump(self, params: Sequence[Any]) -> Sequence[Any]:
        return self.converter.dump_sequence(params, self._formats)

    def outcome(self, result: Any) -> Outcome:
        rows: list[Any] = []
        if result.ntuples:
            self.converter.set_pgresult(result, set_loaders=not self._has_loaders)
            rows, self._has_loaders = self.converter.load_rows(0, result.ntuples, tuple), True
        outcome = rows, result.command_tuples or 0
        result.clear()  # or the converter would keep it
        return outcome


class Pipeline:
    def __init__(self, link: Link) -> None:
        self._link, self._pgconn = link, link.pgconn
        self._prepared: dict[str, Prepared] = {}
        self._numbers = count()

    def send(self, statements: Sequence[Statement]) -> list[Outcome]:
        """Raises the first statement's error that fails. Those after it are not run."""
        begins = not self._link.autocommit and self._pgconn.transaction_status == pq.TransactionStatus.IDLE
        outcomes: list[Outcome] = []
        calls: list[Any] = []
        size = 0
        for text, params in [_BEGIN, *statements] if begins else statements:
            if (prepared := self._prepared.get(text)) is None:
                prepared = self._prepared[text] = Prepared(self._link, text, len(params))
            values = prepared.dump(params)
            own_size = BYTES_FOR_EACH + sum(map(len, filter(None, values)))
            if calls and size + own_size > MAX_BYTES:
                outcomes += self._round_trip(calls)
                calls, size = [], 0
            calls.append((prepared, values, prepared.converter.types, prepared.converter.formats))
            size += own_size
        return (outcomes + self._round_trip(calls))[begins:]

    def _round_trip(self, calls: list[Any]) -> list[Outcome]:
        try:
            self._pgconn.enter_pipeline_mode()
            expected = self._write(calls)
            results = self._read()
            self._pgconn.exit_pipeline_mode()
        except BaseException:
            self._link.close()  # nobody knows how far the server has come
            raise
        outcomes, failure = [], None
        for (prepared, new_types), result in zip(expected, results, strict=True):
            if result.status in (_STATUS.TUPLES_OK, _STATUS.COMMAND_OK):
                outcomes += [prepared.outcome(result)] if new_types is None else []
                continue
            prepared.names.pop(new_types, None)
            failure = failure or errors.error_from_result(result)
        if failure:
            raise self._link.explained(failure)
        return outcomes

    def _write(self, calls: list[Any]) -> list[tuple[Prepared, Any]]:
        """What each result will be for: a statement, and its types if it is only being prepared."""
        expected: list[tuple[Prepared, Any]] = []
        for prepared, values, types, formats in calls:
            if (name := prepared.names.get(types)) is None:
                name = prepared.names[types] = b"%b %d" % (prepared.text[:6], next(self._numbers))
                self._pgconn.send_prepare(name, prepared.text, types)
                expected.append((prepared, types))
            self._pgconn.send_query_prepared(name, values, formats, _BINARY)
            expected.append((prepared, None))
        self._pgconn.pipeline_sync()
        while self._pgconn.flush():
            self._wait(select.POLLIN | select.POLLOUT)
        return expected

    def _read(self) -> list[Any]:
        results: list[Any] = []
        while True:
            try:
                while self._pgconn.is_busy():
                    self._wait(select.POLLIN)
                if self._pgconn.status != pq.ConnStatus.OK:
                    raise errors.OperationalError("The connection was lost.")
            except errors.OperationalError as lost:
                # A server that ends the session says why first.
                causes = (errors.error_from_result(each) for each in results if each.status == _STATUS.FATAL_ERROR)
                raise self._link.explained(next(causes, lost), is_lost=True) from None
            if (result := self._pgconn.get_result()) is None:
                continue
            if result.status == _STATUS.PIPELINE_SYNC:
                return results
            results.append(result)

    def _wait(self, events: int) -> None:
        socket, seconds = select.poll(), self._link.answer_seconds
        socket.register(self._pgconn.socket, events)
        if not socket.poll(seconds and seconds * 1000):
            raise self._link.silence()
        self._pgconn.consume_input()
