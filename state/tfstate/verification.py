import hashlib
from collections.abc import Iterator

from orunbase.accounts.verification import key_opens
from orunbase.core.errors import ApiError
from orunbase.core.verification import check
from state.tfstate import contents, inventories
from state.tfstate.models import Inventory, State, Version
from state.tfstate.states import Address


@check("Terraform states", State.objects.all())
def terraform_state(row: State) -> Iterator[str]:
    numbers = list(row.versions.order_by("number").values_list("number", flat=True))
    if numbers != [*range(row.first_number, row.last_number + 1)] or row.current_number not in (None, *numbers):
        yield f"The Terraform state {row} of {row.project.full_name} lacks some of its {row.last_number:,} versions."


@check("state versions", Version.objects.select_related("state__project"), "state__project__organization")
def terraform_version(row: Version) -> Iterator[str]:
    if fault := _fault_of(row):
        yield f"Version {row.number} of the Terraform state {row.state} of {row.state.project.full_name} {fault}."


@check("state inventories", Inventory.objects.select_related("state__project"), "state__project__organization")
def terraform_inventory(row: Inventory) -> Iterator[str]:
    name = f"The inventory of the Terraform state {row.state} of {row.state.project.full_name}"
    if row.number == row.state.current_number and row.state.addresses.count() != row.resource_count:
        yield f"{name} lacks some of its {row.resource_count:,} resources."
    if not key_opens(row.state.project.organization_id):
        return  # its versions say so
    try:
        inventories.summary_of(row)
        inventories.guide_of(row)
    except ApiError:
        yield f"{name} cannot be decrypted."


def _fault_of(version: Version) -> str | None:
    if not key_opens(version.state.project.organization_id):
        return "has no data key that opens"
    try:
        content = contents.load(Address.of(version.state), version)
        if version.sealed_outputs is not None:
            contents.load_outputs(Address.of(version.state), version)
    except FileNotFoundError:
        return f"has lost its file {version.blob}"
    except ApiError:
        return "does not decrypt"
    if (hashlib.sha256(content).hexdigest(), len(content)) != (version.sha256, version.size):
        return "does not match its hash and size"
    return None
