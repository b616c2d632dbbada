"""The API reference says what a request needs, and finds a route by any word."""

import json
import re

import jsonschema_rs
import pytest

from orunbase.accounts.models import Token
from orunbase.server.reference import routes, variables
from tests.console.helpers import Person, url_of
from tests.support import contract
from tests.support.routes import api_routes

pytestmark = pytest.mark.one_database


def operations():
    for route in api_routes():
        if operation := contract.openapi()["paths"].get(contract.path_of(route.template), {}).get(route.method.lower()):
            yield route, operation


def json_body(operation):
    return operation.get("requestBody", {}).get("content", {}).get("application/json")


def required(operation, place):
    return [each["name"] for each in operation.get("parameters", ()) if each["in"] == place and each.get("required")]


def test_every_json_body_has_an_example_that_fits_its_schema():
    for route, operation in operations():
        if body := json_body(operation):
            assert "example" in body, f"Give {route} an `example=` in its @described."
            schema = {"components": contract.openapi()["components"]} | body["schema"]
            jsonschema_rs.Draft202012Validator(schema).validate(body["example"])
            assert '"string"' not in json.dumps(body["example"]), route


def test_what_a_route_cannot_do_without_is_marked():
    marked = {name for _, operation in operations() for at in ("query", "header") for name in required(operation, at)}
    assert marked >= {"prefix", "If-Match", "metric", "Orun-Object-Kind", "remoteUrl", "digest", "X-Hub-Signature-256"}


def listed(client, text=""):
    return re.findall(r'href="/api\?route=(\w+)"', client.get("/api", {"q": text}).text)


def test_the_reference_lists_every_route_once(client, db):
    assert sorted(listed(client)) == sorted(operation["operationId"] for _, operation in operations())


def test_a_route_is_found_by_any_word(client, db):
    for text, wanted, at_most in [
        ("How do I cancel a run?", "Runs_cancel", 3),
        ("APPROVE deployments", "Deployments_approve", 2),
        ("create token", "ApiKeys_create", 2),
        ("remove user", "Members_destroy", 3),
        ("leaseEpoch heartbeat", "JobVerbs_heartbeat", 4),
        ("failedSince", "OneEnvironment_components", 1),
        ("secret.reveal project", "Secrets_reveal_project", 3),
        ("If-None-Match", "OneRecord_update", 3),
        (
            "POST https://ci.test/v1/organizations/acme/projects/shop/state/runs/01J/jobs/a.b:claim?x=1",
            "JobVerbs_claim",
            1,
        ),
    ]:
        assert wanted in listed(client, text)[:at_most], text
    assert listed(client, "cancel zebra") == listed(client, "(*\\ <b>" * 500) == []
    assert client.get("/api?route=Nothing").status_code == 404


def test_each_variable_names_a_route_that_exists():
    for variable, (_, name) in variables.SOURCES.items():
        assert not name or {name, f"{name}_project"} & set(routes.by_name()), variable


def test_it_says_where_a_token_comes_from(acme, client):
    admin, viewer = (Person(acme.member(role)) for role in ("admin", "viewer"))
    assert "ORUN_WORKSPACE=acme export ORUN_PROJECT=bakery" in viewer.get("/api?route=Runs_list").text
    assert [url_of(Token, "add") in each.get("/api").links for each in (admin, viewer)] == [True, False]
    public = client.get("/api").text
    assert ("orunbase token create" in public, "bakery" in public) == (True, False)


def test_choices_are_listed_once(client):
    shown = client.get("/api?route=Runs_list").text
    assert ("pending" in shown, "* `pending`" in shown, "* <code>pending" in shown) == (True, False, False)
