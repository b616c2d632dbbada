"""A connection that gives up on a server which has gone silent, or which no longer takes writes."""

from typing import Any

import psycopg

ANSWER_SECONDS = 60
KEEPALIVE_SECONDS = 2

_ENDINGS: dict[type[Exception], str] = {
    psycopg.errors.ReadOnlySqlTransaction: "The server has become read-only.",
    psycopg.errors.IdleInTransactionSessionTimeout: (
        "This process kept a transaction waiting for too long, so the server rolled it back."
    ),
}


def keepalives(seconds: int) -> dict[str, int]:
    """libpq's options that end a connection once its packets have been lost for so long."""
    return {
        "keepalives_idle": seconds // 2,
        "keepalives_interval": KEEPALIVE_SECONDS,
        "tcp_user_timeout": seconds * 1000,
    }


def server_keepalives(options: dict[str, Any]) -> str:
    """The SQL that does the same at the server's end, which otherwise keeps a lost session's locks for two hours."""
    return (
        f"SET tcp_keepalives_idle = {int(options['keepalives_idle'])}; "
        f"SET tcp_keepalives_interval = {int(options['keepalives_interval'])}; "
        f"SET tcp_user_timeout = {int(options['tcp_user_timeout'])}"
    )


class Link(psycopg.Connection[Any]):
    # The kernel sees lost packets sooner. This is for a frozen server, and for a proxy that has lost its own link.
    answer_seconds: float | None = ANSWER_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, self.answer_seconds)
        except psycopg.errors._WaitTimeout:
            raise self.explained(self.silence(), is_lost=True) from None
        except tuple(_ENDINGS) as failure:
            raise self.explained(failure) from None

    def silence(self) -> psycopg.Error:
        return psycopg.OperationalError(f"The server did not answer within {self.answer_seconds} s.")

    def explained(self, failure: Exception, *, is_lost: bool = False) -> Exception:
        """The error to raise. One that leaves the connection useless closes it, and counts as an outage."""
        if cause := _ENDINGS.get(type(failure), str(failure) if is_lost else ""):
            self.close()
            return psycopg.OperationalError(cause)
        return failure

    @property
    def is_read_only(self) -> bool:
        """As the server last reported, which costs no round trip."""
        status = self.pgconn.parameter_status
        return b"on" in (status(b"in_hot_standby"), status(b"default_transaction_read_only"))
