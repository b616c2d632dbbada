import pytest

from orunbase.accounts import sign_in_settings
from tests.accounts.helpers import holder
from tests.factories import ProjectFactory
from tests.management.helpers import as_person, at_organization, bad_fields
from tests.support.http import data, error


def create(api, **body):
    return api.post("/api-keys", json={"label": "deploy", "role": "builder", **body})


def test_a_key_shows_its_secret_once_and_works_until_it_is_revoked(acme):
    api = at_organization(acme)
    key = data(create(api, projectId="bakery", expiresAt="2099-01-01T02:00:00.123456+02:00"), 201)["apiKey"]
    secret, path = key.pop("secret"), f"/api-keys/{key['id']}"
    assert (key["prefix"], key["expiresAt"]) == (secret[:7], "2099-01-01T00:00:00.123Z")
    principal = {"id": key["id"], "displayName": "deploy", "role": "builder", "projectId": acme.project.id}
    assert key["servicePrincipal"] == principal
    assert data(api.get(path))["apiKey"] == key
    assert data(api.get("/api-keys", params={"projectId": acme.project.id}))["apiKeys"] == [key]
    assert len(data(api.get("/api-keys"))["apiKeys"]) == 2
    data(acme.state_as(secret).get("/runs"))
    error(create(api), 409, "conflict")

    assert data(api.delete(path))["apiKey"]["revokedAt"]
    error(acme.state_as(secret).get("/runs"), 401, "unauthenticated")
    successor = data(create(api), 201)["apiKey"]
    error(api.delete(path), 409, "conflict")
    data(acme.state_as(successor["secret"]).get("/runs"))


def test_a_key_for_records_needs_no_role(acme):
    key = data(create(at_organization(acme), role=None, readScopes=["heartbeats"]), 201)["apiKey"]
    assert (key["servicePrincipal"]["role"], key["readScopes"], key["writeScopes"]) == (None, ["heartbeats"], [])
    agent = acme.connect(key["secret"])
    assert [agent.get("/v1/state", params={"prefix": each}).status_code for each in ("heartbeats", "batches")] == [
        200,
        403,
    ]


def test_bad_input_is_named_and_makes_no_key(acme):
    api = at_organization(acme)
    for name, value in [
        ("label", "two\nlines"),
        ("role", "billing_admin"),
        ("role", None),
        ("projectId", "nothing"),
        ("projectId", " "),
        ("expiresAt", "2020-01-01T00:00:00Z"),
        ("expiresAt", "9999-12-31T23:59:59Z"),
        ("expiresAt", "soon"),
        ("writeScopes", ["claim"]),
    ]:
        assert bad_fields(create(api, **{name: value})) == [name]
    error(create(api, role="owner"), 403, "forbidden")
    assert acme.organization.tokens.count() == 1


def test_a_projects_admin_manages_its_keys_and_a_bound_key_none(acme):
    admin, person = at_organization(acme), as_person(acme, holder(acme, "admin"))
    other = ProjectFactory(organization=acme.organization)
    foreign = data(create(admin, label="other", projectId=other.id), 201)["apiKey"]
    own = data(create(person, role="admin", projectId="bakery"), 201)["apiKey"]
    assert [each["id"] for each in data(person.get("/api-keys?project=bakery"))["apiKeys"]] == [own["id"]]
    for api, project, key in ((person, other.id, foreign), (at_organization(acme, own["secret"]), "bakery", own)):
        for reply in (
            create(api, label="more"),
            create(api, label="more", projectId=project),
            api.get("/api-keys"),
            api.get("/api-keys", params={"project": project}),
            api.get(f"/api-keys/{key['id']}"),
            api.delete(f"/api-keys/{key['id']}"),
        ):
            error(reply, 403, "forbidden")
    data(person.delete(f"/api-keys/{own['id']}"))


@pytest.mark.parametrize("project", [None, "bakery"])
def test_the_rule_of_a_recent_sign_in_holds_here_too(acme, project):
    sign_in_settings.change(acme.access, recent_sign_in_minutes=10)
    refusal = error(create(as_person(acme, acme.member("admin")), projectId=project), 403, "forbidden")
    assert refusal["details"] == {"reason": "sign_in_too_old"}
