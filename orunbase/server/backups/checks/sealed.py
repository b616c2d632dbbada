"""All that is encrypted must decrypt. No sentence here holds any of it."""

import hashlib
from collections.abc import Iterator

from links import webhooks
from links.models import Link
from orunbase.accounts import keys
from orunbase.accounts.models import DataKey
from orunbase.core.errors import ApiError
from orunbase.server.backups.checks.objects import place
from state.secrets import values
from state.secrets.models import Secret
from state.tfstate import contents
from state.tfstate.models import State, Version
from state.tfstate.states import Address


def _opens(key_id: str) -> bool:
    """`keys.cipher` would make a data key that is missing."""
    try:
        return DataKey.objects.filter(id=key_id).exists() and bool(keys.cipher(key_id))
    except ApiError:
        return False


def data_key(row: DataKey) -> Iterator[str]:
    try:
        keys.cipher(row.id)
    except ApiError as refusal:
        yield f"The data key of {row.organization or 'the installation'} does not open. {refusal.message}"


def secret(row: Secret) -> Iterator[str]:
    name = f"The secret {row} ({row.id}) of {row.organization}"
    if list(row.versions.order_by("number").values_list("number", flat=True)) != [*range(1, row.version + 1)]:
        yield f"{name} does not have exactly the versions 1 to {row.version}."
    if not _opens(row.organization_id):
        yield f"{name} has no data key that opens."
        return
    cipher = keys.cipher(row.organization_id)
    for version in row.versions.iterator():
        try:
            values.decrypt(cipher, version)
        except ApiError:
            yield f"{name} does not decrypt at version {version.number}."


def terraform_state(row: State) -> Iterator[str]:
    numbers = list(row.versions.order_by("number").values_list("number", flat=True))
    if numbers != [*range(1, row.last_number + 1)] or row.current_number not in (None, *numbers):
        yield f"The Terraform state {row} of {place(row.project)} lacks some of its {row.last_number:,} versions."


def terraform_version(row: Version) -> Iterator[str]:
    if fault := _fault_of(row):
        yield f"Version {row.number} of the Terraform state {row.state} of {place(row.state.project)} {fault}."


def _fault_of(version: Version) -> str | None:
    if not _opens(version.state.project.organization_id):
        return "has no data key that opens"
    try:
        content = contents.load(Address.of(version.state), version)
    except FileNotFoundError:
        return f"has lost its file {version.blob}"
    except ApiError:
        return "does not decrypt"
    if (hashlib.sha256(content).hexdigest(), len(content)) != (version.sha256, version.size):
        return "does not match its hash and size"
    return None


def link(row: Link) -> Iterator[str]:
    try:
        if _opens(row.organization_id) and webhooks.secret_of(row):
            return
    except ApiError:
        pass
    yield f"The webhook secret of {place(row.project)} does not decrypt."
