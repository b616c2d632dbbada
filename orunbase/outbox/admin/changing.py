"""The forms that add a webhook and act on one."""

from typing import Any, cast

from django import forms
from django.db import transaction

from orunbase.outbox import credentials, deliveries, endpoints, formats, subscriptions
from orunbase.outbox.admin.choosing import ChoosingEvents, chosen_events
from orunbase.outbox.endpoints import MANAGE
from orunbase.outbox.models import Endpoint
from orunbase.ui.operations import Operation
from orunbase.ui.places import Place, PlaceField
from orunbase.ui.sections import Code


def _url_field(label: str, help_text: str, *, required: bool) -> forms.CharField:
    widget = forms.TextInput({"spellcheck": "false", "autocapitalize": "none", "autocomplete": "off"})
    return forms.CharField(label=label, required=required, widget=widget, help_text=help_text)


def _format_field() -> forms.ChoiceField:
    return forms.ChoiceField(choices=lambda: [(name, each.label) for name, each in formats.known.items()])


def _shown_once(secret: str, advice: str) -> list[Code]:
    return [Code("The signing secret", secret, note=f"Copy it now, as it never shows again. {advice}")]


class Add(ChoosingEvents):
    label, action = "Add a webhook", MANAGE

    name = forms.CharField(help_text="Lists and the audit trail show it, in place of the URL.")
    where = PlaceField(label="Events of")
    url = _url_field("URL", "It is stored encrypted, and no page shows more of it than its host.", required=True)
    format = _format_field()

    def prepare(self) -> None:
        self.offer_places("where", depth=2, whole=" (every project)")
        self.offer_events()

    @transaction.atomic
    def perform(self, name: str, where: Place, url: str, format: str, **events: Any) -> str | list[Code]:
        access = self.visitor.access(where.organization)
        endpoint = endpoints.create(access, where.project, url=url, name=name, format=format)
        for pattern in chosen_events(**events):
            subscriptions.create(access, endpoint, pattern)
        self.go_on_to(endpoint)
        if format != formats.JSON:
            return f"{endpoint} is added. Send it a test to see that it works."
        return _shown_once(credentials.of(endpoint).secret, "The receiver checks each delivery's signature with it.")


class Subscribe(ChoosingEvents):
    label, action = "Add events", MANAGE

    where = PlaceField(label="Events of")

    def prepare(self) -> None:
        within = Place(self.target.organization, self.target.project)
        cast(PlaceField, self.fields["where"]).offer(self.visitor, MANAGE, within, depth=2, whole=" (every project)")
        self.offer_events()

    @transaction.atomic
    def perform(self, where: Place, **events: Any) -> str:
        held = {each.event_type: each for each in self.target.subscriptions.filter(project=where.project)}
        for pattern in chosen_events(**events):
            if pattern in held:
                subscriptions.set_enabled(self.access, held[pattern], True)
            else:
                subscriptions.create(self.access, self.target, pattern, where.project)
        return f"{self.target} gets these events from now on."


class Change(Operation[Endpoint]):
    label, button, action = "Settings", "Save", MANAGE

    name = forms.CharField(required=False)
    description = forms.CharField(required=False)
    format = _format_field()
    url = _url_field("New URL", "Leave it empty to keep the one that is stored.", required=False)

    def prepare(self) -> None:
        self.start_from(name=self.target.name, description=self.target.description, format=self.target.format)

    def perform(self, url: str, **fields: str) -> str:
        endpoints.update(self.access, self.target, url=url or None, **fields)
        return "The settings are saved."


class _OnActive(Operation[Endpoint]):
    action = MANAGE

    @classmethod
    def applies_to(cls, target: Endpoint) -> bool:
        return not target.disabled_at


class SendTest(_OnActive):
    label = "Send a test"

    def explanation(self) -> str:
        return f"Sends the event `webhook.tested` to {self.target} alone. It is tried once."

    def perform(self) -> str:
        self.go_on_to(deliveries.send_test(self.access, self.target))
        return "The test is sent. This page shows what becomes of it."


class RotateSecret(Operation[Endpoint]):
    label, action = "New secret", MANAGE

    @classmethod
    def applies_to(cls, target: Endpoint) -> bool:
        return target.format == formats.JSON

    def explanation(self) -> str:
        return "The present secret goes on signing for 24 hours, in the header `X-Webhook-Signature-Previous`."

    def perform(self) -> list[Code]:
        secret = endpoints.rotate_secret(self.access, self.target)
        return _shown_once(secret, "Give it to the receiver within 24 hours.")


class Disable(_OnActive):
    label = "Disable"

    reason = forms.CharField(required=False)

    def explanation(self) -> str:
        return f"Nothing is sent to {self.target} until it is enabled, and the events in between are not kept for it."

    def perform(self, reason: str) -> str:
        endpoints.disable(self.access, self.target, reason)
        return f"{self.target} is disabled."


class Enable(Operation[Endpoint]):
    label, action = "Enable", MANAGE

    @classmethod
    def applies_to(cls, target: Endpoint) -> bool:
        return bool(target.disabled_at)

    def explanation(self) -> str:
        return f"{self.target} gets events from now on. Its failed deliveries can then be replayed."

    def perform(self) -> str:
        endpoints.enable(self.access, self.target)
        return f"{self.target} is enabled."


class Delete(Operation[Endpoint]):
    label, action, is_dangerous = "Delete", MANAGE, True

    def explanation(self) -> str:
        return f"{self.target} goes, with its subscriptions and the history of its deliveries. This cannot be undone."

    def perform(self) -> str:
        endpoints.delete(self.access, self.target)
        self.go_on_to(Endpoint)
        return f"{self.target} is deleted."
