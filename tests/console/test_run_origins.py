"""Which run is this, and whose."""

import importlib
from datetime import timedelta

import pytest
from django.apps import apps
from django.db.models import F

from orunbase.ui import lists
from state.deployments.models import CiAccount
from state.runs.models import Run
from tests.console.helpers import Person, url_of
from tests.environments.helpers import deploy, pipeline
from tests.links import github
from tests.runs.helpers import start_run
from tests.support.http import data
from tests.support.tenant import Tenant

pytestmark = pytest.mark.slow_on_postgres

SHA, OTHER = "abc1234" + "0" * 33, "fed4321" + "0" * 33
HOME = "https://github.com/acme/bakery"


def row(run):
    return Run.objects.get(ulid=run.id)


def start(api, **git):
    return start_run(api, {"a": []}, git=git)


def outside_links(page):
    return [each["href"] for tag, each in page.elements if tag == "a" and each.get("target") == "_blank"]


def found(person, runs, /, **query):
    text = person.get(url_of(Run, **query)).text
    return " ".join(name for name, run in runs.items() if run.id in text)


def record(tenant, person, login):
    data(tenant.api.put(f"{tenant.org_path}/ci-accounts/{person.user.email}", json={"login": login}))


def test_a_pull_request_shows_what_ci_proved_and_not_what_the_client_said(acme, owner):
    proved = {"sha": SHA, "run_id": "42", "event_name": "pull_request", "head_ref": "fix-oven", "base_ref": "main"}
    run = start(pipeline(acme, "refs/pull/12/merge", **proved), commit=OTHER, ref="refs/heads/release")
    page = owner.get(url_of(row(run)))
    assert "<h1>PR #12 fix-oven · abc1234</h1>" in page.source
    assert outside_links(page) == [f"{HOME}/pull/12", f"{HOME}/commit/{SHA}", f"{HOME}/actions/runs/42"]
    assert (page.text.count("✓ verified"), "not verified" in page.text, "release" in page.text) == (3, False, False)
    assert all(each in page.text for each in ("into main", "baker in CI", "The client named fed4321", f"{run.id} Copy"))
    assert f"PR #12 fix-oven · abc1234 {run.id} verified" in owner.get(url_of(Run)).text
    assert run.summary()["git"] == {"commit": OTHER, "ref": "refs/heads/release", "dirty": False}


def test_the_clients_word_is_never_marked_verified(acme, owner):
    github.link(acme, projectSlug=acme.project.slug)
    git = {"commit": SHA, "ref": "refs/heads/a#b", "dirty": True}
    run = start_run(acme.state, {"a": []}, git=git, source="ci", labels={"actor": "baker"})
    page = owner.get(url_of(row(run)))
    assert outside_links(page) == [f"{HOME}/tree/a%23b", f"{HOME}/commit/{SHA}"]
    assert (page.text.count("not verified"), "with uncommitted changes" in page.text) == (2, True)
    assert ("✓ verified" in page.text, "verified" in owner.get(url_of(Run)).text) == (False, False)
    odd = start(acme.state, commit="../../x", ref="refs/heads/../../../evil")
    assert outside_links(owner.get(url_of(row(odd)))) == []


def test_only_the_facts_that_a_token_has_are_verified(acme, owner):
    claims = {"kind": "gitlab", "issuer": "https://git.example.com", "event_name": "merge_request_event", "sha": SHA}
    silent, named = (start(pipeline(acme, "", run_id="5", **claims), ref=ref) for ref in ("", "refs/heads/main"))
    page, home = owner.get(url_of(row(silent))), "https://git.example.com/acme/bakery/-"
    assert "<h1>Merge request · abc1234</h1>" in page.source
    assert outside_links(page) == [f"{home}/commit/{SHA}", f"{home}/pipelines/5"]
    assert "Branch main ↗ not verified" in owner.get(url_of(row(named))).text
    assert f"main · abc1234 {named.id} ○ pending" in owner.get(url_of(Run)).text


def test_a_run_with_no_git_still_has_a_name_on_home(acme, owner):
    run = start(acme.state)
    run.claim("a")
    assert f"Run …{run.id[-6:]} by {row(run).creator_name} {run.id}" in owner.get("/admin/").text


@pytest.fixture
def runs(acme, owner):
    return {
        "laptop": start(acme.state_as(acme.access_token(owner.user)), ref="refs/heads/spike"),
        "push": deploy(pipeline(acme, actor="Baker", sha=SHA)),
        "request": start(pipeline(acme, "refs/pull/12/merge", actor="miller", actor_id="8", head_ref="Fix-oven")),
        "larger": start(pipeline(acme, "refs/pull/120/merge", actor="miller", actor_id="8")),
        "key": start(acme.state, ref="refs/tags/v1"),
    }


def test_runs_are_found_by_pull_request_commit_and_person(owner, runs):
    cases = [
        *((box, text, "request") for box in ("q", "branch") for text in ("#12", "pr 12", "PR #12", "fix-OVEN", "oven")),
        ("branch", "main", "push"),
        ("q", "ABC1234", "push"),
        ("q", "@MILL", "request larger"),
        ("q", owner.user.name, "laptop"),
        ("person", "baker", "push"),
        ("person", owner.user.id, "laptop"),
    ]
    for box, text, expected in cases:
        assert found(owner, runs, **{box: text}) == expected, (box, text)


def test_the_apis_branch_filter_keeps_to_the_clients_word(acme, owner):
    run = start(pipeline(acme, "refs/pull/12/merge"), ref="refs/heads/release")
    assert [each["runId"] for each in data(acme.state.get("/runs", params={"branch": "release"}))["runs"]] == [run.id]
    assert [found(owner, {"it": run}, branch=each) for each in ("release", "#12")] == ["", "it"]


def test_the_filters_offer_what_exists_and_each_finds_a_run(acme, owner, runs):
    deploy(pipeline(Tenant("other", "shop"), "refs/heads/theirs", actor="stranger"), {"a.live.x": []})
    page = owner.get(url_of(Run))
    assert page.suggestions == {
        "branch": ["v1", "#120", "#12", "Fix-oven", "main", "spike"],
        "environment": ["dev", "production", "staging"],
    }
    assert set(page.options["person"]) == {"@me", "baker", "miller", owner.user.id, row(runs["key"]).creator_id}
    for box, values in (("branch", page.suggestions["branch"]), ("person", page.options["person"])):
        assert all(found(owner, runs, **{box: value}) for value in values), box


def test_mine_has_my_runs_and_my_ci_accounts_pipelines(acme, owner, runs):
    assert found(owner, runs, person="@me") == "laptop"
    assert "To see your pipelines too" in owner.get(url_of(Run, person="@me")).text
    record(acme, owner, "baker")
    other = Tenant("other", "shop")
    other.organization.memberships.create(user=owner.user, role="viewer")
    runs |= {"again": start(pipeline(acme)), "renamed": start(pipeline(acme, actor="chef"))}
    runs["namesake"] = start(pipeline(other))
    assert found(owner, runs, person="@me") == "laptop push again renamed"
    assert found(Person(acme.member("viewer")), runs, person="@me") == ""


def test_a_members_runs_include_their_pipelines_for_those_who_may_list_members(acme, owner, runs):
    record(acme, owner, "baker")
    assert found(Person(acme.member("admin")), runs, person=owner.user.id) == "laptop push"
    assert found(Person(acme.member("viewer")), runs, person=owner.user.id) == "laptop"


def test_an_admin_says_whose_account_it_is(acme, owner, runs):
    builder, url = Person(acme.member("builder")), url_of(row(runs["request"]), "who")
    record(acme, builder, "baker")
    assert url not in builder.get(url_of(row(runs["request"]))).links
    assert builder.post(url, member=builder.user.email).status == 403
    stranger = Person(Tenant("other", "shop").member("owner"))
    assert stranger.post(url, member=stranger.user.email).status == 404
    assert "Select a valid choice" in owner.post(url, member=stranger.user.email).text
    assert url in owner.get(url_of(row(runs["request"]))).links
    page = owner.post(url, member=builder.user.email)
    assert (url in page.links, f"miller in CI ✓ verified {builder.user.name}" in page.text) == (False, True)
    assert CiAccount.objects.values_list("login", "provider_id").get() == ("baker,miller", "8")
    assert found(builder, runs, person="@me") == "push request larger"


def test_people_pull_requests_and_environments_are_found_at_any_age(acme, owner, runs, monkeypatch):
    monkeypatch.setattr(lists, "SEARCHED_AT_ONCE", 2)
    Run.objects.update(created_at=F("created_at") - timedelta(days=1))
    for _ in range(3):
        start(acme.state)
    cases = {"person": "@me", "q": "Baker", "branch": "#12", "environment": "Production"}
    assert [found(owner, runs, **{box: text}) for box, text in cases.items()] == ["laptop", "push", "request", "push"]


def test_earlier_runs_borrow_their_deployments_pipeline(runs):
    def origins():
        return list(Run.objects.filter(ulid=runs["push"].id).values_list("pipeline", "ci_login", "proved_branch"))

    before = origins()
    Run.objects.update(pipeline=None, ci_login=None, proved_branch=None)
    importlib.import_module("state.runs.migrations.0009_origins").borrow_from_deployments(apps, None)
    assert origins() == before
    assert (before[0][1:], Run.objects.exclude(pipeline__isnull=True).count()) == (("baker", "main"), 1)
