"""The API reference says what a request needs, and its examples work."""

import json

import jsonschema_rs
import pytest

from tests.objects.helpers import put_object
from tests.support import contract
from tests.support.routes import api_routes, seed_everything

pytestmark = pytest.mark.one_database

SAMPLE_PARAMETERS = {
    "prefix": "claims/acme/shop",
    "If-Match": "1",
    "metric": "state.runs",
    "Orun-Object-Kind": "blob",
    "remoteUrl": "https://a.test/b/c",
}
SAMPLE_PARAMETERS |= {"digest": f"sha256:{'0' * 64}", "X-Hub-Signature-256": "sha256=0"}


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


def test_the_example_and_the_required_parameters_make_a_well_formed_request(acme):
    values, api = seed_everything(acme), acme.connect(acme.key("owner", read_scopes=[""], write_scopes=[""]))
    put_object(acme.state, b"hello")
    malformed = {}
    # Deletions come last, so that the others find what they name.
    for route, operation in sorted(operations(), key=lambda each: each[0].method == "DELETE"):
        if "application/octet-stream" in operation.get("requestBody", {}).get("content", {}):
            continue
        query, headers = ({n: SAMPLE_PARAMETERS[n] for n in required(operation, at)} for at in ("query", "header"))
        if route.method == "PUT" and "record_path" in route.segments:
            headers["If-None-Match"] = "*"  # one of two is needed, which OpenAPI cannot say
        example = (json_body(operation) or {}).get("example")
        reply = api.request(route.method, route.path(values), params=query, headers=headers, json=example)
        if reply.status_code in (400, 422):
            malformed[str(route)] = reply.text
    assert malformed == {}


def test_what_a_route_cannot_do_without_is_marked():
    marked = {name for _, operation in operations() for at in ("query", "header") for name in required(operation, at)}
    assert marked >= set(SAMPLE_PARAMETERS)
