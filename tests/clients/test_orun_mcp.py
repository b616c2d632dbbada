"""Every tool of `orun mcp`, held to what the manual says of it."""

import json
import re

import pytest

from orunbase.accounts.models import AuditEntry
from tests.catalog.helpers import facet_of
from tests.clients.orun import Orun
from tests.runs.helpers import start_run
from tests.secrets.helpers import Vault
from tests.support.installation import MANAGE
from tests.support.programs import eventually
from tests.support.receiver import Receiver

REFUSAL = re.compile(r"unsupported: Orunbase does not include (.+), which is part of Orun Cloud\. \(requestId: \w+\)")


@pytest.fixture(scope="module")
def server_settings():
    return {"WEBHOOK_ALLOWED_NETWORKS": "127.0.0.0/8"}


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


def in_the_manual():
    """What it says of each tool."""
    section = (MANAGE.parent / "docs/management.md").read_text().partition("## Agents")[2]
    rows = re.findall(r"^\| (`.*?) \| (.*) \|$", section, re.MULTILINE)
    return {tool: said for tools, said in rows for tool in re.findall(r"`(\w+)`", tools)}


def test_every_tool_works_or_names_the_product_that_it_needs(tmp_path, live, receiver):
    user, manual, called = live.member("admin"), in_the_manual(), set()
    orun = Orun(tmp_path, live.api.root, live.access_token(user))
    assert set(manual) == {tool["name"] for tool in json.loads(orun("mcp", "tools", "--json"))}

    def ask(tool, **arguments):
        called.add(tool)
        return orun.ask_mcp(tool, **arguments)

    def payload(tool, **arguments):
        return json.loads(ask(tool, **arguments).partition("\n")[2])

    orun("catalog", "push")
    Vault(live, "project").set("OVEN_PIN", "not for agents")
    run = start_run(live.state, {"knead": []})
    run.claim("knead")
    run.append("knead", "dough is ready\n")
    AuditEntry.objects.create(action="user.signed_in", target=user.email)
    here, added = {"project": "bakery"}, AuditEntry.objects.get(action="project.created").event_id
    for tool, arguments, expected in [
        ("connection_info", {}, live.api.root),
        ("whoami", {}, user.email),
        ("workspaces_list", {}, live.organization.ref),
        ("project_create", {"name": "Mill", "idempotencyKey": "twice"}, '"slug":"mill"'),
        ("project_create", {"name": "Mill", "idempotencyKey": "twice"}, '"slug":"mill"'),
        ("environment_create", {**here, "name": "QA"}, '"slug":"qa"'),
        ("projects_list", here, '"slug":"qa"'),
        ("catalog_search", {"q": "mailer"}, "Sends receipts"),
        ("catalog_get_entity", {"entityRef": "default/bakery/orders"}, "Takes orders"),
        ("catalog_read_doc", {"digest": facet_of(live)["docRef"]["digest"]}, "Crème brûlée"),
        ("runs_list", {"status": "running"}, run.id),
        ("runs_get", {**here, "runId": run.id}, "knead"),
        ("runs_read_logs", {**here, "runId": run.id, "jobId": "knead"}, "dough is ready"),
        ("secrets_list", here, "OVEN_PIN"),
        ("member_invite", {"email": "kim@example.com", "role": "viewer"}, '"status":"pending"'),
        ("audit_search", {"category": "member", "actorId": user.id}, "kim@example.com"),
        ("events_search", {"type": "environment.*", "project": live.project.id}, '"name":"qa"'),
        ("events_search", {"eventId": added}, "project.created"),
        ("security_events_list", {}, "user.signed_in"),
        ("access_explain", here, "org_admin"),
        ("usage_summary", {"metric": "state.log_bytes"}, '"totalQuantity":15'),
        ("quota_check", {"metric": "state.runs"}, "no_quota_defined"),
    ]:
        assert expected in ask(tool, **arguments), tool

    made = payload("webhook_create", url=receiver.url, events=["run.completed"])
    assert made["subscriptions"][0]["subscription"]["eventType"] == "state.run.completed"
    endpoint = payload("webhook_deliveries_list")["data"]["endpoints"][0]["id"]
    run.complete("knead")
    sent = eventually(lambda: payload("webhook_deliveries_list", endpoint=endpoint)["data"]["deliveryAttempts"])
    assert payload("webhook_delivery_replay", delivery=sent[0]["id"])["data"]["deliveryAttempt"]["id"] != sent[0]["id"]
    eventually(lambda: receiver.types == ["state.run.completed"] * 2)

    arguments = {"name": "review", "flagKey": "beta", "enabled": True}
    for tool in manual.keys() - called - {"pr_open"}:
        refusal = REFUSAL.fullmatch(orun.ask_mcp(tool, fails=True, **arguments))
        assert refusal, tool
        assert manual[tool] == f"Refused: Orunbase does not include {refusal[1]}"
    assert [tool for tool in called if not manual[tool].startswith("Work")] == []

    # It pushes a branch, and then needs GitHub. This server has no part in it.
    orun.git("init", "-q", "--bare", tmp_path / "origin.git")
    orun.git("remote", "set-url", "origin", tmp_path / "origin.git")
    assert "not a github.com repository" in orun.ask_mcp("pr_open", fails=True, task="BAKE-1")
