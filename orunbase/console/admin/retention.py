from django import forms

from orunbase.accounts import retention
from orunbase.accounts.models import Organization
from orunbase.ui import cells
from orunbase.ui.operations import Operation
from orunbase.ui.sections import Facts

_NOTES = {
    retention.RUNS: "They go with their logs. Deployments stay.",
    retention.AUDIT: f"At least {retention.AUDIT.min_days}. Secret policies' decisions go with them.",
    retention.DELIVERIES: "One that is still being tried stays.",
    retention.TFSTATE: "Counted from when a version was replaced. The current one always stays.",
}


def in_words(days: int | None) -> str:
    return f"For {cells.counted(days, 'day')}" if days else "For ever"


def facts(organization: Organization) -> Facts:
    return Facts("Keeps", {kind.label: in_words(getattr(organization, kind.column)) for kind in retention.KINDS})


class ChangeRetention(Operation[Organization]):
    label, button, action = "Retention", "Save", "organization.update"

    def explanation(self) -> str:
        return "How many days each is kept. What is older is deleted for good. Empty keeps it for ever."

    def prepare(self) -> None:
        self.kinds = [kind for kind in retention.KINDS if self.access.allows(kind.action)]
        for kind in self.kinds:
            self.fields[kind.column] = forms.IntegerField(label=kind.label, required=False, help_text=_NOTES[kind])
        self.start_from(**{kind.column: getattr(self.target, kind.column) for kind in self.kinds})

    def perform(self, **days: int | None) -> str:
        for kind in self.kinds:
            if kind.column in self.changed_data:
                retention.set_days(self.access, kind, days[kind.column])
        return "The retention is saved."
