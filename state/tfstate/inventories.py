"""Storing and reading an inventory. It gives nobody more than a comparison and `tfoutputs` do."""

from itertools import islice
from typing import NamedTuple

import msgspec

from orunbase.accounts import data_keys
from orunbase.accounts.access import Access
from orunbase.core import errors
from orunbase.core.units import MIB
from state.tfstate import comparing, contents, guard, states, structure, versions
from state.tfstate.masking import Secrets, looks_secret
from state.tfstate.models import Inventory, State
from state.tfstate.states import Address
from state.tfstate.surveying import Guide, Summary, Survey

MAX_SHOWN_BYTES = MIB
MAX_ATTRIBUTES = 1000
MAX_DEPENDENCIES = 100


class Opened(NamedTuple):
    values: list[tuple[str, str | None]]  # each path, with its JSON unless that is masked
    has_more: bool
    dependencies: list[str]


class NotShown(Exception):
    """The message says why."""


def _context(part: str, state: State, number: int) -> str:
    return f"{part} of the Terraform state {state} of {state.project_id}, version {number}"


def sealed(state: State, number: int, survey: Survey) -> Inventory:
    """Not saved yet."""
    cipher = data_keys.cipher(state.project.organization_id)
    return Inventory(
        state=state,
        number=number,
        resource_count=len(survey.rows),
        sealed_summary=cipher.seal(msgspec.msgpack.encode(survey.summary), _context("summary", state, number)),
        sealed_guide=cipher.seal(msgspec.msgpack.encode(survey.guide), _context("guide", state, number)),
    )


def _unsealed(row: Inventory, part: str, content: bytes | memoryview) -> bytes:
    return data_keys.cipher(row.state.project.organization_id).unseal(content, _context(part, row.state, row.number))


def summary_of(row: Inventory) -> Summary:
    return msgspec.msgpack.decode(_unsealed(row, "summary", row.sealed_summary), type=Summary)


def guide_of(row: Inventory) -> Guide:
    return msgspec.msgpack.decode(_unsealed(row, "guide", row.sealed_guide), type=Guide)


def of(state: State, *without: str) -> Inventory | None:
    """A deleted state has none, whatever is left of it."""
    found = Inventory.objects.filter(state=state).defer(*without).first() if state.current_number else None
    if found:
        found.state = state
    return found


def open_resource(access: Access, inventory: Inventory, resource: str) -> Opened:
    address = Address.of(inventory.state)
    states.require_content(access, address.project)
    guard.require_read(access, address)
    guide = guide_of(inventory)
    if (place := guide.place_of(resource)) is None:
        raise errors.not_found(f"{address} has no such resource now.")
    if guide.spellings is None:
        raise NotShown("The state has too many sensitive values to mask them here. Download it instead.")
    if place[1] - place[0] > MAX_SHOWN_BYTES:
        raise NotShown("This resource is too large to show here. Download the state instead.")
    instance = contents.load_part(address, versions.numbered(address, inventory.number), *place)
    try:
        with structure.reading():
            found = list(islice(comparing.attributes_of(instance, Secrets(guide.spellings)), MAX_ATTRIBUTES + 1))
            dependencies = structure.dependencies(instance)[:MAX_DEPENDENCIES]
    except structure.Unreadable:
        raise NotShown("This resource is not in Terraform's format 4.") from None
    values = [(each.path, _unless_masked(each.path, each.after or "")) for each in found[:MAX_ATTRIBUTES]]
    return Opened(values, len(found) > MAX_ATTRIBUTES, dependencies)


def _unless_masked(path: str, text: str) -> str | None:
    return None if text == comparing.SENSITIVE or looks_secret(path, text) else text
