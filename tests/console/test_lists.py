"""Paging and searching, which every list shares."""

import re

import pytest
from django.contrib import admin

from links.models import Link
from orunbase.accounts import projects
from orunbase.accounts.models import Project, Token
from orunbase.ui.admins import TenantAdmin
from state.gc.models import Storage
from state.runs.models import Job, Run
from state.secrets import managing
from state.secrets.models import Secret
from state.tfstate.models import State
from tests.console.helpers import url_of
from tests.console.test_queries import grow
from tests.links.github import link
from tests.runs.helpers import start_run
from tests.secrets.helpers import Vault
from tests.support.routes import seed_everything
from tests.tfstate.backend import Backend, document, ok

pytestmark = pytest.mark.slow_on_sqlite


def rows_of(page):
    return [re.sub("<time.*?</time>|[0-9.]+\xa0s", "", row) for row in re.findall("<tr><td.*?</tr>", page.source, re.S)]


def step(page, direction):
    found = (each["href"] for _, each in page.elements if each.get("rel") == direction)
    return next((page.url.partition("?")[0] + link for link in found), None)


def test_rows_that_leave_a_list_hide_no_others(acme, owner, monkeypatch):
    monkeypatch.setattr(TenantAdmin, "list_per_page", 3)
    runs = [start_run(acme.state, {"a": []}) for _ in range(7)][::-1]
    first = owner.get(url_of(Run, status="pending"))
    for run in runs[:2]:
        run.finish("a")
    second = owner.get(step(first, "next"))
    assert [run.id in second.text for run in runs] == [False] * 3 + [True] * 3 + [False]

    runs[-1].finish("a")
    emptied = owner.get(step(second, "next"))
    assert "No more" in emptied.text
    assert runs[2].id in owner.get(step(emptied, "first")).text
    assert runs[0].id in owner.get(url_of(Run, p=99)).text


def test_every_list_walks_forwards_and_back_through_all_its_rows(acme, rival, owner, seeded, monkeypatch):
    owner.user.is_operator = True
    owner.user.save()
    seed_everything(rival)
    grow(acme, 0)
    lists = [url_of(model, run=Run.objects.earliest("id").pk) for model in admin.site._registry]
    monkeypatch.setattr(TenantAdmin, "list_per_page", 1000)
    whole = {url: rows_of(owner.get(url)) for url in lists}
    assert sum(len(rows) > 1 for rows in whole.values()) > 14
    for url, rows in whole.items():
        monkeypatch.setattr(TenantAdmin, "list_per_page", max(len(rows) // 3, 1))
        pages = [owner.get(url)]
        while later := step(pages[-1], "next"):
            pages.append(owner.get(later))
        assert [row for page in pages for row in rows_of(page)] == rows, url
        assert step(pages[0], "prev") is None
        if pages[1:]:
            assert rows_of(owner.get(step(pages[-1], "prev"))) == rows_of(pages[-2]), url


@pytest.mark.parametrize("typed", ["überw", "ÜBERWEISUNG/prod", "U\u0308berw", " prod  überw ", "[EU]*"])
def test_a_search_ignores_case_in_any_alphabet(acme, owner, typed):
    for name in ("Überweisung[eu]*/prod", "other/prod"):
        ok(Backend(acme, name=name).post(document(1)))
    (row,) = rows_of(owner.get(url_of(State, q=typed)))
    assert "Überweisung" in row


@pytest.mark.parametrize(
    "spellings",
    [("Größe", "GRÖSSE", "GRÖẞE"), ("οδός", "ΟΔΌΣ"), ("İzmir", "izmir"), ("ışık", "IŞIK", "Işık")],  # noqa: RUF001
)
def test_a_search_knows_the_letters_whose_cases_do_not_pair_up(acme, owner, spellings):
    for name in (*spellings, "other"):
        ok(Backend(acme, name=f"{name}/prod").post(document(1)))
    for typed in spellings:
        assert len(rows_of(owner.get(url_of(State, q=typed)))) == len(spellings), typed


def test_what_is_copied_from_a_list_or_a_clone_is_found(acme, owner):
    link(acme), link(acme, "github.com/acme/till")
    ok(Backend(acme).post(document(1)))
    ok(Backend(acme, base=f"{acme.org_path}/projects/till/state").post(document(1)))
    for url in (
        url_of(Link, q="https://github.com/Acme/till"),
        url_of(Link, q="git@github.com:acme/till.git"),
        url_of(Link, q="https://github.com/acme/till/tree/main"),
        url_of(Link, q="acme/til"),
        url_of(State, q="acme/till network/staging"),
        url_of(Token, q=f"{acme.admin_key[:7]}…"),
    ):
        assert len(rows_of(owner.get(url))) == 1, url


def test_a_secrets_page_leads_to_all_its_versions(acme, owner, monkeypatch):
    monkeypatch.setattr("state.secrets.admin.LISTED_VERSIONS", 2)
    secret = Secret.objects.get(pk=Vault(acme, "project").set("KEY", "1"))
    for value in "2345":
        managing.rotate(acme.access, secret, value)
    page, seen = owner.get(url_of(secret)), []
    for _ in range(3):
        seen += re.findall("<tr><td[^>]*>([0-9]+)<", page.source)
        if older := re.search('href="([^"]+)">Older', page.source):
            page = owner.get(older[1])
    assert (seen, older) == (list("54321"), None)


def test_a_jobs_page_leads_to_all_its_attempts(acme, owner):
    run = start_run(acme.state, {"a": []})
    for _ in range(25):
        run.finish("a", "failed", retry=True)
    page, oldest = owner.get(url_of(Job.objects.get())), []
    for _ in range(2):
        oldest.append(min(int(number) for number in re.findall("Attempt ([0-9]+)</a>", page.source)))
        page = owner.get(url_of(Job.objects.get(), attempt=oldest[-1]))
    assert oldest[-1] == 1


def test_things_are_found_as_they_are_listed(acme, owner):
    projects.create(acme.access, name="Магазин", slug="shop")
    ok(Backend(acme, name="network/Staging").post(document(1)))
    for url in (
        url_of(Storage, q="acme/shop"),
        url_of(Project, q="acme/shop"),
        url_of(Project, q="мАГаз"),
        url_of(State, environment="staging"),
    ):
        assert len(rows_of(owner.get(url))) == 1, url
    for url in (url_of(Project, q="%"), url_of(Project, q="s.op"), url_of(State, environment="stag")):
        assert "Nothing matches" in owner.get(url).text, url


def test_connect_shows_the_project_that_one_works_in(acme, owner):
    shop = projects.create(acme.access, name="shop")
    projects.create(acme.access, name="till")
    start_run(acme.connect(acme.admin_key, f"{acme.org_path}/projects/shop/state"), {"a": []})
    page = owner.get("/admin/connect/")
    assert "ORUN_PROJECT=shop" in page.text
    assert len(page.options["project"]) == 3
    links = [link for link in owner.get(url_of(acme.project)).links if "/connect/" in link]
    assert all("ORUN_PROJECT=bakery" in owner.get(link).text for link in links)
    assert f"/admin/connect/?project={shop.id}" in owner.get(url_of(Run.objects.get())).links


def test_a_deleted_things_page_says_that_it_may_be_deleted(owner):
    assert "may have been deleted" in owner.get(url_of(Run(pk=7)), 404).text
