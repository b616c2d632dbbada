"""An endpoint's URL and signing secrets, which are stored together, under the organization's data key."""

import hmac
import json
import secrets
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from orunbase.accounts import data_keys
from orunbase.outbox.models import Endpoint

GRACE = timedelta(hours=24)  # in which the secret before a rotation signs too


@dataclass(frozen=True, repr=False)
class Credentials:
    url: str
    secret: str
    previous_secret: str = ""


def new_secret() -> str:
    return f"whsec_{secrets.token_hex(32)}"


def _context(endpoint: Endpoint) -> str:
    return f"webhook {endpoint.id}"


def seal(endpoint: Endpoint, credentials: Credentials) -> None:
    plain = json.dumps(asdict(credentials)).encode()
    endpoint.sealed = data_keys.cipher(endpoint.organization_id).seal(plain, _context(endpoint))


def of(endpoint: Endpoint) -> Credentials:
    plain = data_keys.cipher(endpoint.organization_id).unseal(endpoint.sealed, _context(endpoint))
    return Credentials(**json.loads(plain))


def grace_ends_at(endpoint: Endpoint) -> datetime | None:
    return endpoint.secret_rotated_at + GRACE if endpoint.secret_rotated_at else None


def signature_headers(endpoint: Endpoint, credentials: Credentials, body: bytes, now: datetime) -> dict[str, str]:
    timestamp = str(int(now.timestamp()))

    def under(secret: str) -> str:
        return f"sha256={hmac.digest(secret.encode(), f'{timestamp}.'.encode() + body, 'sha256').hex()}"

    headers = {"X-Webhook-Timestamp": timestamp, "X-Webhook-Signature": under(credentials.secret)}
    if now < (grace_ends_at(endpoint) or now):
        headers["X-Webhook-Signature-Previous"] = under(credentials.previous_secret)
    return headers
