"""Which role may do what. Whatever is not listed is denied."""

from django.db import models


class Role(models.TextChoices):
    OWNER = "owner"
    ADMIN = "admin"
    BUILDER = "builder"
    VIEWER = "viewer"


PROJECT_ROLES = (Role.ADMIN, Role.BUILDER, Role.VIEWER)
# A person or an unbound key with one of these sees every project of the organization.
SEE_RESTRICTED = (Role.OWNER, Role.ADMIN)

# What a CI job holds after an OIDC exchange. Nobody can be given it.
WORKFLOW = "workflow"

_READ = {
    "organization.read",
    "project.list",
    "project.read",
    "environment.read",
    "state.run.read",
    "state.object.read",
    "catalog.read",
    "secret.read",
}
_RUN = _READ | {"state.run.write", "state.object.write", "catalog.publish", "secret.value.use"}
_BUILD_PROJECT = _RUN | {"org.cli.link", "environment.create"}
# All that a role on a project can give. An action that is not here takes a role in the organization.
IN_A_PROJECT = _BUILD_PROJECT | {
    "secret.write",
    "secret.reveal",
    "org.ci.trust.write",
    "audit.read",
    "organization.api_key.list",
    "organization.api_key.create",
    "organization.api_key.revoke",
    "project.update",
    "project.member.list",
    "project.member.write",
    "environment.protect",
    "state.memo.clear",
    "webhook.manage",
}
_BUILD = _BUILD_PROJECT | {"project.create"}
_ADMINISTER = IN_A_PROJECT | {
    "project.create",
    "organization.member.list",
    "organization.member.add",
    "organization.member.update",
    "organization.member.remove",
    "organization.member.sign_out",
    "organization.update",
    "state.record.read",
    "state.record.write",
}
_OWN = _ADMINISTER | {
    "organization.owner.write",
    "organization.delete",
    "organization.audit_retention.write",
    "organization.group_mapping.manage",
    "organization.sign_in_rules.write",
}

_ACTIONS: dict[str, set[str]] = {
    Role.OWNER: _OWN,
    Role.ADMIN: _ADMINISTER,
    Role.BUILDER: _BUILD,
    Role.VIEWER: _READ,
    WORKFLOW: _RUN,
}
ALL = sorted(_OWN)


def allows(role: str, action: str) -> bool:
    return action in _ACTIONS.get(role, ())


def roles_with(action: str) -> list[str]:
    return [role for role in Role.values if allows(role, action)]


def role_in_project(organization_role: str, project_role: str | None, restricted: bool = False) -> str:
    """The higher of the two. It is empty for someone from whom the project is hidden."""
    if project_role:
        return min(organization_role, project_role, key=Role.values.index)
    return "" if restricted and organization_role not in SEE_RESTRICTED else organization_role
