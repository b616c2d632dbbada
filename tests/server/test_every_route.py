"""Rules that hold for every route. A new route joins by itself, given a `seed` for its segments."""

from functools import partial

import pytest
from django.db import transaction

from orunbase.accounts import archiving, policy, projects
from orunbase.api.tenant_views import OrganizationView, StateView
from orunbase.api.views import PUBLIC
from state.tfstate.views import TerraformView
from tests.accounts.helpers import holder, open_neighbour, restrict
from tests.catalog.helpers import doc
from tests.support.routes import api_routes, everything_stored, seed_everything

pytestmark = pytest.mark.slow_on_sqlite

ROUTES = list(api_routes())
GUARDED = [route for route in ROUTES if route.endpoint and route.endpoint.action != PUBLIC]
# Whoever accepts an invitation is no member yet. tests/management has that route's own checks.
TENANTED = [route for route in GUARDED if "org" in route.segments and not route.template.endswith("invitations/accept")]

# Enough to pass most routes' validation, so that a missing guard would show as a change.
BODY = {"name": "intruder", "runnerId": "runner-1", "leaseEpoch": 1, "outcome": "failed", "content": "x", "value": "x"}


@pytest.fixture
def victim(acme):
    return seed_everything(acme)


def call(api, route, values, **headers):
    return api.request(route.method, route.path(values), json=BODY, headers=headers)


def outcomes(routes, observe):
    """Routes grouped by what was observed, so that a failure names them all."""
    grouped = {}
    for route in routes:
        grouped.setdefault(observe(route), []).append(str(route))
    return grouped


def is_terraform(route):
    return issubclass(route.view, TerraformView)


def test_every_method_declares_its_action_and_few_are_public():
    assert [str(route) for route in ROUTES if route.endpoint is None] == []
    assert len(TENANTED) > 20
    assert all(issubclass(route.view, OrganizationView) for route in TENANTED)
    public = {route.template.split("/")[1] for route in ROUTES if route not in GUARDED}
    assert public <= {"health", "ready", "auth", "hooks", "metrics", "echo", "openapi.json"}


def test_no_credential_gets_401(victim, acme):
    before = everything_stored()
    for api in (acme.connect(), acme.connect("sk_" + "0" * 64)):
        assert [*outcomes(GUARDED, lambda route, api=api: call(api, route, victim).status_code)] == [401]
    assert everything_stored() == before


def test_another_tenant_gets_404_under_the_victims_url(victim, rival):
    strangers = [rival.api, rival.connect(rival.access_token(rival.member("owner")))]
    before = everything_stored()
    for api in strangers:
        for values in (victim, {**victim, "org": "acme", "project": "bakery"}):
            # Terraform would take a 404 for "no state".
            refused = outcomes(
                TENANTED, lambda r, a=api, v=values: call(a, r, v).status_code == (403 if is_terraform(r) else 404)
            )
            assert refused.get(False) is None
    assert everything_stored() == before


def test_another_tenant_finds_nothing_of_the_victims_under_its_own_url(victim, rival):
    projects.rename(rival.access, rival.project, BODY["name"])  # so that the route which renames it changes no row
    archiving.set_archived(rival.access, rival.project, True)  # nor the one that archives it
    api, before = rival.api, everything_stored()
    with_our_project = [route for route in TENANTED if "project" in route.segments and not is_terraform(route)]
    own_organization = {**victim, "org": rival.organization.id}
    assert [*outcomes(with_our_project, lambda route: call(api, route, own_organization).status_code)] == [404]
    assert everything_stored() == before

    own = {**own_organization, "project": rival.project.id}
    # Reads go first, as a write may store one of the victim's names here.
    for route in sorted(GUARDED, key=lambda route: route.method != "GET"):
        response = call(api, route, own)
        assert response.status_code < 500, route
        names_a_thing = set(route.segments) - {"org", "project"}
        if route.method == "GET" and names_a_thing and "org" in route.segments:
            assert response.status_code == (204 if is_terraform(route) else 404), route
        if response.is_success and not names_a_thing:
            assert "acme" not in response.text, route
    after = everything_stored()
    assert {
        table: set(rows) - set(after[table]) for table, rows in before.items() if set(rows) - set(after[table])
    } == {}


def answers(apis, victim):
    """What each is told by every route that reads, and by every route that names the project."""
    wanted = {"remoteUrl": "github.com/acme/bakery", "digest": doc("# About acme\n")["digest"]}
    by_slug, found = {**victim, "org": "acme", "project": "bakery", "project_id": "bakery"}, {}
    for number, api in enumerate(apis):
        for route in (each for each in GUARDED if each.method == "GET" or "project" in each.segments):
            asked = [(victim, wanted), (by_slug, {**wanted, "project": "bakery"})]
            asked += [({**victim, "org": "_local", "project": "_local"}, {})] * (route.method == "GET")
            for way, (values, query) in enumerate(asked):
                reply = api.request(route.method, route.path(values), json=BODY, params=query)
                found[number, way, str(route)] = (
                    reply.status_code,
                    reply.text.replace(reply.headers["X-Request-Id"], ""),
                )
    return found


def test_to_an_outsider_a_restricted_project_answers_as_one_that_is_gone(victim, acme):
    neighbour = open_neighbour(acme)
    outsiders = [acme.access_token(holder(neighbour, "admin", member="builder")), acme.key("builder")]
    outsiders = [acme.connect(token) for token in outsiders]
    restrict(acme)
    before = everything_stored()
    while_restricted = answers(outsiders, victim)
    assert everything_stored() == before
    assert sum(status == 200 and "shop" in text for status, text in while_restricted.values()) > 15
    acme.project.delete()
    assert while_restricted == answers(outsiders, victim)


def test_a_projects_admin_may_use_every_route_of_that_project(victim, acme):
    restrict(acme)
    api = acme.connect(acme.access_token(holder(acme, "admin")))
    admin = acme.connect(acme.access_token(acme.member("admin")))
    in_project = [route for route in TENANTED if "project" in route.segments]

    @transaction.atomic
    def tried(api, route):
        status = call(api, route, victim).status_code
        transaction.set_rollback(True)
        return status

    assert outcomes(in_project, partial(tried, api)) == outcomes(in_project, partial(tried, admin))


def test_a_projects_admin_and_their_key_gain_nothing_outside_it(victim, acme):
    neighbour, viewer = open_neighbour(acme), acme.connect(acme.key("viewer"))
    person = acme.connect(acme.access_token(holder(neighbour, "admin")))
    key = acme.connect(acme.key("admin", project=neighbour.project))
    # They may list and make their own project's link.
    routes = [route for route in TENANTED if not route.template.endswith("<org>/cli/links")]
    before = everything_stored()
    for route in routes:
        of_a_viewer = call(viewer, route, victim).status_code
        assert call(person, route, victim).status_code == of_a_viewer, route
        if "project" not in route.segments and not policy.allows("viewer", route.endpoint.action):
            assert not call(key, route, victim).is_success, route
    assert everything_stored() == before


def test_a_viewer_changes_nothing(victim, acme):
    viewers = [acme.connect(acme.key("viewer")), acme.connect(acme.access_token(acme.member("viewer")))]
    writes = [route for route in TENANTED if route.method != "GET" and not route.template.endswith("/evaluate")]
    before = everything_stored()
    for api in viewers:
        assert set(outcomes(writes, lambda route, api=api: call(api, route, victim).status_code)) == {403}
        for route in set(TENANTED) - set(writes):
            call(api, route, victim)
    assert everything_stored() == before


def test_a_key_with_no_role_reaches_no_tenant_route(victim, acme):
    api = acme.connect(acme.key("", read_scopes=[""], write_scopes=[""]))
    assert [*outcomes(TENANTED, lambda route: call(api, route, victim).status_code)] == [403]


def test_the_contract_gate_comes_first_on_state_routes_only(victim, anonymous):
    for route in GUARDED:
        response = call(anonymous, route, victim, **{"Orun-Contract-Version": "3"})
        gated = "/projects/<project>/state/" in route.template
        assert gated == issubclass(route.view, StateView) or is_terraform(route), route
        assert response.status_code == (409 if issubclass(route.view, StateView) else 401), route


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"null", b"\xff\x00", b'{"a":NaN}', b"[" * 5000, b"9" * 5000])
def test_no_body_causes_a_crash_or_a_redirect(victim, acme, body):
    api = acme.connect(acme.key("admin", read_scopes=[""], write_scopes=[""]))
    for route in ROUTES:
        status = api.request(route.method, route.path(victim), content=body).status_code
        assert status in (200, 201, 202, 204) or 400 <= status < 500, route


@pytest.mark.slow
def test_no_segment_or_parameter_causes_a_crash(victim, acme):
    api = acme.connect(acme.key("admin", read_scopes=[""], write_scopes=[""]))
    parameters = ["cursor", "limit", "prefix", "environment", "project", "q", "kind", "repo", "digest", "remoteUrl"]
    for odd in ("\0", "9" * 30):
        for route in ROUTES:
            paths = [route.path({**victim, segment: odd}) for segment in route.segments]
            if route.method == "GET":
                paths += [f"{route.path(victim)}?{name}={odd.replace(chr(0), '%00')}" for name in parameters]
            for path in paths:
                assert api.request(route.method, path, json=BODY).status_code not in (500, 503), (route.method, path)
