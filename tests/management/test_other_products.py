import pytest

from tests.management.helpers import at_organization
from tests.support.http import data, error

pytestmark = pytest.mark.one_database


def test_another_product_is_refused_by_name(acme):
    api = at_organization(acme)
    for request, product in {
        "GET /billing/entitlements": "billing",
        "GET /config/settings": "remote configuration",
        "PATCH /projects/bakery/environments/dev/config/feature-flags/flg_1": "the feature flag service",
        "GET /skills/review@sha256:00": "the skills registry",
        "POST /integrations/github/connect": "the integration hub",
        "GET /work": "work tracking",
        "POST /teams": "team management",
        "DELETE /teams/team_1": "team management",
        "POST /usage": "custom metering",
        "POST /events": "custom event ingestion",
        f"GET {api.root}/v1/notifications/preferences": "the notification service",
        f"GET {api.root}/v1/me/invitations": "joining by email address alone",
    }.items():
        refusal = error(api.request(*request.split()), 400, "unsupported")
        assert refusal["message"] == f"Orunbase does not include {product}, which is part of Orun Cloud."
    assert "agent runtime" in error(api.post("/agents/sessions/as_1/heartbeat"), 404, "not_found")["message"]
    assert data(api.get("/teams")) == {"teams": []}


def test_a_mistake_is_not_taken_for_one(acme):
    api = at_organization(acme)
    error(api.put("/events"), 405, "unsupported")
    for path in ("/billings", "/projects/billing/nothing", "/state/skills"):
        assert "no such route" in error(api.get(path), 404, "not_found")["message"]


def test_workspaces_is_another_name_for_organizations(acme):
    for rest in ("", "/acme", "/acme/members", "/acme/projects/bakery/state/runs"):
        assert data(acme.api.get(f"/v1/workspaces{rest}")) == data(acme.api.get(f"/v1/organizations{rest}"))
    error(acme.api.get("/v1/workspaces/acme/billing/summary"), 400, "unsupported")
