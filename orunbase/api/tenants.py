"""From the organization and project in a path to the caller's access there."""

from orunbase.accounts import authentication, queries, sign_in_rules, tokens
from orunbase.accounts.access import Access, no_organization, no_project
from orunbase.accounts.authentication import Caller
from orunbase.accounts.models import Organization, Project
from orunbase.accounts.sign_ins import UNKNOWN, SignIn
from orunbase.core import clock, errors, sql
from orunbase.core.shared_reads import shared

LOCAL = "_local"

_NO_PROJECT = ("id", "")
_ORGANIZATION_START = 4  # after the two roles and the sign-in
_PROJECT_START = _ORGANIZATION_START + len(queries.ORGANIZATION_COLUMNS)


def _criterion(reference: str) -> tuple[str, str] | None:
    if reference == LOCAL:
        return None
    if not reference.isprintable():
        return ("id", "")
    if reference.startswith(("org_", "prj_")):
        return ("id", reference)
    return ("slug", reference.lower())


def _organization_criterion(reference: str) -> tuple[str, str] | None:
    if reference.startswith("ws_") and reference.isprintable():
        return ("ref", f"ws_{reference[3:].upper()}")
    return _criterion(reference)


def _ambiguous() -> errors.ApiError:
    # Not a 404, whose message the CLI would hide.
    return errors.conflict("This credential reaches more than one project. Set ORUN_WORKSPACE and ORUN_PROJECT.")


def _access(caller: Caller, row: sql.Row) -> Access:
    organization = Organization.from_db(
        "default", queries.ORGANIZATION_COLUMNS, row[_ORGANIZATION_START:_PROJECT_START]
    )
    token, sign_in = caller.token, None
    if token.user_id:
        sign_in = SignIn(*row[2:_ORGANIZATION_START]) if row[2] else UNKNOWN
        issued_at = token.expires_at - tokens.SHORT_LIFE if token.expires_at else clock.now()
        sign_in_rules.admit_login(organization, sign_in, issued_at)
    role = row[0] or token.role
    return Access(caller.actor, organization, role, token.project_id, token.id, claims=token.claims, sign_in=sign_in)


def organization_access(caller: Caller, reference: str) -> Access:
    rows = queries.tenants(caller.token, _organization_criterion(reference), _NO_PROJECT)
    if not rows:
        raise no_organization()
    if len(rows) > 1:
        raise _ambiguous()
    return _access(caller, rows[0])


@shared
def project_access(caller: Caller, organization_reference: str, project_reference: str) -> tuple[Access, Project]:
    bound = caller.token.project_id
    wanted = _criterion(project_reference) or (("id", bound) if bound else None)
    rows = queries.tenants(caller.token, _organization_criterion(organization_reference), wanted)
    if not rows:
        raise no_organization()
    rows = [row for row in rows if row[_PROJECT_START] and bound in (None, row[_PROJECT_START])]
    if not rows:
        raise no_project()
    if len(rows) > 1:
        raise _ambiguous()
    access = _access(caller, rows[0])
    project = Project.from_db("default", queries.PROJECT_COLUMNS, rows[0][_PROJECT_START:])
    project.organization = access.organization
    return access.holding(project.id, rows[0][1]), project


def owner_of(secret: str, reference: str) -> str:
    """The id of a token's organization. A person is their own, outside those that they belong to."""
    if authentication.is_jwt(secret):
        return queries.organization_of_jwt(tokens.digest_of(secret))
    if (caller := authentication.identify(secret)) is None:
        return ""
    if caller.token.organization_id:
        return caller.token.organization_id
    rows = queries.tenants(caller.token, _organization_criterion(reference), _NO_PROJECT)
    return str(rows[0][_ORGANIZATION_START]) if rows else caller.actor.id


def reaches(caller: Caller, project: Project) -> bool:
    """For a route that has no organization in its path."""
    rows = queries.tenants(caller.token, ("id", project.organization_id), ("id", project.id))
    return any(row[_PROJECT_START] for row in rows) and caller.token.project_id in (None, project.id)
