import json
from dataclasses import dataclass
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from orunbase.core.errors import ApiError

TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Client:
    server: str
    token: str = ""
    base: str = ""

    def call(self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None) -> Any:
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        try:
            request = Request(f"{self.server}/v1{self.base}{path}", content, headers, method=method)
            with urlopen(request, timeout=TIMEOUT_SECONDS) as reply:
                return json.load(reply)
        except HTTPError as refusal:
            raise ApiError(refusal.code, "refused", f"{self.server} answered: {_cause(refusal)}") from None
        except (OSError, ValueError) as failure:
            advice = "Start it with `orunbase serve`, or give its address with --url."
            raise ApiError(503, "unreachable", f"No server answers at {self.server} ({failure}). {advice}") from None


def _cause(refusal: HTTPError) -> str:
    try:
        return str(json.load(refusal)["error"]["message"])
    except (ValueError, LookupError, TypeError):
        return f"{refusal.code} {refusal.reason}"
