"""A state's page: who holds its lock, what it holds, and who wrote each version."""

from typing import Any

from django.http import HttpRequest

from orunbase.accounts.access import Access
from orunbase.ui import cells
from orunbase.ui.histories import newest_shown
from orunbase.ui.sections import Facts, Section, Table, notices
from state.deployments import rules
from state.tfstate import guard
from state.tfstate.inventory_page import Holdings
from state.tfstate.models import State, Version
from state.tfstate.provenance import AFTER_CANCEL, Holder, Writers
from state.tfstate.states import Address

LISTED_VERSIONS = 30
CUT_OFF = (
    "Version {} was written after its run was canceled. A cancel does not stop Terraform, "
    "so check its changes, and run a plan."
)


def sections(request: HttpRequest, state: State, access: Access, *, may_restore: bool) -> list[Section]:
    top, buttons = newest_shown(request, state, state.last_number, LISTED_VERSIONS, state.first_number)
    versions = state.versions.without_content()
    listed = list(versions.filter(number__lte=top).order_by("-number")[:LISTED_VERSIONS])
    current = versions.filter(number=state.current_number or 0).first()
    writers = Writers(state, filter(None, [*listed, current]))
    holder = Holder(state) if state.lock_id else None
    holdings = Holdings(request, state, current, access) if current else None

    said = [holder.verdict()] if holder else []
    if current and writers.is_after_cancel(current):
        said.append(("wary", CUT_OFF.format(current.number)))
    facts = _facts(state, current, writers) | (holdings.facts() if holdings else {})
    offered = {"compare": "Changes"}
    offered |= {"download": "Download"} if guard.may_read(access, Address.of(state)) else {}
    offered |= {"restore": "Restore"} if may_restore else {}
    history = _history(state, listed, writers, offered)
    history.buttons = buttons
    return [
        *notices(said),
        Facts("", facts),
        *([Facts("Lock", holder.facts())] if holder else []),
        # Someone who pages through the versions has not come for the resources.
        *(holdings.sections() if holdings and "top" not in request.GET else []),
        history,
    ]


def _facts(state: State, current: Version | None, writers: Writers) -> dict[str, Any]:
    is_protected = rules.protection_of(state.project, state.environment) and cells.status("protected")
    facts = {"Project": state.project, "Environment": cells.joined([state.environment, is_protected], " ")}
    facts["Lock"] = cells.status("locked") if state.lock_id else cells.subtle("free")
    if current is None:
        return facts | {"Version": state.changed_at and cells.status("deleted"), "Changed": state.changed_at}
    facts["Version"] = cells.lines([f"{current.number:,}", cells.anchor("#section-versions", "All versions")])
    facts["Changed"] = cells.lines([cells.when(current.created_at), writers.person(current)])
    return facts | ({"Run": writers.run_and_job(current), "Commit": writers.commit(current)} if current.run_id else {})


def _history(state: State, listed: list[Version], writers: Writers, offered: dict[str, str]) -> Table:
    rows = [
        [
            *(version.number, _standing(state, version, writers), version.serial, version.resources),
            *(cells.size(version.size), writers.run_and_job(version), writers.commit(version)),
            cells.lines([cells.when(version.created_at), writers.person(version)]),
            _buttons(state, version, offered),
        ]
        for version in listed
    ]
    headings = ["Version", "Standing", "Serial", "Resources", "Size", "Run and job", "Commit", "Written", "Actions"]
    note = f"Retention has removed those before version {state.first_number:,}." * (state.first_number > 1)
    return Table("Versions", headings, rows, "Nothing has been written yet.", note=note)


def _standing(state: State, version: Version, writers: Writers) -> Any:
    return cells.lines(
        [
            version.number == state.current_number and cells.status("current"),
            version.rejection and cells.joined([cells.status("rejected"), version.get_rejection_display()], " "),
            version.restored_from and f"restored from {version.restored_from}",
            writers.is_after_cancel(version) and AFTER_CANCEL,
        ]
    )


def _buttons(state: State, version: Version, offered: dict[str, str]) -> Any:
    pages = [page for page in offered if page != "restore" or version.number != state.current_number]
    urls = {offered[page]: cells.url_of(state, page, version=version.number) for page in pages}
    return cells.joined((cells.button(url, label) for label, url in urls.items()), " ")
