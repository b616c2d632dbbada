"""A write that is sent again under its `Idempotency-Key` gets the first result, and changes nothing.

The receipt is written in the change's own transaction, so a repeat that overtakes the first try waits for it, and a
refusal or a crash leaves none. Like a form's receipt it is a row of Django's session table, which has a unique key, an
expiry and no place in a backup. It is encrypted, as a result may hold a webhook's URL.
"""

import base64
import json
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils.crypto import salted_hmac

from orunbase.api.shapes import Raw, Shape
from orunbase.api.tenant_views import OrganizationView
from orunbase.core import clock, encryption, errors

HEADER = "Idempotency-Key"
LIFE = timedelta(hours=24)
_KEY = re.compile(r"[ -~]{1,255}")
# For the `headers` of a route's description.
HEADERS: dict[str, Shape] = {HEADER: Raw(type="string", maxLength=255)}

Result = dict[str, Any]


def _hash(purpose: str, value: Any) -> bytes:
    return salted_hmac(purpose, json.dumps(value, sort_keys=True, default=str), algorithm="sha256").digest()


def _without_tokens(result: Result) -> Result:
    return {
        name: None if name == "token" else _without_tokens(value) if isinstance(value, dict) else value
        for name, value in result.items()
    }


def once(view: OrganizationView, body: Any, change: Callable[[], Result]) -> Result:
    """The result of `change`, which runs in a transaction, or that of this caller's first try at this route.

    `body` is the request's valid body. In a repeat's result, any member named `token` is null.
    """
    if not (key := view.request.headers.get(HEADER, "").strip()):
        with transaction.atomic():
            return change()
    if not _KEY.fullmatch(key):
        raise errors.invalid(HEADER, "Must be 1 to 255 printable ASCII characters.")
    route = [view.access.organization.id, view.access.project_id, type(view).__name__, view.action, view.kwargs]
    whose = [view.access.actor.id, route, key]
    receipt_id, sealing_key = _hash("repeat id", whose).hex()[:40], _hash("repeat key", whose)
    asked, now = _hash("repeat body", body).hex(), clock.now()
    with transaction.atomic():
        Session.objects.filter(pk=receipt_id, expire_date__lte=now).delete()
        receipt, is_first = Session.objects.get_or_create(pk=receipt_id, defaults={"expire_date": now + LIFE})
        if is_first:
            result = change()
            kept = json.dumps([asked, _without_tokens(result)]).encode()
            receipt.session_data = base64.b64encode(encryption.seal(sealing_key, kept, receipt_id)).decode()
            receipt.save(update_fields=["session_data"])
            return result
    first_asked, first = json.loads(encryption.unseal(sealing_key, base64.b64decode(receipt.session_data), receipt_id))
    if first_asked != asked:
        raise errors.invalid(HEADER, "It has been used here with another body. Give each request a key of its own.")
    return dict(first)
