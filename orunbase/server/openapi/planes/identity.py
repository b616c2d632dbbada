from typing import Any

from links import serializers as linked
from links import views as links
from links.filters import TriggerFilter
from orunbase.accounts import views as tenants
from orunbase.accounts.login import serializers as login
from orunbase.accounts.login.views import CliLogin, Profile
from orunbase.accounts.serializers import NamedSerializer, NewNamedSerializer, OrganizationSerializer
from orunbase.server import views as server
from orunbase.server.openapi.shapes import AnyOf, Described, Media, enveloped, page, paging

_LINK, _LINKS = enveloped(link=linked.LinkSerializer), [linked.LinkSerializer]
_POLLED = AnyOf(
    {"status": "pending", "error": "authorization_pending"}, {"status": "complete", "session": login.SessionSerializer}
)


def _creation(name: str, serializer: Any) -> Described:
    return Described(f"Create the {name}", enveloped({name: serializer}), (201,), NewNamedSerializer)


def _listing(name: str, serializer: Any) -> Described:
    return Described(f"The {name}, by slug", enveloped({name: [serializer]}), query=paging())


PLANES: dict[str, dict[Any, Described]] = {
    "Organizations": {
        tenants.Organizations.list: _listing("organizations", OrganizationSerializer),
        tenants.Organizations.create: _creation("organization", OrganizationSerializer),
        tenants.OneOrganization.retrieve: Described("One organization", enveloped(organization=OrganizationSerializer)),
        tenants.Projects.list: _listing("projects", NamedSerializer),
        tenants.Projects.create: _creation("project", NamedSerializer),
        tenants.Environments.list: _listing("environments", NamedSerializer),
        tenants.Environments.create: _creation("environment", NamedSerializer),
    },
    "Links": {
        links.Links.list: Described("An organization's links", page("links", linked.LinkSerializer), query=paging()),
        links.Links.create: Described("Link a repository", _LINK, (200, 201), linked.NewLinkSerializer),
        links.Resolve.list: Described(
            "The caller's links to a remote", enveloped(candidates=_LINKS, links=_LINKS), query={"remoteUrl": str}
        ),
        links.ProjectLinks.list: Described("A project's links", enveloped(links=_LINKS)),
        links.ProjectLinks.partial_update: Described("Change CI settings", _LINK, body=linked.LinkChangeSerializer),
        links.ProjectLinks.destroy: Described("Unlink", enveloped(deleted=True)),
        links.ProjectLinks.webhook_secret: Described("Replace the webhook secret", enveloped(linked.WebhookSerializer)),
        links.GitHubWebhook.create: Described(
            "A signed delivery from GitHub",
            enveloped(recorded=bool),
            (202,),
            dict,
            headers=dict.fromkeys(("X-Hub-Signature-256", "X-GitHub-Event", "X-GitHub-Delivery"), str),
        ),
        links.Triggers.list: Described(
            "Pushes and pull requests", page("triggers", linked.TriggerSerializer), query=paging(TriggerFilter)
        ),
    },
    "Signing in": {
        CliLogin.start_browser: Described(
            "Start a login in a browser", enveloped(login.BrowserStartedSerializer), (201,), login.StartSerializer
        ),
        CliLogin.start_device: Described(
            "Start a login with a code", enveloped(login.DeviceStartedSerializer), (201,), login.StartSerializer
        ),
        CliLogin.poll_device: Described("Ask if it is approved", enveloped(_POLLED), body=login.DevicePollSerializer),
        CliLogin.token: Described(
            "Finish a browser login, or refresh", enveloped(login.SessionSerializer), body=login.TokenRequestSerializer
        ),
        CliLogin.revoke: Described("Log out", enveloped(success=True), body=login.RevokeSerializer),
        Profile.retrieve: Described("Whose token this is", enveloped(user=login.ProfileSerializer)),
        links.OidcExchange.create: Described(
            "Trade a workflow's OIDC token", enveloped(linked.WorkflowTokenSerializer), body=linked.ExchangeSerializer
        ),
    },
    "Server": {
        server.Health.retrieve: Described("The process answers", {"status": "ok"}),
        server.Readiness.retrieve: Described("The database and the blob store answer", {"status": "ready"}),
        server.Metrics.retrieve: Described("Prometheus metrics, for the metrics token", Media({"text/plain": str})),
        server.OpenApi.retrieve: Described("This document", dict),
    },
}
