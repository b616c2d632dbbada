"""What one member or key may do, action by action, and why."""

from typing import Any

from orunbase.accounts import members, policy
from orunbase.accounts.access import Access, Actor
from orunbase.accounts.models import Project, TokenKind
from orunbase.core import errors

# The API opens records by a key's scopes, and not by a role.
ACTIONS = [action for action in policy.ALL if not action.startswith("state.record.")]
_FOR_A_BOUND_KEY = {action for action in policy.IN_A_PROJECT if not action.startswith("organization.api_key.")}


def access_of(access: Access, subject: str) -> Access:
    """That of another member, by id or address, or of a key. One that cannot sign in has no role."""
    access.require_everywhere("organization.member.list")
    organization = access.organization
    if key := organization.tokens.filter(kind=TokenKind.API_KEY, actor_id=subject).first():
        role = key.role if key.state == "live" else ""
        return Access(Actor(key.actor_id, "service_principal", key.name), organization, role, key.project_id)
    try:
        membership = members.find(organization, subject)
    except errors.ApiError:
        raise errors.invalid("subjectId", f"Must be a member or an API key of {organization}.") from None
    return Access(Actor.of(membership.user), organization, membership.role if membership.user.is_active else "")


def _role_in(access: Access, project: Project | None) -> str:
    try:
        return access.within(project).role if project and access.role else access.role
    except errors.ApiError:
        return ""


def listed(access: Access, project: Project | None) -> list[dict[str, Any]]:
    in_project = _role_in(access, project)

    def judged(action: str) -> dict[str, Any]:
        role = in_project if action in policy.IN_A_PROJECT else access.role
        if not policy.allows(role, action) or (access.only_project_id and action not in _FOR_A_BOUND_KEY):
            return {"action": action, "allow": False, "reason": "no_matching_role"}
        is_everywhere = policy.allows(access.role, action) and not access.only_project_id
        reason = f"org_{access.role}" if is_everywhere else f"project_{role}"
        return {"action": action, "allow": True, "reason": reason, "via": {"kind": "direct"}}

    return [judged(action) for action in ACTIONS]
