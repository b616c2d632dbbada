"""Use against quota. It counts restricted projects too, so only those who see every project are shown it."""

from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.html import format_html

from orunbase.accounts.access import Access
from orunbase.accounts.models import Organization
from orunbase.core import errors, units
from orunbase.ui import cells
from orunbase.ui.operations import Operation
from orunbase.ui.sections import Facts, Section, notices
from orunbase.ui.visitor import Visitor
from state.usage import quotas
from state.usage.quotas import RUNS_PER_DAY, STORED_BYTES, Use

READ = "organization.update"


def _meter(use: Use) -> Any:
    meter = '<meter class="ob-meter" max="100" low="{}" high="99" optimum="0" value="{}" aria-label="{}"></meter> {} {}'
    shown = (quotas.LABELS[use.quota], use, cells.subtle(f"{use.percent}%"))
    return format_html(meter, quotas.WARN_AT_PERCENT - 1, use.percent, *shown)


def _warnings(organization: Organization, uses: list[Use]) -> list[tuple[str, Any]]:
    warning = "{} has used {}% of a quota: {}. {}"
    outcomes = {False: ("wary", "At 100%, new runs are refused."), True: ("bad", "New runs are refused.")}
    return [
        (tone, format_html(warning, cells.link(organization), use.percent, use, outcome))
        for use in uses
        if use.percent >= quotas.WARN_AT_PERCENT
        for tone, outcome in [outcomes[use.used >= use.limit]]
    ]


def sections(organization: Organization, access: Access) -> list[Section]:
    if not (uses := quotas.uses(organization) if access.allows(READ) else []):
        return []
    meters = {quotas.LABELS[use.quota]: _meter(use) for use in uses}
    note = "They refuse new work only. A run under way always finishes."
    return [*notices(_warnings(organization, uses)), Facts("Quotas", meters, note=note)]


def warnings_for_home(request: HttpRequest) -> list[tuple[str, Any]]:
    theirs = Visitor.of(request).organizations(READ)
    return [warning for each in theirs for warning in _warnings(each, quotas.uses(each))]


class ChangeQuotas(Operation[Organization]):
    label, button = "Quotas", "Save"

    stored_bytes = forms.CharField(label=quotas.LABELS[STORED_BYTES], required=False)
    runs_per_day = forms.IntegerField(label=quotas.LABELS[RUNS_PER_DAY], required=False)

    @classmethod
    def is_allowed(cls, target: Organization, access: Access) -> bool:
        return quotas.may_change(access)

    def prepare(self) -> None:
        size = self.target.quota_stored_bytes
        self.start_from(
            stored_bytes="" if size is None else units.exact_size(size), runs_per_day=self.target.quota_runs_per_day
        )
        for quota, kind, in_words in ((STORED_BYTES, "Such as 20 GiB. ", units.exact_size), (RUNS_PER_DAY, "", str)):
            default = in_words(limit) if (limit := quotas.default_of(quota)) else "none"
            self.fields[quota].help_text = f"{kind}0 is no quota. Empty takes the server's default: {default}."

    def explanation(self) -> str:
        return "Only an operator can change them. They hold from the next request, and stop no run that is under way."

    def perform(self, stored_bytes: str, runs_per_day: int | None) -> str:
        if (size := units.parse_size(stored_bytes)) is None and stored_bytes:
            raise errors.invalid(STORED_BYTES, f"Must be {units.SIZE_HINT}.")
        limits = {STORED_BYTES: size, RUNS_PER_DAY: runs_per_day}
        if changed := {quota: limit for quota, limit in limits.items() if quota in self.changed_data}:
            quotas.change(self.access, changed)
        return "The quotas are saved."
