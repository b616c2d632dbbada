"""How a try ended. A failure is one of a few fixed words, as an exception's text may hold the URL."""

from typing import NamedTuple

from orunbase.outbox import guard

TIMEOUT, NAME_NOT_FOUND, TLS_FAILED = "timeout", "name_not_found", "tls_failed"
CONNECTION_FAILED, BAD_REPLY = "connection_failed", "bad_reply"
DISABLED, INTERNAL_ERROR = "endpoint_disabled", "internal_error"

_IN_WORDS = {
    TIMEOUT: "The receiver did not answer in time.",
    NAME_NOT_FOUND: "The URL's host name was not found.",
    TLS_FAILED: "TLS failed. The certificate may be expired, for another name, or from an unknown authority.",
    CONNECTION_FAILED: "No connection could be made.",
    BAD_REPLY: "The receiver hung up, or its answer was not HTTP.",
    DISABLED: "The webhook was disabled before this could be sent.",
    INTERNAL_ERROR: "The server could not send it. Its log has the cause, under this delivery's id.",
    guard.NOT_PUBLIC: f"The host's address is not a public one. An operator can allow it in {guard.SETTING}.",
    guard.NOT_HTTPS: f"Plain http goes only to the networks in {guard.SETTING}.",
}


class Outcome(NamedTuple):
    failure: str = ""
    http_status: int | None = None

    @classmethod
    def of_reply(cls, status: int) -> "Outcome":
        return cls("" if 200 <= status < 300 else f"http_{status}", status)

    def in_words(self) -> str:
        if self.http_status is None:
            return _IN_WORDS.get(self.failure, "")
        return (
            f"The receiver answered {self.http_status}.{' No redirect is followed.' * (self.http_status // 100 == 3)}"
        )
