"""A project's CI settings: which workflows and keys it trusts."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import TypedDict, Unpack

from django.db import transaction

from links import linking
from links.models import Link
from orunbase.accounts import audit
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import errors

WRITE = "org.ci.trust.write"
MAX_TEXT = 255
MAX_ENVIRONMENTS = 100


class CiSettings(TypedDict, total=False):
    oidc_enabled: bool
    api_key_enabled: bool
    allowed_ref_pattern: str | None
    allowed_environments: list[str] | None


def _checked(field: str, text: str) -> str:
    # An empty one is refused, so that a script's unset variable cannot lift a restriction.
    text = text.strip()
    if not 1 <= len(text) <= MAX_TEXT or not text.isprintable():
        raise errors.invalid(field, f"Must be 1 to {MAX_TEXT} printable characters. null lifts the restriction.")
    return text


@transaction.atomic
def change_settings(access: Access, project: Project, **changes: Unpack[CiSettings]) -> None:
    """Settings that are not given stay as they are."""
    access.require(WRITE, project)
    if (pattern := changes.get("allowed_ref_pattern")) is not None:
        changes["allowed_ref_pattern"] = _checked("ciSettings.allowedRefPattern", pattern)
    if (names := changes.get("allowed_environments")) is not None:
        field = "ciSettings.allowedEnvironments"
        if len(names) > MAX_ENVIRONMENTS:
            raise errors.invalid(field, f"Must list at most {MAX_ENVIRONMENTS} environments.")
        changes["allowed_environments"] = list(dict.fromkeys(_checked(field, name) for name in names))
    linking.lock_links(project.organization_id)
    project.refresh_from_db(fields=list(CiSettings.__annotations__))
    changed = {name: value for name, value in changes.items() if getattr(project, name) != value}
    if not changed:
        return
    previous = {name: getattr(project, name) for name in changed}
    for name, value in changed.items():
        setattr(project, name, value)
    project.save(update_fields=list(changed))
    if not project.oidc_enabled:
        linking.revoke_workflow_tokens(project)
    audit.record(access, "project.ci_settings_changed", project.slug, project, previous=previous, **changed)


def ref_matches(pattern: str, ref: str) -> bool:
    """`*` is any text, and all else is literal."""
    return bool(ref) and fnmatchcase(ref, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def check_workflow(link: Link, claims: Mapping[str, str]) -> None:
    """Refuse a workflow that fails one of the gates. A missing claim fails a gate that is set."""
    project, advice = link.project, "An admin can change that in the project's CI settings."
    if not project.oidc_enabled:
        raise errors.forbidden(f"OIDC is turned off for {project}. {advice}", reason="oidc_disabled")
    if link.provider_owner_id not in ("", claims["repository_owner_id"]):
        message = "The repository has changed owner since it was linked. Unlink it, then run `orun cloud link` again."
        raise errors.forbidden(message, reason="owner_changed")
    if (pattern := project.allowed_ref_pattern) is not None:
        if claims.get("event_name") == "pull_request_target":
            message = f"{project} restricts refs, and pull_request_target runs under the default branch's. {advice}"
            raise errors.forbidden(message, reason="ref_not_allowed")
        if not ref_matches(pattern, ref := claims.get("ref", "")):
            message = f"{project} admits only refs that match {pattern!r}, and this job's is {ref!r}. {advice}"
            raise errors.forbidden(message, reason="ref_not_allowed")
    if (allowed := project.allowed_environments) is not None:
        environment = claims.get("environment", "")
        if environment.casefold() not in {name.casefold() for name in allowed}:
            held = f"the GitHub environment {environment!r}" if environment else "no GitHub environment"
            message = f"This job has {held}, and {project} admits only those in {allowed}. {advice}"
            raise errors.forbidden(message, reason="environment_not_allowed")
