"""A team's whole life through the real commands and the real server, with no page and no look at the database."""

import csv
import io
import json

from tests.runs.helpers import start_run
from tests.support.http import data, error
from tests.support.programs import eventually

ADA, KIM, LEE = (f"{name}@example.com" for name in ("ada", "kim", "lee"))


def test_a_team_is_set_up_audited_and_taken_apart_by_script_alone(server, orunbase):
    def shell(command, **options):
        return orunbase(*command.split(), **options)

    shell("org create mill")
    api = server.api(shell("token create mill setup --role owner").strip(), "/v1/organizations/mill")
    shell(f"user create {ADA} --org mill --role owner", input="rye and spelt\n")
    shell(f"user create {KIM}", input="oats and barley\n")
    kim = json.loads(shell(f"member add mill {KIM} --role builder --json"))
    data(api.patch(f"/members/{kim['id']}", json={"role": "viewer"}))
    invitation = data(api.post("/invitations", json={"email": LEE, "role": "admin"}), 201)["invitation"]
    data(api.post("/projects", json={"name": "Flour"}), 201)
    data(api.put(f"/projects/flour/members/{KIM}", json={"role": "builder"}))
    key = data(api.post("/api-keys", json={"label": "ci", "role": "builder", "projectId": "flour"}), 201)["apiKey"]
    runner = server.api(key["secret"], "/v1/organizations/mill/projects/flour/state")
    start_run(runner, {"grind": []}).finish("grind")

    roles = {each["email"]: each["roles"][0]["role"] for each in data(api.get("/members"))["members"]}
    assert roles == {ADA: "owner", KIM: "viewer"}
    access = data(api.get("/effective-access", params={"subjectId": KIM, "project": "flour"}))["permissions"]
    assert {each["action"]: each["reason"] for each in access}["state.run.write"] == "project_builder"
    assert data(api.get("/usage/summary?metric=state.runs&project=flour"))["totalQuantity"] == 1
    eventually(lambda: data(api.get(f"/api-keys/{key['id']}"))["apiKey"]["lastUsedAt"])

    data(api.delete(f"/invitations/{invitation['id']}"))
    data(api.delete(f"/members/{kim['id']}"))
    data(api.delete(f"/api-keys/{key['id']}"))
    error(runner.get("/runs"), 401, "unauthenticated")
    assert data(api.get("/projects/flour/members"))["members"] == []

    exported = [row for row in csv.DictReader(io.StringIO(shell("audit export mill"))) if row["action"][:6] != "state."]
    assert [(row["actor_name"], row["action"], row["target"]) for row in exported] == [
        ("Command line", "organization.created", "mill"),
        ("Command line", "api_key.created", "setup"),
        ("Command line", "member.added", ADA),
        ("Command line", "member.added", KIM),
        ("setup", "member.role_changed", KIM),
        ("setup", "member.invited", LEE),
        ("setup", "project.created", "flour"),
        ("setup", "member.project_role_given", KIM),
        ("setup", "api_key.created", "ci"),
        ("setup", "member.invitation_withdrawn", LEE),
        ("setup", "member.removed", KIM),
        ("setup", "api_key.revoked", "ci"),
    ]
    served = data(api.get("/audit"))["auditEntries"]
    assert [each["id"] for each in served if each["category"] != "state"] == [row["id"] for row in exported][::-1]
    assert key["secret"] not in f"{served}{exported}"

    shell("org delete mill --confirm mill")
    error(api.get("/members"), 401, "unauthenticated")
    assert json.loads(shell("audit export --json --type organization.deleted"))["subject"]["id"] == "mill"
