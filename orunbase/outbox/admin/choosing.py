"""The part of a form in which someone chooses events."""

from typing import Any

from django import forms

from orunbase.core import errors
from orunbase.outbox import event_types
from orunbase.outbox.models import Endpoint
from orunbase.ui import cells
from orunbase.ui.operations import Operation

_USUAL = {
    "deployment.waiting": "A deployment waits for approval",
    "deployment.*": "A deployment waits, is decided or ends",
    "state.run.failed": "A run fails",
    "state.run.completed": "A run succeeds",
    "secret.revealed": "A secret is revealed",
    "tfstate.protection_bypassed": "An admin bypasses a protection",
    "tfstate.lock_dead": "A dead job holds a Terraform lock",
    "api_key.expiring": "An API key expires soon",
    "api_key.unused": "An API key has long been unused",
    "secret.overdue": "A secret is overdue for rotation",
}
_BOXES = {f"on_{pattern.replace('.', '_').replace('*', 'any')}": pattern for pattern in _USUAL}
_MORE = "One a line: any action of the audit trail, a prefix such as `member.*`, or `*` for all."


class ChoosingEvents(Operation[Endpoint]):
    aliases = {"eventType": "more", "projectId": "where"}

    def offer_events(self) -> None:
        for name, pattern in _BOXES.items():
            self.fields[name] = forms.BooleanField(label=_USUAL[pattern], required=False)
        widget = forms.Textarea({"rows": 2, "spellcheck": "false", "autocapitalize": "none"})
        self.fields["more"] = forms.CharField(
            label="Other events", required=False, widget=widget, help_text=cells.prose(_MORE)
        )

    def groups(self) -> list[tuple[str, str, list[forms.BoundField]]]:
        events = [*_BOXES, "more"]
        rest = [field for field in self.visible_fields() if field.name not in events]
        return [("Webhook", "", rest)] * bool(rest) + [("Events", "", [self[name] for name in events])]


def chosen_events(more: str, **boxes: Any) -> list[str]:
    ticked = [pattern for name, pattern in _BOXES.items() if boxes[name]]
    patterns = [*ticked, *map(event_types.checked, more.replace(",", " ").split())]
    if not patterns:
        raise errors.invalid("more", "Choose at least one event.")
    return list(dict.fromkeys(patterns))
