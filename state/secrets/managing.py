"""What people do with secrets."""

from typing import Any

from django.db import transaction

from orunbase.accounts import data_keys, organizations
from orunbase.accounts.access import Access
from orunbase.core import clock, errors
from orunbase.core.errors import ApiError
from state.secrets import references, rotation, trail, values
from state.secrets.models import RungKind, Secret
from state.secrets.rungs import Rung

READ, WRITE, REVEAL, USE = "secret.read", "secret.write", "secret.reveal", "secret.value.use"
KEY_RULE = "Must be a letter and then up to 127 of A-Z, a-z, 0-9, ., _ and -."


def no_secret() -> ApiError:
    return errors.not_found("There is no such secret on this rung, or it has been revoked.")


def _require(access: Access, action: str, rung: Rung) -> None:
    if rung.owner_id not in (None, access.actor.id):
        raise no_secret()
    if rung.project:
        access.require(USE if rung.owner_id else action, rung.project)
    else:
        access.require_everywhere(action)


def create(
    access: Access,
    rung: Rung,
    *,
    key: str,
    value: str,
    display_name: str = "",
    rotation_policy: str = "",
    overridable: bool = True,
) -> Secret:
    """Setting one's own overlay again adds a version."""
    _require(access, WRITE, rung)
    if not references.KEY.fullmatch(key):
        raise errors.invalid("secretKey", KEY_RULE)
    if not overridable and rung.scope != RungKind.WORKSPACE:
        raise errors.invalid("overridable", "Only a workspace secret can be locked. Use --shared.")
    value, cipher = values.checked(value), data_keys.cipher(access.organization.id)
    with transaction.atomic():
        organizations.lock(access.organization.id)
        values.refuse_below_lock(rung, key)
        secret = rung.find(key)
        if secret and not rung.owner_id:
            raise errors.conflict(f"{key} is already set here. Change it with `orun secrets rotate {key}`.", key=key)
        if secret is None:
            secret = rung.new_secret(key)
            secret.display_name, secret.rotation_policy, secret.overridable = display_name, rotation_policy, overridable
        values.add(cipher, access.actor, secret, value)
        trail.entry(access, "created" if secret.version == 1 else "rotated", secret).save()
    return secret


def import_one(access: Access, rung: Rung, key: Any, value: Any) -> str:
    """Returns `created`, `conflict` or `invalid`."""
    _require(access, WRITE, rung)
    if not (isinstance(key, str) and references.KEY.fullmatch(key) and values.is_valid(value)):
        return "invalid"
    try:
        create(access, rung, key=key, value=value)
    except ApiError as refusal:
        if refusal.code != "conflict":
            raise
        return "conflict"
    return "created"


def rotate(access: Access, secret: Secret, value: str) -> None:
    rung = Rung.of(secret)
    _require(access, WRITE, rung)
    value, cipher = values.checked(value), data_keys.cipher(access.organization.id)
    with transaction.atomic():
        _lock(secret)
        if secret.revoked_at:
            raise no_secret()
        values.refuse_below_lock(rung, secret.key)
        values.add(cipher, access.actor, secret, value)
        trail.entry(access, "rotated", secret).save()


@transaction.atomic
def set_rotation_policy(access: Access, secret: Secret, policy: str) -> None:
    _require(access, WRITE, Rung.of(secret))
    _lock(secret)
    if secret.revoked_at:
        raise no_secret()
    secret.rotation_policy, secret.overdue_version = rotation.checked(policy), 0
    secret.save(update_fields=["rotation_policy", "overdue_version"])
    trail.entry(access, "rotation_policy_set", secret, rotation_policy=secret.rotation_policy).save()


@transaction.atomic
def revoke(access: Access, secret: Secret) -> None:
    _require(access, WRITE, Rung.of(secret))
    _lock(secret)
    if not secret.revoked_at:
        secret.revoked_at = clock.now()
        secret.save(update_fields=["revoked_at"])
        trail.entry(access, "revoked", secret).save()


def _lock(secret: Secret) -> None:
    organizations.lock(secret.organization_id)
    secret.refresh_from_db(fields=["version", "revoked_at"])


def reveal(access: Access, secret: Secret, *, reason: str, version: int | None = None) -> tuple[str, int]:
    """The value and its version, once the audit entry has committed."""
    _require(access, REVEAL, Rung.of(secret))
    if not reason.strip():
        raise errors.invalid("reason", "Say why the value is needed. It goes into the audit trail.")
    version = version or secret.version
    if secret.revoked_at:
        raise no_secret()
    if version > secret.version:
        raise errors.not_found(f"{secret.key} has no version {version}. Its latest is {secret.version}.")
    value = values.read(data_keys.cipher(access.organization.id), secret, version)
    with transaction.atomic():
        trail.entry(access, "revealed", secret, version=version, reason=reason.strip()).save()
    return value, version


@transaction.atomic
def record_sync(access: Access, rung: Rung, key: str, **details: Any) -> None:
    """A job says that it has copied a value somewhere. Only the audit trail keeps that."""
    access.require("state.run.write", rung.project)
    where = {"rung": rung.scope, "environment": rung.environment and rung.environment.slug}
    trail.keyed_entry(access, "synced", key, rung.project, **where, **details).save()
