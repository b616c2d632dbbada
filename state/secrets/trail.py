"""Audit entries about secrets. They never hold a value or its hash."""

from typing import Any

from orunbase.accounts import audit
from orunbase.accounts.access import Access
from orunbase.accounts.models import AuditEntry, Project
from state.secrets.models import Secret


def entry(access: Access, action: str, secret: Secret, project: Project | None = None, **details: Any) -> AuditEntry:
    """Not saved yet. `project` is the one that acted, for a secret that stands above it."""
    facts = {"secret_id": secret.id, "version": secret.version, "rung": secret.scope} | details
    if "environment" not in facts:
        facts["environment"] = secret.environment and secret.environment.slug
    return keyed_entry(access, action, secret.key, project or secret.project, **facts)


def keyed_entry(access: Access, action: str, key: str, project: Project | None, **details: Any) -> AuditEntry:
    return audit.entry(access.actor, access.organization, f"secret.{action}", key, project, key=key, **details)
