"""The search box finds each kind of thing, within what the person may see."""

import re
from urllib.parse import urlencode

import pytest
from django.utils.html import strip_tags

from orunbase.ui import lists
from state.runs.admin import job_hits
from state.tfstate import indexing
from tests.accounts.helpers import holder, restrict
from tests.catalog.helpers import component, publish, snapshot
from tests.console.helpers import Person
from tests.factories import MembershipFactory
from tests.records.helpers import Agent
from tests.runs.helpers import start_run
from tests.secrets.helpers import Vault
from tests.tfstate.backend import Backend, document

COMMIT = "9f3c2ab" + "0" * 33
JOB = "orders.staging.deploy"


def page_for(person, text):
    return person.get(f"/admin/search/?{urlencode({'q': text})}")


def hits(person, text):
    """The text of each row, by its table's title."""
    found = {}
    for section in page_for(person, text).source.split("<section")[1:]:
        rows = [
            " ".join(strip_tags(row.replace("<td", " <td")).split()) for row in re.findall("<tr><td.*?</tr>", section)
        ]
        found[re.search("<h2>(.*)</h2>", section)[1]] = rows
    found.pop("What you can find", None)
    return found


def fill(tenant):
    run = start_run(tenant.state, {JOB: []}, git={"commit": COMMIT, "ref": "refs/heads/faster-orders"})
    run.finish(JOB)
    publish(tenant.state, snapshot(component("orders", ownership={"owner": "group:checkout"})))
    Vault(tenant, "staging").set("ORDERS_TOKEN", "swordfish")
    Backend(tenant).post(document(1, orders_queue={"password": "swordfish"}))
    indexing.index_next()
    Agent(tenant).put("heartbeats/night-shift.json", {"agent_id": "night-shift"})
    MembershipFactory(organization=tenant.organization, user__display_name="Örders Desk")
    return run


def test_each_kind_is_found_and_its_links_open(acme, owner):
    run = fill(acme)
    for text, title, wanted in [
        *((typed, "Runs", "faster-orders") for typed in (run.id[:10].lower(), "9F3C2AB", "Faster")),
        *((typed, "Commits", "9f3c2ab00000 acme/bakery faster-orders staging") for typed in (" 9f3c ", COMMIT)),
        (f"https://github.com/acme/bakery/commit/{COMMIT}#diff-1", "Commits", "9f3c2ab00000"),
        ("ORDERS", "Components", "orders acme/bakery staging 9f3c2ab"),
        *((typed, "Jobs", f"{JOB} ✓ succeeded faster-orders") for typed in (JOB, "Staging.dep")),
        ("orders", "Catalog", "orders Component"),
        ("ORDERS_QUEUE", "Terraform resources", "orders_queue"),
        ("orders_t", "Secrets", "ORDERS_TOKEN"),
        ("örders desk", "People", "Örders Desk"),
        ("acme/bakery", "Projects", "bakery"),
        ("board", "Pages", "Board Agents"),
        ("Night-s", "Agents", "night-shift"),
        ("group:checkout", "Catalog", "orders Component"),
    ]:
        [row] = hits(owner, text)[title]
        assert wanted in row, text
    for link in {link for text in ("orders", COMMIT) for link in page_for(owner, text).links}:
        owner.get(link)


@pytest.mark.parametrize("text", ["swordfish", "%", "/", "…", "", "é" * 2000])
def test_a_value_or_a_text_with_no_word_finds_nothing(acme, owner, text):
    fill(acme)
    assert hits(owner, text) == {}
    assert "What you can find" in page_for(owner, text).text


def test_each_person_finds_only_what_they_may_open(acme, rival):
    fill(acme)
    viewer, everything = (
        Person(acme.member("viewer")),
        {"Components", "Runs", "Jobs", "Terraform resources", "Secrets", "Catalog"},
    )
    assert set(hits(viewer, "rders")) == everything
    assert "Pages" not in hits(viewer, "members")
    assert set(hits(Person(acme.member("admin")), "rders")) == {*everything, "People"}
    restrict(acme)
    for outsider in (viewer, Person(rival.member("owner"))):
        assert [hits(outsider, text) for text in ("rders", COMMIT, "acme/bakery")] == [{}, {}, {}]
    assert hits(outsider, "night-shift") == {}
    assert set(hits(Person(holder(acme, "viewer")), "rders")) == everything


def test_a_member_leads_to_their_runs(acme, owner):
    member = acme.member("builder")
    theirs, other = start_run(acme.state_as(acme.access_token(member)), {"a": []}), start_run(acme.state, {"a": []})
    page = page_for(owner, member.email)
    listed = owner.get(next(link for link in page.links if "person=" in link)).text
    assert ("Remove" in page.text, theirs.id in listed, other.id in listed) == (False, True, False)


def test_only_so_many_jobs_are_read(acme, owner, monkeypatch):
    for names in (["test.old"], ["test.a", "test.b"], ["test.new"]):
        start_run(acme.state, dict.fromkeys(names, ()))
    monkeypatch.setattr(job_hits, "ENOUGH_JOBS", 2)
    assert [row.split()[0] for row in hits(owner, "test")["Jobs"]] == ["test.new", "test.a", "test.b"]


def test_a_long_list_leads_to_the_rest_and_an_index_finds_the_old(acme, owner, monkeypatch):
    fill(acme)
    for _ in range(7):
        start_run(acme.state, {"a": []}, git={"ref": "refs/heads/main"})
    assert len(hits(owner, "main")["Runs"]) == 6
    assert "/admin/runs/run/?q=main" in page_for(owner, "main").links
    monkeypatch.setattr(lists, "SEARCHED_AT_ONCE", 3)
    assert [len(hits(owner, text).get("Runs", ())) for text in ("9f3c", "faster-orders", "faster")] == [1, 1, 0]
