"""The shell lines that point each client at this server, and the link by which a person joins."""

from django.conf import settings
from django.urls import reverse

from orunbase.accounts.models import Organization, Project


def _exports(**variables: object) -> str:
    return "\n".join(f"export {name}={value}" for name, value in variables.items())


def orun(organization: Organization, project: Project | None, token: str = "", *, url: str = "") -> str:
    """With no token, a person logs in."""
    where = _exports(ORUN_WORKSPACE=organization.slug, ORUN_PROJECT=project.slug if project else "PROJECT")
    server = _exports(ORUN_BACKEND_URL=url or settings.PUBLIC_URL)
    return "\n".join([server, _exports(ORUN_TOKEN=token), where] if token else [server, where, "orun auth login"])


def terraform(project: Project, token: str) -> str:
    state = f"{settings.PUBLIC_URL}/v1/organizations/{project.organization.slug}/projects/{project.slug}/state"
    return _exports(
        TF_HTTP_ADDRESS=f"{state}/tfstate/network/production",
        TF_HTTP_LOCK_ADDRESS="$TF_HTTP_ADDRESS",
        TF_HTTP_UNLOCK_ADDRESS="$TF_HTTP_ADDRESS",
        TF_HTTP_USERNAME="orun",
        TF_HTTP_PASSWORD=token,
    )


def join_link(code: str) -> str:
    return settings.PUBLIC_URL + reverse("join", query={"code": code})


def agent_coord(token: str) -> str:
    return _exports(AGENT_COORD_API_URL=settings.PUBLIC_URL, AGENT_COORD_API_TOKEN=token)
