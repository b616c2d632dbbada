"""Records as people search them, and the board as agent-coord would read it."""

import re
from datetime import timedelta

import pytest
from django.utils.html import strip_tags

from orunbase.accounts.models import Membership
from orunbase.core import clock
from state.records import board_query
from state.records.models import Record
from tests.console.helpers import Person, url_of
from tests.records.helpers import CLAIM, Agent, ok


@pytest.fixture
def admin(acme):
    return Person(acme.member("admin"))


def in_minutes(minutes):
    return clock.rfc3339(clock.now() + timedelta(minutes=minutes))


def claim(agent, target, holder, minutes=60):
    fields = {"repo": "acme/shop", "target": target, "agent_id": holder, "status": "active"}
    ok(agent.put(f"claims/acme/shop/{target}.json", fields | {"expires_at": minutes and in_minutes(minutes)}), 201)


def beat(agent, name, age=0, ttl=15, **fields):
    times = {"updated_at": in_minutes(-age), "expires_at": in_minutes(ttl - age)}
    ok(agent.put(f"heartbeats/{name}.json", {"agent_id": name} | times | fields), 201)


def tables(page):
    """Each as a list of rows, by heading. A status loses its sign."""
    source = re.sub('<span aria-hidden="true">.</span> ', "", page.source)
    for table in source.split("<table")[1:]:
        rows = [re.findall("<t[hd][^>]*>(.*?)</t[hd]>", row) for row in table.split("<tr>")[1:]]
        yield [dict(zip(rows[0], map(strip_tags, row), strict=True)) for row in rows[1:]]


def number_of(row):
    return row.get("Target", "").removeprefix("acme/shop#")


def paths(page):
    return [row["Path"].replace(" / ", "/") for table in tables(page) for row in table]


def test_search_finds_a_part_of_the_path_the_writer_or_the_data(acme, agent, admin):
    claim(agent, "7", "alice")
    beat(agent, "alice")
    ok(agent.put(f"archive/{CLAIM}"), 201)
    ok(Agent(acme, name="Jörg's desk").put("batches/b1.json"), 201)
    for text, wanted in [
        *((typed, [CLAIM, "heartbeats/alice.json"]) for typed in ("alice", " Alice ")),
        *((typed, [CLAIM]) for typed in ("claims/", "/claims/acme/", "claims/ac", "claims/ACME", CLAIM)),
        *((typed, [f"archive/{CLAIM}", CLAIM]) for typed in ("acme/shop", "Claims/Acme/")),
        ("JÖRG", ["batches/b1.json"]),
        ("alice active", [CLAIM]),
        *((typed, []) for typed in ("%", "events/")),
    ]:
        assert paths(admin.get(url_of(Record, q=text))) == wanted, text


def test_folder_links_keep_the_organization(acme, rival, agent, admin):
    Membership.objects.create(organization=rival.organization, user=admin.user, role="admin")
    ok(agent.put(CLAIM), 201)
    ok(Agent(rival).put("claims/acme/shop/8.json"), 201)
    ours = acme.organization.id
    record = url_of(acme.organization.records.get())
    for url in (url_of(Record, organization=ours), url_of(Record, organization=ours, q="claims/acme/"), record):
        page = admin.get(url)
        folders = [link for link in page.links if "q=claims" in link]
        folders += re.findall('<a href="([^"]+)">All</a>', page.source)
        assert len(folders) >= 3
        assert {path for link in folders for path in paths(admin.get(link))} == {CLAIM}, url


def test_a_size_counts_bytes(agent, admin):
    ok(agent.put_raw(CLAIM, '{"data": "é日本🚀"}'.encode()), 201)
    for url in (url_of(Record), url_of(Record.objects.get())):
        assert "14 bytes" in admin.get(url).text


def test_a_claim_is_held_for_as_long_as_the_client_refuses_another(agent, admin):
    for name, fields in {
        "live": {},
        "stale": {"age": 59},
        "dead": {"age": 61},
        "backwards": {"age": -30, "ttl": -1},
        "finished": {"status": "done"},
        "garbled": {"updated_at": "noon"},
    }.items():
        beat(agent, name, **fields)
    cases = [
        *(("live", -5, "held"), ("stale", -5, "held"), ("finished", 60, "held")),
        *(("dead", 60, "expired"), ("backwards", 60, "expired")),
        *(("silent", 60, "held"), ("silent", -5, "expired"), ("silent", None, "expired")),
        *(("garbled", 60, "held"), ("garbled", -5, "expired")),
    ]
    for target, (holder, minutes, _) in enumerate(cases):
        claim(agent, target, holder, minutes)
    agents, claims = tables(admin.get(url_of(Record, "board")))
    assert {int(number_of(row)): row["Claim"] for row in claims} == {n: case[2] for n, case in enumerate(cases)}
    counts = {row["Agent"]: row["Claims"] for row in agents}
    assert (counts["live"], counts["dead"], counts["garbled"]) == ("1", "0, and 1 expired", "1, and 1 expired")


def test_an_agent_is_what_it_reported(agent, admin):
    cases = [
        *(("done", 600, "done, ended"), ("abandoned", 20, "abandoned, ended"), ("Completed", 0, "done, ended")),
        *(("ready-to-merge", 600, "ready, ended"), ("ready_gates_clean", 600, "ready gates clean, ended")),
        *(("blocked", 0, "blocked, live"), ("blocked_user_input", 0, "blocked user input, live")),
        *(("blocked", 20, "blocked, stale"), ("failed", 600, "failed, dead"), ("released", 0, "released, live")),
        *(("in_progress", 0, "in progress, live"), ("implementing", 600, "in progress, dead")),
        *((None, 20, "—, stale"), (["done"], 0, "—, live")),
    ]
    for number, (status, age, _) in enumerate(cases):
        beat(agent, str(number), age, status=status)
    claim(agent, "7", "5")
    agents, claims = tables(admin.get(url_of(Record, "board")))
    said = {int(row["Agent"]): f"{row['Status']}, {row['Heartbeat']}" for row in agents}
    assert said == {n: case[2] for n, case in enumerate(cases)}
    assert list(said)[:4] == [5, 6, 7, 9]  # those that want a person
    assert (claims[0]["Status"], claims[0]["Heartbeat"]) == ("blocked", "live")


def test_the_board_shows_what_an_agent_works_on(agent, admin):
    url = "https://github.com/acme/shop/pull/8"
    work = {"repo": "acme/shop", "target": 7, "branch": "fix-tax", "machine_id": "m5", "host": "desk", "pr_url": url}
    beat(agent, "ann", status="in_progress", phase="validating", **work)
    beat(agent, "odd", status="a\0b", repo={"a": 1}, pr_url="javascript:alert(1)")
    page = admin.get(url_of(Record, "board"))
    assert "ann desk · m5 ▶ in progress validating acme/shop#7 · pull request fix-tax" in page.text
    assert (url in page.source, "javascript:" in page.source) == (True, False)
    assert [admin.get(link).status for link in page.links if "status=" in link] == [200, 200]


def test_a_claim_shows_its_own_branch_and_pull_request(agent, admin):
    url = "https://github.com/acme/shop/pull/8"
    ok(
        agent.put(
            "claims/acme/shop/7.json", {"agent_id": "ann", "status": "active", "branch": "fix-tax", "pr_url": url}
        ),
        201,
    )
    page = admin.get(url_of(Record, "board", q="fix-tax"))
    assert ("acme/shop#7 · pull request fix-tax" in page.text, url in page.source) == (True, True)


def test_an_agent_that_wants_a_person_shows_its_last_note(acme, rival, agent, admin):
    Membership.objects.create(organization=rival.organization, user=admin.user, role="admin")
    beat(agent, "ann", status="blocked", batch_id="b1")
    for writer, path, name, age, message in [
        (agent, "b1/b", "ann", 9, "Starting"),
        (agent, "b1/a", "ann", 5, "Which <tax> rate?"),
        (agent, "b1/c", "ann", 4, None),
        (agent, "b1/d", "bob", 3, "Another agent's"),
        (agent, "b10/e", "ann", 2, "Another batch's"),
        (Agent(rival), "b1/f", "ann", 1, "Another organization's"),
    ]:
        ok(writer.put(f"events/{path}.json", {"agent_id": name, "at": in_minutes(-age), "message": message}), 201)
    assert "! blocked “Which <tax> rate?” 5 min ago" in admin.get(url_of(Record, "board")).text


def test_the_board_filters_agents_and_claims_alike(acme, rival, agent, admin):
    Membership.objects.create(organization=rival.organization, user=admin.user, role="admin")
    beat(agent, "ann", status="blocked", branch="Größe")
    beat(agent, "bob", 20, status="in_progress", repo="acme/docs")
    beat(Agent(rival), "cy", status="blocked")
    for target, holder in (("71", "ann"), ("72", "bob"), ("73", "silent")):
        claim(agent, target, holder)
    for filters, wanted in [
        ({"status": "blocked"}, {"ann", "cy", "71"}),
        ({"status": "blocked", "organization": acme.organization.id}, {"ann", "71"}),
        ({"heartbeat": "stale"}, {"bob", "72"}),
        ({"repository": "acme/docs"}, {"bob"}),
        ({"repository": "acme/shop"}, {"ann", "bob", "71", "72", "73"}),
        ({"q": " GRÖSSE ann"}, {"ann", "71"}),
        ({"q": "shop#72"}, {"bob", "72"}),
        ({"q": "nobody"}, set()),
    ]:
        page = admin.get(url_of(Record, "board", **filters))
        assert {number_of(row) or row["Agent"] for table in tables(page) for row in table} == wanted, filters
    assert (page.options["status"], page.options["heartbeat"]) == (["blocked", "in_progress"], ["live", "stale"])


def test_each_table_pages_by_itself_and_a_row_that_leaves_hides_no_other(agent, admin, monkeypatch):
    monkeypatch.setattr(board_query, "PER_PAGE", 2)
    for name in ("ann", "bob", "cy"):
        beat(agent, name)
    for target, holder in enumerate(["gone", "ann", "ann", "ann", "cy"]):
        claim(agent, target, holder, -5)

    def turn(page, label, table):
        link = re.findall(f'href="([^"]+)">{label}<', page.source)[table]
        return admin.get(link.replace("&amp;", "&"))

    def shown(page):
        agents, claims = tables(page)
        return [f"{row['Agent']} {row['Claims']}" for row in agents], list(map(number_of, claims))

    first = admin.get(url_of(Record, "board", repository="acme/shop"))
    assert (shown(first), "1 to 2 of 5." in first.text) == ((["ann 3", "cy 1"], ["1", "2"]), True)
    first = admin.get(url_of(Record, "board"))
    ok(agent.delete("claims/acme/shop/1.json", 1))
    second = turn(turn(first, "Next", -1), "Next", 0)
    assert shown(second) == (["cy 1"], ["3", "4"])
    assert shown(turn(second, "Next", -1)) == (["cy 1"], ["0"])
    assert shown(turn(second, "Previous", -1)) == (["cy 1"], ["2", "3"])
    admin.get(url_of(Record, "board", claims="é"), 404)
