"""Every call that a client made, and what came of it."""

import json
import time
from dataclasses import asdict, dataclass, field

import httpx

NO_REPLY = 0


@dataclass
class Call:
    """`facts` holds what was asked and what was answered, as far as the checker needs it."""

    client: str
    kind: str
    key: str
    sent: float
    replied: float
    status: int
    facts: dict = field(default_factory=dict)

    @property
    def is_acknowledged(self):
        return 200 <= self.status < 300

    @property
    def is_settled(self):
        """Otherwise it may or may not have taken effect."""
        return NO_REPLY < self.status < 500


class Recorder:
    """One client's way to the server."""

    def __init__(self, name, api, calls):
        self.name, self.api, self.calls = name, api, calls

    def __call__(self, kind, key, method, path, facts=None, **options):
        """Returns the call, to add facts to, and the reply if it was acknowledged."""
        sent = time.time()
        try:
            reply = self.api.request(method, path, **options)
        except httpx.TransportError:
            reply = None
        call = Call(self.name, kind, key, sent, time.time(), reply.status_code if reply else NO_REPLY, facts or {})
        self.calls.append(call)
        return call, reply if call.is_acknowledged else None


def save(calls, path):
    path.write_text("".join(f"{json.dumps(asdict(call))}\n" for call in calls))
