"""A curl command for each route. What differs between installations is a shell variable. The tests run them all."""

import json
import re

from orunbase.api.shapes import JSON, SAMPLE_DIGEST
from orunbase.server.reference.routes import Route

_SEGMENTS = {"org": "ORUN_WORKSPACE", "project": "ORUN_PROJECT"}
# By the start of a route's name. Any other takes an API key.
_TOKENS = {
    **dict.fromkeys(("Logins_", "Profile_", "SecurityEvents_", "Acceptance_", "Organizations_create"), "ACCESS_TOKEN"),
    **dict.fromkeys(("Deployments_approve", "Deployments_reject"), "ACCESS_TOKEN"),
    **dict.fromkeys(("Records_", "OneRecord_", "WhoAmI_"), "AGENT_COORD_API_TOKEN"),
    "Metrics_": "ORUNBASE_METRICS_TOKEN",
    "Echo_": "DOCTOR_TOKEN",
}
# For the parameters that a route requires.
_VALUES = {
    "digest": "$DIGEST",
    "metric": "state.runs",
    "prefix": "heartbeats",
    "remoteUrl": "$REMOTE_URL",
    "If-Match": "$VERSION",
    "Orun-Object-Kind": "blob",
    "X-Hub-Signature-256": 'sha256=$(openssl dgst -sha256 -hmac "$WEBHOOK_SECRET" -r "$FILE" | cut -c-64)',
}
_MORE_HEADERS = {
    "OneRecord_update": {"If-None-Match": "*"},
    "GitHubWebhook_create": {"X-GitHub-Event": "push", "X-GitHub-Delivery": "$(date +%s)"},
}


def _options(route: Route) -> list[str]:
    headers = {}
    if route.operation["security"] != [{}]:
        token = next((name for start, name in _TOKENS.items() if route.name.startswith(start)), "ORUN_TOKEN")
        headers["Authorization"] = f"Bearer ${token}"
    headers |= {each.name: _VALUES[each.name] for each in route.parameters("header") if each.is_required}
    headers |= _MORE_HEADERS.get(route.name, {})
    if route.body:
        headers["Content-Type"] = next(iter(route.body))
    query = [each.name for each in route.parameters("query") if each.is_required]
    return [
        *(f'-H "{name}: {value}"' for name, value in headers.items()),
        *(f'-G --data-urlencode "{name}={_VALUES[name]}"' for name in query),
    ]


def _body(route: Route) -> str:
    # A signature is of a file's exact bytes.
    if JSON not in route.body or route.name == "GitHubWebhook_create":
        return '--data-binary "@$FILE"'
    text = json.dumps(route.body[JSON]["example"], indent=2).replace(SAMPLE_DIGEST, "$DIGEST")
    return f"-d @- <<END\n{text}\nEND"


def command(route: Route) -> str:
    # With no braces, zsh would take the : in jobs/$JOB_ID:claim for a modifier.
    path = re.sub(r"\{(\w+)\}(?=:)", lambda name: f"${{{name[1].upper()}}}", route.path)
    path = re.sub(r"\{([a-z_]+)\}", lambda name: f"${_SEGMENTS.get(name[1], name[1].upper())}", path)
    method = f" -X {route.method}" * (route.method != "GET")
    lines = [f"curl -sS{method}", f'"$ORUN_BACKEND_URL{path}"', *_options(route)]
    lines += [_body(route)] if route.body else []
    return " \\\n  ".join(lines)


def variables_in(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\$\{?([A-Z_]+)", text)))
