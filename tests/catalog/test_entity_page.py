"""What an entity's page shows beyond its snapshot: deployments, runs, states and the graph."""

import json
import re

import pytest

from catalog import graph
from catalog.models import Entity
from orunbase.console.admin import entities
from state.runs.models import Run
from state.tfstate.models import State
from tests.accounts.helpers import open_neighbour, restrict
from tests.catalog.helpers import component, entity, publish, snapshot
from tests.console.helpers import Person, url_of
from tests.runs.helpers import start_run
from tests.tfstate.backend import Backend, document, ok

pytestmark = pytest.mark.slow_on_postgres


@pytest.fixture
def page(acme):
    viewer = Person(acme.member("viewer"))
    return lambda name: viewer.get(url_of(Entity.objects.filter(name=name).earliest("pk")))


def related(name, **targets):
    relations = [{"type": kind, "to": f"default/shop/{to}"} for kind, each in targets.items() for to in each.split()]
    return component(name, relations=relations)


def arrows(page):
    drawn = json.loads(re.search('<script type="application/json">(.*?)</script>', page.source)[1])
    return {f"{drawn['nodes'][each['from']]['name']} > {drawn['nodes'][each['to']]['name']}" for each in drawn["edges"]}


def between(page, first, second):
    return page.text.partition(first)[2].partition(second)[0]


def ship(acme, job, commit, outcome="succeeded"):
    start_run(acme.state, {job: []}, git={"commit": commit * 40, "ref": "refs/heads/main"}).finish(job, outcome)


def test_a_component_shows_what_is_live_its_runs_and_its_states(acme, page):
    members = related("api", partOf="shop", deployedTo="staging"), related("api-docs"), related("db", partOf="shop")
    publish(acme.state, snapshot(*members, entity("System", "shop"), entity("Environment", "staging")))
    ship(acme, "api.production.ship", "a")
    ship(acme, "api.staging.ship", "b")
    ship(acme, "api.production.ship", "c", "failed")
    ship(acme, "api-docs.dev.ship", "d")
    ship(acme, "db.staging.ship", "e")
    for name in ("api/staging", "api-docs/staging"):
        ok(Backend(acme, name=name).post(document(oven={})))
    api = page("api")
    deployed = between(api, "Deployed", "Recent runs")
    assert re.search("staging bbbbbbb main .* production aaaaaaa main ✕ a later deploy failed", deployed)
    assert [link for link in api.links if "/runs/run/" in link and "change" in link] == [
        url_of(Run.objects.get(git_commit=commit * 40)) for commit in "cba"
    ]
    assert "✕ production.ship failed" in api.text
    assert [link for link in api.links if "/state/" in link and "change" in link] == [
        url_of(State.objects.get(component="api"))
    ]
    for group, commits in (("shop", "bea"), ("staging", "b")):
        assert "".join(re.findall(r"([a-e])\1{6}", between(page(group), "Deployed", "Its relations"))) == commits


def test_a_dry_run_is_marked_among_its_runs_and_where_its_job_is_found(acme, page):
    publish(acme.state, snapshot(related("api")))
    viewer = Person(acme.member("viewer"))
    ship(acme, "api.staging.ship", "a")
    assert "dry run" not in page("api").text + viewer.get("/admin/search/?q=staging.ship").text
    start_run(acme.state, {"api.staging.ship": []}, labels={"dryRun": "true"}).finish("api.staging.ship")
    assert page("api").text.count("dry run") == 1
    assert between(viewer.get("/admin/search/?q=staging.ship"), "Job Status", "Run Status").count("dry run") == 1


def test_an_environment_finds_its_states_in_any_case(acme, page):
    publish(acme.state, snapshot(related("api", deployedTo="staging"), entity("Environment", "staging")))
    for name in ("api/Staging", "api/dev"):
        ok(Backend(acme, name=name).post(document(oven={})))
    assert re.findall(r"api/\w+", between(page("staging"), "Terraform states", "Its relations")) == ["api/Staging"]


def test_only_the_latest_runs_are_searched(acme, page, monkeypatch):
    monkeypatch.setattr(entities, "SEARCHED_RUNS", 1)
    publish(acme.state, snapshot(component("api")))
    ship(acme, "api.staging.ship", "a")
    ship(acme, "db.staging.ship", "b")
    assert "latest 1 runs has a job of it" in page("api").text


def test_the_graph_follows_dependencies_each_way_and_no_further(acme, page):
    publish(
        acme.state,
        snapshot(
            related("orders", dependsOn="db missing", providesApi="orders-api", ownedBy="team", partOf="shop"),
            *(related("db", dependsOn="network"), related("network"), related("sibling", dependsOn="db")),
            related("web", consumesApi="orders-api", dependsOn="unrelated"),
            *(entity("API", "orders-api"), entity("Group", "team"), entity("System", "shop"), related("alone")),
        ),
    )
    near = {"db > orders", "default/shop/missing > orders", "orders > orders-api"}
    assert arrows(page("orders")) == near | {"network > db", "orders-api > web"}
    assert arrows(page("shop")) == near
    assert "Dependencies" not in page("alone").text


def test_a_circle_ends_and_a_large_graph_is_cut(acme, page):
    users = (related(f"user{n}", dependsOn="hub") for n in range(graph.MAX_NODES))
    circle = related("a", dependsOn="a b"), related("b", dependsOn="a")
    publish(acme.state, snapshot(related("hub"), *users, *circle))
    assert arrows(page("a")) == {"a > b", "b > a"}
    assert (len(arrows(page("hub"))), "Only a part is drawn" in page("hub").text) == (graph.MAX_NODES - 1, True)


def test_the_graph_does_not_go_through_a_hidden_project(acme, page):
    shop = open_neighbour(acme)
    publish(shop.state, snapshot(related("till", dependsOn="api"), related("safe", dependsOn="vault")))
    publish(acme.state, snapshot(related("api", dependsOn="safe")))
    assert arrows(page("api")) == {"api > till", "safe > api", "default/shop/vault > safe"}
    restrict(shop)
    assert arrows(page("api")) == {"default/shop/safe > api"}
