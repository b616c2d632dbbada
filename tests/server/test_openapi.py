import pytest
import schemathesis
from drf_spectacular.validation import validate_schema
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.support import contract
from tests.support.routes import api_routes, seed_everything

EXAMPLES = 6  # of each operation, valid and invalid


@pytest.mark.one_database
def test_the_document_is_valid_and_has_every_route(anonymous):
    served = anonymous.get("/v1/openapi.json").json()
    validate_schema(served)
    described = {(method.upper(), path) for path, methods in served["paths"].items() for method in methods}
    routes = {(route.method, contract.path_of(route.template)) for route in api_routes()}
    assert {(method, path) for method, path in routes - described if not path.endswith("/tfstate")} == {
        (method, path)
        for path in ("/v1/echo", "/v1/organizations/{org}/projects/{project}/state/tfstate/{tfstate_name}")
        for method in ("LOCK", "UNLOCK")
    }


@pytest.mark.slow
@pytest.mark.parametrize("plane", [tag["name"] for tag in contract.openapi()["tags"]])
def test_generated_requests_get_a_documented_answer_and_never_a_500(server, live, plane):
    real, api = seed_everything(live), server.api(live.key("owner", read_scopes=[""], write_scopes=[""]))
    schema = schemathesis.openapi.from_dict(contract.openapi()).include(tag=plane)
    schema.config.generation.update(with_security_parameters=False)
    checks = [
        getattr(schemathesis.checks, f"{what}_conformance")
        for what in ("status_code", "content_type", "response_schema")
    ]

    def answer(case, odd_segment):
        # With only made-up names, nearly every request would end at a 404.
        case.path_parameters |= {name: real[name] for name in list(case.path_parameters) if name != odd_segment}
        _do_not_wait(case)
        _keep_the_webhooks_url(case)
        response = case.call(server.url, headers={"Authorization": f"Bearer {api.token}"})
        assert response.status_code < 500, response.text
        case.validate_response(response, checks=checks)

    for operation in (each.ok() for each in schema.get_all_operations()):
        cases = st.one_of([operation.as_strategy(mode) for mode in GenerationMode])
        segments = st.sampled_from([None, *(each.name for each in list(operation.path_parameters)[-1:])])
        settings(max_examples=2 * EXAMPLES, phases=[Phase.generate])(given(cases, segments)(answer))()


def _do_not_wait(case):
    for part in (case.query, case.body):
        if isinstance(part, dict) and str(part.get("wait")).removesuffix("s").replace(".", "").isdigit():
            part["wait"] = 0


def _keep_the_webhooks_url(case):
    """A later case has the server post to it, which must never be a host that was made up."""
    if case.method == "PATCH" and isinstance(case.body, dict) and "http" in str(case.body.get("url")).lower():
        del case.body["url"]
