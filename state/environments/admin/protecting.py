"""The forms that protect an environment, change its rules, freeze it and lift its protection."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from django import forms
from django.utils.html import format_html

from links.providers import Repository
from orunbase.accounts.models import Environment, Membership
from orunbase.core import clock, errors
from orunbase.ui import cells
from orunbase.ui.operations import Operation
from orunbase.ui.sections import Section, notices
from state.deployments import approvals, ci_accounts, protecting, rules, warnings
from state.deployments.models import CiAccount, Others, Protection
from state.environments import typed
from state.environments.admin import showing

LISTED_ACCOUNTS = 50
_LISTS: dict[str, Callable[[str], list[str]]] = {
    **dict.fromkeys(("allowed_events", "preview_secrets", "plan_jobs"), typed.words),
    **dict.fromkeys(("deployers", "approvers"), typed.names),
    "allowed_refs": typed.refs,
}
_GROUPS = {
    "Who may deploy": ("allowed_refs", "allowed_events", "deployers"),
    "Approval": ("approvals", "approvers", "allow_self_approval", "plan_jobs"),
    "Everyone else": ("others", "preview_secrets", "preview_state"),
    "The queue": ("wait_seconds", "refuse_outdated"),
}


def _list_field(label: str, help_text: str, example: str = "") -> forms.CharField:
    widget = forms.Textarea({"rows": 2, "placeholder": example, "spellcheck": "false", "autocapitalize": "none"})
    return forms.CharField(label=label, help_text=cells.prose(help_text), widget=widget, required=False)


def protection_of(environment: Environment) -> Protection | None:
    return rules.protection_of(environment.project, environment.slug)


class Protect(Operation[Environment]):
    label, action = "Protect", protecting.WRITE

    allowed_refs = _list_field(
        "CI, on these branches or tags", "Such as `main`, `release/*` or `refs/tags/v*`. With none, CI may not deploy."
    )
    allowed_events = _list_field(
        "For these events",
        "An outsider can set off `workflow_run` and `issue_comment` on the default branch. "
        "GitLab's `web` counts as `workflow_dispatch`.",
    )
    deployers = _list_field(
        "People, API keys and trust rules",
        "An email, `role:builder` (that role or higher), `key:NAME`, or `rule:NAME` for CI that proves no branch. "
        "All who hold a key, or whom a rule admits, are trusted.",
    )
    approvals = forms.IntegerField(
        label="Approvals needed",
        min_value=0,
        max_value=protecting.MAX_APPROVALS,
        help_text="Each from another approver.",
    )
    approvers = _list_field("Approvers", "Written the same way. Here a role covers only people, and no key.")
    allow_self_approval = forms.BooleanField(label="Whoever started a run may approve it", required=False)
    plan_jobs = _list_field(
        "Plan jobs", "The last part of a job's id, such as `plan`. These run first, and the approver sees their logs."
    )
    others = forms.ChoiceField(
        label="A run by anyone else",
        choices=[(Others.REFUSE, "Is refused"), (Others.PREVIEW, "Is a preview, as a pull request's plan needs")],
        help_text="A preview's jobs run with no approval, and get only what is given below.",
    )
    preview_secrets = _list_field(
        "Secrets for previews and plan jobs", "Keys of this environment, such as that of a read-only cloud credential."
    )
    preview_state = forms.BooleanField(
        label="A preview may read and lock Terraform state",
        required=False,
        help_text="State holds secrets in plain text. With this on, any branch and any builder can read them.",
    )
    wait_seconds = forms.IntegerField(
        label="Wait at the gate, in seconds",
        min_value=0,
        max_value=protecting.MAX_WAIT_SECONDS,
        help_text="How long a runner waits for an approval or its turn. Then it fails, and can be run again.",
    )
    refuse_outdated = forms.BooleanField(label="An earlier run never deploys over a later one", required=False)

    @classmethod
    def applies_to(cls, target: Environment) -> bool:
        return protection_of(target) is None

    def prepare(self) -> None:
        stored = protection_of(self.target)
        self.is_new = stored is None
        protection = stored or Protection(project=self.target.project, environment=self.target.slug)
        values = protecting.values_of(protection)
        del values["freeze"]
        self.start_from(**{name: ", ".join(value) if name in _LISTS else value for name, value in values.items()})
        self._ask_for_ci_accounts(protection)

    def _ask_for_ci_accounts(self, protection: Protection) -> None:
        organization = self.access.organization
        # CI accounts are the organization's, so a project's admin is asked for none.
        approvers = approvals.possible_approvers(protection) if self.access.allows(ci_accounts.WRITE) else []
        logins = dict(
            CiAccount.objects.filter(membership__organization=organization).values_list("membership", "login")
        )
        members = organization.memberships.filter(user__in=[each.id for each in approvers]).select_related("user")
        missing_first = sorted(members, key=lambda member: (member.pk in logins, member.user.email))
        self.members = {f"ci_{member.user_id}": member for member in missing_first[:LISTED_ACCOUNTS]}
        for name, member in self.members.items():
            widget = forms.TextInput({"placeholder": "Not recorded", "spellcheck": "false", "autocapitalize": "none"})
            self.fields[name] = forms.CharField(label=member.user.email, required=False, widget=widget)
            self.start_from(**{name: logins.get(member.pk, "")})
        for gone in [name for name in self.fields if name.startswith("ci_") and name not in self.members]:
            del self.fields[gone], self._stored[gone]

    def explanation(self) -> str:
        return (
            f"Only runs that these rules admit get the secrets and the Terraform state of {self.target}, "
            f"in {self.target.project.full_name}. Separate the items of a list with commas or new lines."
        )

    def groups(self) -> list[tuple[str, Any, list[forms.BoundField]]]:
        """Each with its title and its note."""
        notes = {"Who may deploy": self._repository()}
        groups = [(title, notes.get(title), [self[name] for name in names]) for title, names in _GROUPS.items()]
        note = (
            "Each approver's login at the CI provider, so that nobody approves a pipeline that they set off. "
            "Someone with none cannot approve a CI run. It counts in the whole organization."
        )
        accounts = [("Approvers' CI accounts", note, [self[name] for name in self.members])] * bool(self.members)
        return [*groups[:2], *accounts, *groups[2:]]

    def _repository(self) -> Any:
        if (link := Repository(self.target.project_id).link) is None:
            return "No repository is linked to this project, so CI cannot deploy yet."
        known = f"id {link.provider_repo_id}" if link.provider_repo_id else "its id is not known yet"
        text = "CI means the linked repository, {} ({}). Check that it is yours: whoever owns its branches can deploy."
        return format_html(text, cells.link(link), known)

    def perform(self, **given: Any) -> str:
        # Only what was changed, as saving a name again would bind it to whoever holds it now.
        changed = {name: given[name] for name in protecting.FIELDS if name in self.changed_data}
        changed |= {name: _LISTS[name](text) for name, text in changed.items() if name in _LISTS}
        protection = protecting.change(self.access, self.target.project, self.target.slug, **changed)
        for name, member in self.members.items():
            if name in self.changed_data:
                self._record(name, member, given[name])
        done = f"{self.target} is protected." if self.is_new else "The rules are saved."
        asked = set(self.members.values())
        if self.access.allows(ci_accounts.WRITE) and set(warnings.lacking_ci_accounts(protection)) - asked:
            self.back_url = cells.url_of(self.target, "rules")
            return f"{done} Now give the CI accounts of the new approvers, below."
        return done

    def _record(self, field: str, member: Membership, login: str) -> None:
        try:
            ci_accounts.record(self.access, member.user.email, login or None)
        except errors.ApiError:
            self.aliases = {"login": field}  # type: ignore[misc]
            raise


class ChangeRules(Protect):
    label, button = "Change the rules", "Save"

    @classmethod
    def applies_to(cls, target: Environment) -> bool:
        return protection_of(target) is not None

    def prepare(self) -> None:
        super().prepare()
        if self.is_new:
            raise errors.conflict(f"{self.target} is not protected any more, so it has no rules. Protect it again.")


class Freeze(Operation[Environment]):
    label, action = "Freeze", protecting.WRITE
    aliases = {"freeze.reason": "reason", "freeze.until": "until"}

    reason = forms.CharField(max_length=protecting.MAX_REASON, help_text="A run that is refused prints it.")
    until = typed.EndField(
        required=False,
        help_text=cells.prose(
            "How long, such as `2h` or `3 days`, or a time in UTC, such as `2030-01-31 18:00`. Empty has no end."
        ),
        error_messages={"invalid": "Must be a length, such as 2h, or a time, such as 2030-01-31 18:00."},
    )

    @classmethod
    def applies_to(cls, target: Environment) -> bool:
        protection = protection_of(target)
        return protection is not None and not protection.is_frozen(clock.now())

    def explanation(self) -> str:
        return f"{self.target} then refuses new deployments, and starts no waiting one. One that has started finishes."

    def perform(self, reason: str, until: datetime | None) -> str:
        protecting.set_freeze(self.access, self.target.project, self.target.slug, {"reason": reason, "until": until})
        return f"{self.target} is frozen."


class Unfreeze(Operation[Environment]):
    label, action = "Unfreeze", protecting.WRITE

    @classmethod
    def applies_to(cls, target: Environment) -> bool:
        protection = protection_of(target)
        return protection is not None and protection.is_frozen(clock.now())

    def explanation(self) -> str:
        return f"Deployments that wait only for the freeze of {self.target} start at once."

    def sections(self) -> Sequence[Section]:
        return notices(showing.freeze_notice(protection_of(self.target)))

    def perform(self) -> str:
        protecting.set_freeze(self.access, self.target.project, self.target.slug, None)
        return f"{self.target} is no longer frozen."


class Lift(Operation[Environment]):
    label, action, is_dangerous = "Lift the protection", protecting.WRITE, True

    @classmethod
    def applies_to(cls, target: Environment) -> bool:
        return protection_of(target) is not None

    def explanation(self) -> str:
        return (
            f"Any branch and any builder can then deploy to {self.target}, read its secrets and change its Terraform "
            "state. Deployments that wait start at once, with no approval. The rules and any freeze are forgotten."
        )

    def perform(self) -> str:
        protecting.lift(self.access, self.target.project, self.target.slug)
        return f"{self.target} is no longer protected."
