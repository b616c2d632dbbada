"""What differs between two versions, as the console shows it."""

from typing import Any

from orunbase.accounts.access import Access
from orunbase.core.jsontext import TooManyValues
from orunbase.ui import cells
from orunbase.ui.sections import Table
from state.tfstate import guard, structure, versions
from state.tfstate.comparing import MAX_CHANGES, Change, Difference, Part
from state.tfstate.models import State, Version
from state.tfstate.states import Address


def replaced_by(state: State, version: Version) -> Version | None:
    """The version that Terraform read when this one was written."""
    before = state.versions.filter(number__lt=version.number, rejection="").order_by("number").last()
    deletions = Address.of(state).audited("tfstate.deleted").filter(created_at__lte=version.created_at)
    return None if before is None or deletions.filter(details__version=before.number).exists() else before


def _difference(difference: Difference) -> Any:
    if difference.before is None and difference.after is None:
        return cells.code(difference.path)
    sides = [cells.code(difference.before), "→", cells.code(difference.after)]
    return cells.joined([f"{difference.path}:", *sides], " ")


def table(access: Access, state: State, before: Version | None, after: Version, part: Part, title: str = "") -> Table:
    try:
        comparison = versions.compare(access, Address.of(state), before, after, part)
    except TooManyValues:
        return Table(title, [], [], "One of these holds too many values to compare here. Download them instead.")
    except structure.Unreadable:
        return Table(title, [], [], "One of these is not in Terraform's format 4. OpenTofu may have encrypted it.")

    def url(**query: Any) -> str:
        return cells.url_of(state, "compare", base=before.number if before else 0, version=after.number, **query)

    def row(change: Change) -> list[Any]:
        more = change.has_more and not part.resource and cells.anchor(url(resource=change.address), "All attributes")
        attributes = cells.lines([*map(_difference, change.differences), more])
        return [cells.code(change.address), cells.status(change.kind), attributes]

    if part.resource:
        same, has_next = {"resource": part.resource}, any(change.has_more for change in comparison.changes)
    else:
        same, has_next = {}, comparison.left_out > part.skip
    buttons = [cells.button(url(), "All resources")] * bool(part.resource)
    buttons += [cells.button(url(**same, skip=max(part.skip - MAX_CHANGES, 0)), "Previous")] * bool(part.skip)
    buttons += [cells.button(url(**same, skip=part.skip + MAX_CHANGES), "Next")] * has_next
    notes = [", ".join(f"{count:,} {kind}" for kind, count in comparison.counts.items() if count) or "No resources"]
    notes += [f"{comparison.left_out:,} are on other pages"] * bool(comparison.left_out)
    notes += ["Your role may not see values here"] * (not guard.may_read(access, Address.of(state)))
    rows, note = list(map(row, comparison.changes)), ". ".join([*notes, ""])
    return Table(title, ["Resource", "Change", "Attributes"], rows, "No resource differs.", note=note, buttons=buttons)
