"""An organization's say over how its members sign in."""

from typing import Any

from django import forms

from orunbase.accounts import sign_in_rules, sign_in_settings
from orunbase.accounts.models import Organization, User
from orunbase.signin.factors.changes import KINDS
from orunbase.ui import cells
from orunbase.ui.operations import Operation

# For `factors_in_words` to make no query.
FACTOR_RELATIONS = ("authenticator_set", "identity")


def factors_in_words(user: User) -> str:
    factors = user.authenticator_set.all()  # type: ignore[attr-defined]
    kinds = sorted({KINDS[each.type] for each in factors if each.type in KINDS})
    kinds += ["single sign-on"] * hasattr(user, "identity")
    return ", ".join(kinds).capitalize() or "None"


def rules_in_words(organization: Organization) -> Any:
    hours, minutes = organization.max_sign_in_hours, organization.recent_sign_in_minutes
    said = [
        organization.requires_factor and "Needs a second factor",
        hours and f"Lasts {cells.counted(hours, 'hour')}",
        minutes and f"Is recent for {minutes} minutes",
    ]
    return cells.lines(said) if any(said) else "None"


class ChangeSignInRules(Operation[Organization]):
    label, button, action = "Sign-in rules", "Save", sign_in_rules.WRITE

    requires_factor = forms.BooleanField(
        label="Require a second factor",
        required=False,
        help_text="Single sign-on counts as one. A member with neither is led to set one up, and then logs in again.",
    )
    max_sign_in_hours = forms.IntegerField(
        label="Hours that a sign-in lasts",
        required=False,
        help_text="A CLI login is as old as the sign-in that approved it. Empty sets no limit.",
    )
    recent_sign_in_minutes = forms.IntegerField(
        label="Minutes that a sign-in is recent",
        required=False,
        help_text="Revealing a secret, making an API key, and changing a protection or these rules then need a recent "
        "one. Empty asks for none.",
    )

    def prepare(self) -> None:
        self.start_from(**{name: getattr(self.target, name) for name in sign_in_settings.FIELDS})

    def explanation(self) -> str:
        return "They hold for people, in the console and the CLI, from their next request. API keys and CI are exempt."

    def perform(self, **rules: Any) -> str:
        if changed := {name: value for name, value in rules.items() if name in self.changed_data}:
            sign_in_settings.change(self.access, **changed)
        return "The sign-in rules are saved."
