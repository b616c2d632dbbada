"""Reading and changing a state. Every write adds a version, and only retention removes any."""

from dataclasses import asdict

from django.db import transaction
from django.db.models import F

from orunbase.accounts import audit
from orunbase.accounts.access import Access
from orunbase.core import clock, errors
from state.tfstate import acceptance, comparing, contents, documents, guard, locks, origins, outputs, states
from state.tfstate.contents import Pieces
from state.tfstate.documents import Summary
from state.tfstate.locks import HeldByAnother
from state.tfstate.models import Rejection, State, Version
from state.tfstate.states import Address


def current(address: Address) -> Version | None:
    rows = Version.objects.filter(
        state__project=address.project,
        state__component=address.component,
        state__environment=address.environment,
        number=F("state__current_number"),
    )
    return rows.first()


def numbered(address: Address, number: int) -> Version:
    version = Version.objects.filter(state__in=address.rows(), number=number).first()
    if version is None:
        is_removed = number > 0 and address.rows().filter(first_number__gt=number).exists()
        raise errors.not_found(f"{address} has no version {number}." + " Retention has removed it." * is_removed)
    return version


def read_current(access: Access, address: Address) -> bytes | Pieces | None:
    states.require_content(access, address.project)
    guard.require_read(access, address)
    version = current(address)
    return contents.to_send(address, version) if version else None


def read_outputs(access: Access, address: Address) -> bytes | None:
    access.require(states.LIST, address.project)
    guard.require_read(access, address)
    version = current(address)
    return outputs.as_state(contents.load_outputs(address, version), version.serial) if version else None


def download(access: Access, address: Address, number: int) -> bytes | Pieces:
    states.require_content(access, address.project)
    guard.require_read(access, address)
    content = contents.to_send(address, numbered(address, number))
    with transaction.atomic():
        audit.record(access, "tfstate.downloaded", str(address), address.project, version=number)
    return content


def compare(
    access: Access,
    address: Address,
    before: Version | None,
    after: Version,
    part: comparing.Part = comparing.FIRST_PART,
) -> comparing.Comparison:
    access.require(states.LIST, address.project)
    old = contents.load(address, before) if before else None
    return comparing.compare(old, contents.load(address, after), with_values=guard.may_read(access, address), part=part)


def write(access: Access, address: Address, content: bytes, *, lock_id: str = "") -> None:
    """A write that breaks the rules is kept too: on a CI runner it is the only record of what was built."""
    access.require(states.WRITE, address.project)
    new = documents.summarize(content)
    version = _new_version(access, new, content, lock_id=lock_id)
    with contents.staged(address, version, content), transaction.atomic():
        state = address.for_update_or_new()
        if lock_id and not (state.lock_id or state.last_number):
            locks.adopt_misplaced(access, state, lock_id)
        guard.require_change(access, address, "write", state, lock_id)
        locks.clear_the_way(access, address, state)
        if lock_id and not state.lock_id and locks.is_held_elsewhere(state, lock_id):
            lock_id = ""  # nobody broke that lock, but it is not this state's
        old = _summary(state)
        if old and old.sha256 == new.sha256:
            return
        version.rejection = acceptance.rejection(state.lock_id, lock_id, old, new) or ""
        version.run_id, version.job_id = origins.of_write(access, address, state, lock_id)
        _append(state, version)
        if version.rejection:
            _audit(access, address, "tfstate.write_rejected", version, reason=version.rejection)
        elif old and (reason := acceptance.break_in_history(old, new)):
            replaced = {"previous_serial": old.serial, "previous_lineage": old.lineage}
            _audit(access, address, "tfstate.overwritten", version, reason=reason, **replaced)
    if version.rejection == Rejection.LOCKED:
        raise HeldByAnother(state)
    if version.rejection:
        message = f"The write was refused. {version.get_rejection_display()}. It is kept as version {version.number}."
        raise errors.conflict(message, reason=version.rejection, rejectedVersion=version.number)


def restore(access: Access, address: Address, number: int, *, only_over: int | None = None) -> Version:
    """Copy a version, accepted or rejected, to the top. `only_over` is the current one that a person saw, or 0."""
    states.require_content(access, address.project)
    access.require(states.WRITE)
    source = numbered(address, number)
    summary = Summary(source.serial, source.lineage, source.sha256)
    content = contents.load(address, source)
    version = _new_version(access, summary, content, restored_from=number)
    with contents.staged(address, version, content), transaction.atomic():
        state = address.for_update_or_new()
        guard.require_change(access, address, "restore")
        locks.clear_the_way(access, address, state)
        if state.lock_id:
            message = f"{state.locker_name} holds the lock and would write over it. Wait, or force-unlock first."
            raise errors.conflict(message)
        replaced = state.current_number
        if only_over not in (None, replaced or 0):
            raise errors.conflict(f"{address} has changed since you looked, so nothing was restored. Look again.")
        _append(state, version)
        _audit(access, address, "tfstate.restored", version, restored_from=number, replaced=replaced)
    return version


@transaction.atomic
def delete(access: Access, address: Address, *, lock_id: str = "") -> None:
    """Terraform then finds no state. The history stays."""
    access.require(states.WRITE, address.project)
    state = address.for_update()
    guard.require_change(access, address, "delete")
    if state:
        locks.clear_the_way(access, address, state)
    if state and state.lock_id not in ("", lock_id):
        raise HeldByAnother(state)
    if state and state.current_number:
        audit.record(access, "tfstate.deleted", str(address), address.project, version=state.current_number)
        state.current_number, state.changed_at = None, clock.now()
        state.save(update_fields=["current_number", "changed_at"])


def _new_version(access: Access, summary: Summary, content: bytes, **fields: str | int) -> Version:
    actor = {"actor_id": access.actor.id, "actor_kind": access.actor.kind, "actor_name": access.actor.name}
    return Version(
        size=len(content), resources=documents.count_resources(content), **asdict(summary), **actor, **fields
    )


def _summary(state: State) -> Summary | None:
    if not state.current_number:
        return None
    return Summary(*state.versions.values_list("serial", "lineage", "sha256").get(number=state.current_number))


def _append(state: State, version: Version) -> None:
    state.last_number += 1
    version.state, version.number, version.created_at = state, state.last_number, clock.now()
    version.save(force_insert=True)
    if not version.rejection:
        state.current_number, state.changed_at = version.number, version.created_at
    state.save(update_fields=["last_number", "current_number", "changed_at"])


def _audit(access: Access, address: Address, action: str, version: Version, **details: object) -> None:
    written = {"version": version.number, "serial": version.serial, "lineage": version.lineage}
    audit.record(access, action, str(address), address.project, **written, **details)
