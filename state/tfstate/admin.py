from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from orunbase.accounts.access import Access
from orunbase.core import clock
from orunbase.core.errors import ApiError
from orunbase.ui import cells, menu
from orunbase.ui.admins import PANEL_ROWS, TenantAdmin, row_page, table_of
from orunbase.ui.lists import Filter, OrganizationFilter, ProjectFilter, filter_by
from orunbase.ui.operations import Operation
from orunbase.ui.sections import Drawn, Facts, Section, Table, notices
from orunbase.ui.site import number_in
from state.tfstate import (
    changes_page,
    comparing,
    finding,
    guard,
    inventory_page,
    locks,
    sending,
    state_page,
    states,
    versions,
)
from state.tfstate.models import State, Version
from state.tfstate.provenance import AFTER_CANCEL, Holder, Writers
from state.tfstate.states import Address


def _version_facts(verb: str, version: Version) -> Facts:
    writers = Writers(version.state, [version])
    facts = {"Written": version.created_at, "By": writers.person(version), "Serial": version.serial}
    facts |= {"Lineage": cells.code(version.lineage), "Size": cells.size(version.size), "Resources": version.resources}
    facts |= {"Run": writers.run_and_job(version)} if version.run_id else {}
    facts |= {"Standing": AFTER_CANCEL} if writers.is_after_cancel(version) else {}
    rejected = {"Rejected": version.get_rejection_display()} if version.rejection else {}
    return Facts(f"{verb} version {version.number}", facts | rejected, half=True)


class _Change(Operation[State]):
    @classmethod
    def is_allowed(cls, target: State, access: Access) -> bool:
        return super().is_allowed(target, access) and guard.may_change(access, Address.of(target))

    def bypass(self) -> list[Drawn]:
        text = f"{self.target.environment} is protected. As an admin you may do this, and it is audited as a bypass."
        return notices([("wary", text)] * guard.would_bypass(self.access, Address.of(self.target)))


class ForceUnlock(_Change):
    label, action, is_dangerous = "Force-unlock", states.WRITE, True

    lock_id = forms.CharField(widget=forms.HiddenInput, required=False, strip=False)

    @classmethod
    def applies_to(cls, target: State) -> bool:
        return bool(target.lock_id)

    def prepare(self) -> None:
        # The lock that was shown is the one to break. If the form comes back, it shows the present one.
        self.shown_lock_id, self.initial["lock_id"] = self.data.get("lock_id", ""), self.target.lock_id
        self.data = {"lock_id": self.target.lock_id}

    def explanation(self) -> str:
        return "Be sure that the holder has stopped. If it still runs, its write is refused, and kept as a version."

    def sections(self) -> Sequence[Section]:
        if not self.target.lock_id:
            return []
        holder = Holder(self.target)
        return [*self.bypass(), *notices([holder.verdict()]), Facts("", holder.facts())]

    def perform(self, lock_id: str) -> str:
        locks.force_unlock(self.access, Address.of(self.target), only_lock_id=self.shown_lock_id)
        return f"{self.target} is unlocked."


class Restore(_Change):
    label, action, is_dangerous = "Restore", states.READ_CONTENT, True

    version = forms.IntegerField(min_value=1, max_value=2**31 - 1)
    replaces = forms.IntegerField(widget=forms.HiddenInput, required=False)

    @classmethod
    def applies_to(cls, target: State) -> bool:
        return False  # each version has its own button

    def prepare(self) -> None:
        self.number = number_in(self.request, "version")
        if self.number:  # the page describes that one, so it offers no other
            self.fields["version"].widget = forms.HiddenInput()
        self.initial["replaces"] = self.target.current_number or 0

    def sections(self) -> Sequence[Section]:
        if not self.number:
            return self.bypass()
        address = Address.of(self.target)
        chosen, current = versions.numbered(address, self.number), versions.current(address)
        title = "What Terraform would find changed"
        try:
            changes = changes_page.table(self.access, self.target, current, chosen, comparing.FIRST_PART, title)
        except (ApiError, OSError):
            # A damaged state is the very reason to restore another.
            changes = Table(title, [], [], "One of the two versions cannot be read, so they cannot be compared.")
        replaced = [_version_facts("Replace", current)] if current else []
        held = self.target.lock_id and Holder(self.target).facts()
        lock = [Facts("Locked, so it cannot be restored now", held)] if held else []
        return [*self.bypass(), *lock, _version_facts("Restore", chosen), *replaced, changes]

    def explanation(self) -> str:
        return "A copy of this version becomes the state that Terraform reads. No resource changes until an apply."

    def perform(self, version: int, replaces: int | None) -> str:
        # The version that was shown is the one to replace. If the form comes back, it shows the present one.
        self.data = {"version": version, "replaces": self.initial["replaces"]}
        copy = versions.restore(self.access, Address.of(self.target), version, only_over=replaces)
        return f"Version {version} is restored, as version {copy.number}."


class LockFilter(Filter):
    title = parameter_name = "lock"
    options = (("held", "Locked"), ("free", "Not locked"))

    def narrowed(self, rows: QuerySet[State], value: str) -> QuerySet[State]:
        return rows.filter(locked_at__isnull=value != "held")


@admin.register(State)
class StateAdmin(TenantAdmin[State]):
    tab = menu.Tab(menu.Entry(20, "Terraform", "deployed_code"))
    title, view_action, organization_path = "Terraform states", states.LIST, "project__organization"
    empty_text = "No state yet. The Connect page has the lines that point Terraform here."
    list_display = ("state", "project", "lock", "resources", "version", "changed")
    list_filter = (OrganizationFilter, ProjectFilter, filter_by("environment"), LockFilter)
    search_fields = ("component", "environment", "=project__slug", "=project__organization__slug")
    search_help_text = "Component, environment or project"
    ordering, prefetch, is_live = ("project_id", "component", "environment"), ("project__organization",), True
    operations = {"unlock": ForceUnlock, "restore": Restore}

    def get_queryset(self, request: HttpRequest) -> QuerySet[State]:
        current = Version.objects.filter(state=OuterRef("pk"), number=OuterRef("current_number"))
        return super().get_queryset(request).annotate(resource_count=Subquery(current.values("resources")))

    def search_hits(self, request: HttpRequest, text: str) -> list[Table]:
        return [self.listed_hits(request, text, self.title), finding.hits(super().get_queryset(request), text)]

    def home_panels(self, request: HttpRequest) -> list[Section]:
        held = table_of(
            request,
            State,
            "Held Terraform locks",
            PANEL_ROWS,
            "resources",
            "version",
            "changed",
            "project",
            lock="held",
        )
        held.empty, held.half = "No state is locked.", True
        return [held]

    def state(self, state: State) -> Any:
        return cells.link(state)

    def lock(self, state: State) -> Any:
        if not state.locked_at:
            return cells.subtle("free")
        holder = f"by {state.lock_job_id or state.locker_name},"
        is_dead = state.dead_lock_id == state.lock_id and cells.status("dead", "its job is dead")
        return cells.joined([cells.status("locked"), holder, cells.when(state.locked_at), is_dead], " ")

    def resources(self, state: Any) -> Any:
        return state.resource_count

    def version(self, state: State) -> Any:
        return state.current_number or (cells.status("deleted") if state.changed_at else None)

    def changed(self, state: State) -> Any:
        return state.changed_at

    def live_version(self, row: State) -> str:
        """A lock's job may die, and ages move on, with no change to the row."""
        tick = int(clock.now().timestamp() // (10 if row.locked_at else 60))
        locked_at = row.locked_at and row.locked_at.timestamp()
        return "-".join(map(str, (row.last_number, row.current_number, row.indexed_number, locked_at, tick)))

    def detail(self, request: HttpRequest, row: State, access: Access) -> list[Section]:
        return state_page.sections(request, row, access, may_restore=Restore.is_allowed(row, access))

    @row_page
    def resource(self, request: HttpRequest, state: State, access: Access) -> HttpResponse:
        address = request.GET.get("address", "")
        return self.subpage(request, state, address, *inventory_page.of_resource(access, state, address))

    @row_page
    def compare(self, request: HttpRequest, state: State, access: Access) -> HttpResponse:
        """By default against the version that it replaced. Version 0 is the empty state."""
        address = Address.of(state)
        after = versions.numbered(address, number_in(request, "version") or state.last_number)
        if (base := number_in(request, "base")) is None:
            before = changes_page.replaced_by(state, after)
        else:
            before = versions.numbered(address, base) if base else None
        chosen = {"base": before.number if before else 0, "version": after.number, "last": state.last_number}
        part = comparing.Part(number_in(request, "skip") or 0, request.GET.get("resource", ""))
        table = changes_page.table(access, state, before, after, part)
        is_gone = base is None and after.number == state.first_number > 1
        gone = notices([("wary", "Retention has removed the version before, so all shows as added.")] * is_gone)
        return self.subpage(request, state, "Changes", *gone, Drawn("", "tfstate/versions.html", chosen), table)

    @row_page
    def download(self, request: HttpRequest, state: State, access: Access) -> HttpResponseBase:
        number = number_in(request, "version") or state.last_number
        name = f"{slugify(str(state).replace('/', '-'))}-{number}.tfstate"
        headers = {"Content-Disposition": content_disposition_header(True, name)}
        return sending.reply(versions.download(access, Address.of(state), number), headers)
