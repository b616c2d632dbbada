"""The hosted service's other products, which its clients ask this server for too."""

import re

from orunbase.core.errors import ApiError

# By how the path goes on after the organization and, if it names them, the project and the environment.
_PRODUCTS = {
    "billing": "billing",
    "config/settings": "remote configuration",
    "config/feature-flags": "the feature flag service",
    "skills": "the skills registry",
    "integrations": "the integration hub",
    "agents": "the agent runtime",
    "work|dispatch": "work tracking",
    "teams|my-teams|team-roles|owner-handles|resolve-owners": "team management",
    "notification-channels|notification-rules|dead-letters|event-groups": "the notification service",
    "account-(catalog|members|roles|runs)|workspaces": "multi-workspace account management",
}
_ORGANIZATION = r"/v1/(organizations|workspaces)/[^/]+"
_RUNG = rf"\w+ {_ORGANIZATION}(/projects/[^/]+(/environments/[^/]+)?)?"
_REQUESTS = {
    **{rf"{_RUNG}/({start})(/|$)": product for start, product in _PRODUCTS.items()},
    rf"POST {_ORGANIZATION}/usage(/batch)?$": "custom metering",
    rf"POST {_ORGANIZATION}/events$": "custom event ingestion",
    r"\w+ /v1/notifications(/|$)": "the notification service",
    r"\w+ /v1/me/invitations(/|$)": "joining by email address alone",
}


def refusal(method: str | None, path: str) -> ApiError | None:
    """A 400, as `orun mcp` blames a 404 on the server's address, and tries a 501 three times."""
    for request, product in _REQUESTS.items():
        if re.match(request, f"{method} {path}"):
            message = f"Orunbase does not include {product}, which is part of Orun Cloud."
            # Only a 404 ends an agent's session.
            is_agents = product == _PRODUCTS["agents"]
            return ApiError(404, "not_found", message) if is_agents else ApiError(400, "unsupported", message)
    return None
