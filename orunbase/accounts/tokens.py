"""Issuing and revoking bearer tokens."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.db import IntegrityError, transaction

from orunbase.accounts import audit, members, record_scopes, slugs
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project, Token, TokenKind
from orunbase.core import clock, errors
from orunbase.core.ids import new_id

PREFIXES: dict[str, str] = {TokenKind.API_KEY: "sk_", TokenKind.ACCESS: "ocat_", TokenKind.WORKFLOW: "ocwt_"}
SHORT_LIFE = timedelta(minutes=15)  # of access and workflow tokens
MAX_LIFE_DAYS = 36500


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(kind: str, **fields: Any) -> tuple[Token, str]:
    """Store a new token, and return it with its secret, which nothing can show again."""
    secret = PREFIXES[kind] + secrets.token_hex(32)
    hint = secret[: len(PREFIXES[kind]) + 4]
    return Token.objects.create(kind=kind, digest=digest_of(secret), hint=hint, **fields), secret


def require_power_over_keys(access: Access, action: str, project: Project | None) -> None:
    """A project's admin has it over the keys that are bound to that project. A bound key has none."""
    if project and not access.only_project_id:
        access.require(action, project)
    else:
        access.require_everywhere(action)


@transaction.atomic
def create_api_key(
    access: Access,
    *,
    name: str,
    role: str = "",
    project: Project | None = None,
    read_scopes: Iterable[str] = (),
    write_scopes: Iterable[str] = (),
    expires_in_days: int | None = None,
    expires_at: datetime | None = None,
) -> tuple[Token, str]:
    require_power_over_keys(access, "organization.api_key.create", project)
    if role:
        members.require_power_over(access, role)
    if expires_in_days is not None and not 1 <= expires_in_days <= MAX_LIFE_DAYS:
        raise errors.invalid("expires_in_days", f"Must be from 1 to {MAX_LIFE_DAYS} days.")
    name, now = slugs.checked_name(name), clock.now()
    if expires_at and not now < expires_at <= now + timedelta(days=MAX_LIFE_DAYS):
        raise errors.invalid("expiresAt", f"Must be in the future, by at most {MAX_LIFE_DAYS:,} days.")
    grant = {
        "role": role,
        "read_scopes": record_scopes.checked("read_scopes", read_scopes),
        "write_scopes": record_scopes.checked("write_scopes", write_scopes),
    }
    if grant["read_scopes"] or grant["write_scopes"]:
        access.require_everywhere("state.record.write")  # records belong to no project
    if not any(grant.values()):
        raise errors.invalid("role", "A key with no role and no records to read or write could do nothing.")
    # An expired key gives up its name.
    namesakes = Token.objects.filter(organization=access.organization, kind=TokenKind.API_KEY, name=name)
    namesakes.filter(revoked_at=None, expires_at__lte=now).update(revoked_at=now)
    try:
        token, secret = issue(
            TokenKind.API_KEY,
            actor_id=new_id("sa"),
            name=name,
            organization=access.organization,
            project=project,
            expires_at=now + timedelta(days=expires_in_days) if expires_in_days else expires_at,
            **grant,
        )
    except IntegrityError:
        message = f"{access.organization} already has a live key named {name!r}. Revoke it, or choose another name."
        raise errors.conflict(message) from None
    expiry = clock.rfc3339(token.expires_at)
    audit.record(access, "api_key.created", name, project, id=token.actor_id, expires_at=expiry, **grant)
    return token, secret


@transaction.atomic
def revoke_api_key(access: Access, name: str) -> None:
    access.require_somewhere("organization.api_key.revoke")
    live = Token.objects.filter(organization=access.organization, kind=TokenKind.API_KEY, revoked_at=None)
    token = live.select_for_update(no_key=True).filter(name=slugs.checked_name(name)).first()
    if token is None:
        raise errors.not_found(f"{access.organization} has no live key named {name!r}.")
    revoke(access, token)


@transaction.atomic
def revoke(access: Access, token: Token) -> None:
    require_power_over_keys(access, "organization.api_key.revoke", token.project)
    token.revoked_at = clock.now()
    if not access.organization.tokens.filter(pk=token.pk, revoked_at=None).update(revoked_at=token.revoked_at):
        raise errors.conflict(f"The key {token.name!r} is revoked already.")
    audit.record(access, "api_key.revoked", token.name, token.project, id=token.actor_id)
