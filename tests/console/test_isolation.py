"""A crawl of every page, so that a new one joins these tests by itself."""

import re

import pytest
from django.contrib import admin
from django.urls import URLResolver

from orunbase.accounts.models import Organization
from orunbase.core import clock
from orunbase.signin import logins
from tests.accounts.helpers import holder, open_neighbour, restrict
from tests.console.helpers import Person, url_of
from tests.factories import MembershipFactory, UserFactory
from tests.support.routes import everything_stored, seed_everything

pytestmark = pytest.mark.lengthy

# No link leads to these with a GET. test_signing_in.py and test_operations.py cover them.
UNLINKED = {"login", "logout", "password_change_done", "jsi18n", "accounts_token_check", "gc_storage_collect"}
UNLINKED |= {"accounts_environment_unfreeze"}  # nothing that is seeded is frozen
UNLINKED |= {"accounts_environment_restore", "accounts_project_restore"}  # or archived
UNLINKED |= {"runs_run_claim_wait", "runs_run_who"}  # no seeded run has polled, or is from a CI account
FILLED = {"name": "x", "slug": "rival", "email": "x@example.com", "role": "owner", "key": "X", "value": "x"}
FILLED |= {"reason": "x", "version": 1, "grace_days": 0, "remote_url": "https://github.com/x/x", "password": "x" * 12}
FILLED |= {"claim_wait_seconds": 5, "run_retention_days": 1}


def route_names(patterns):
    for entry in patterns:
        yield from route_names(entry.url_patterns) if isinstance(entry, URLResolver) else [entry.name]


def stored():
    return {model: rows for model, rows in everything_stored().items() if not model.startswith("sessions.")}


def ids_of(tenant):
    return [tenant.organization.id, tenant.project.id, *tenant.project.environments.values_list("id", flat=True)]


@pytest.mark.slow_on_postgres
def test_a_crawl_reaches_every_route(acme, seeded):
    operator = MembershipFactory(organization=acme.organization, user__is_operator=True).user
    logins.begin(operator, "laptop", "127.0.0.1")
    reached = {page.route for page in Person(operator).crawl().values()}
    assert set(route_names(admin.site.get_urls())) - reached - {None} == UNLINKED


@pytest.mark.parametrize(
    ("role", "searches"),
    [
        pytest.param("admin", None, marks=pytest.mark.slow),
        pytest.param("owner", 1, marks=pytest.mark.slow_on_postgres),
    ],
)
def test_nothing_of_another_organization_shows_or_changes(acme, rival, seeded, role, searches):
    theirs = seed_everything(rival)
    person = Person(acme.member(role))
    words = ["riva", "RIVA", theirs["run_id"], "staging", "claims/riva", "a"]
    own = person.crawl(words[:searches])
    assert any("acme-build" in page.source for page in own.values())
    for url, page in own.items():
        assert "rival" not in page.source.lower(), url
        assert not any(each in page.source for each in ids_of(rival)), url

    foreign = {url: page for url, page in Person(rival.member("owner")).crawl().items() if url not in own}
    assert len(foreign) > 60
    before = stored()
    for url, original in foreign.items():
        page = person.get(url, None)
        if original.is_list or original.route.endswith(("_add", "_board", "connect", "search")):
            # Only the box that repeats what was asked for may name them.
            assert "rival" not in page.text.replace("/ rival", "").lower(), url
        else:
            assert (page.status, person.post(url, **FILLED).status) == (404, 404), url
    for url, page in own.items():
        for field, offered in page.options.items() if page.has_operation else ():
            if acme.organization.id in offered:
                for target in ids_of(rival):
                    assert "Select a valid choice" in person.post(url, **FILLED, **{field: target}).text, url
    assert stored() == before


def choices(page):
    return {value for values in page.options.values() for value in values}


def shown(page):
    text = re.sub(r"\b[A-Z2-7]{32}\b", "", page.text)  # an authenticator app is offered a new key each time
    return page.status, text, page.links, page.options


@pytest.mark.slow
def test_to_an_outsider_a_restricted_project_shows_as_one_that_is_gone(acme, owner, seeded, monkeypatch):
    # An admin of another project sees the most kinds of page.
    outsider = Person(holder(open_neighbour(acme), "admin", member="builder"))
    restrict(acme)
    owners = owner.crawl(["acme", seeded["run_id"]])
    # A memo that is gone counts as cleared, and one of any other tenant is not found.
    urls = ["/acme/bakery", *(url for url, page in owners.items() if page.route != "runs_memo_delete")]
    now = clock.now()
    monkeypatch.setattr(clock, "now", lambda: now)
    before = stored()
    while_restricted = {url: shown(outsider.get(url, None)) for url in urls}
    for url, page in owners.items():
        if page.has_operation and (url not in urls or while_restricted[url][0] == 404):
            assert outsider.post(url, **FILLED).status == 404, url
    assert stored() == before
    assert sum(status == 200 and "shop" in text for status, text, *_ in while_restricted.values()) > 40
    acme.project.delete()
    assert [url for url in urls if shown(outsider.get(url, None)) != while_restricted[url]] == []


@pytest.mark.slow
def test_a_projects_admin_has_its_pages_and_gains_nothing_outside_it(acme, owner, seeded):
    neighbour = open_neighbour(acme)
    acme.key("builder", name="neighbours-key", project=neighbour.project)
    restrict(acme)
    person, viewer = Person(holder(acme, "admin")), Person(acme.member("viewer"))
    own, owners = person.crawl(), owner.crawl()
    assert {page.route for page in own.values()} >= {
        *("accounts_auditentry_changelist", "accounts_token_add", "accounts_projectrole_delete", "runs_run_cancel"),
        *("accounts_project_settings", "accounts_environment_rules", "secrets_secret_reveal", "links_link_webhook"),
    }
    for url, page in own.items():
        assert not any(word in page.text for word in ("neighbours-key", "newcomer@", "claims/acme/shop/7")), url
        if page.has_operation and page.options:
            gained = choices(page) - choices(viewer.get(url, None))
            assert not gained & {acme.organization.id, neighbour.project.id, "owner"}, url

    before = stored()
    for url, page in owners.items():
        if url not in own and not page.is_list:
            assert person.get(url, None).status in (403, viewer.get(url, None).status), url
        if page.has_operation and page.route != "accounts_organization_leave":
            for place in (acme.organization.id, neighbour.project.id):
                if places := {field: place for field, offered in page.options.items() if place in offered}:
                    person.post(url, **FILLED | places)
            if url not in own:
                person.post(url, **FILLED | {"slug": "acme"})
    assert stored() == before


@pytest.mark.slow
def test_a_viewer_changes_nothing_and_sees_no_secret(acme, owner, seeded):
    viewer = Person(acme.member("viewer"))
    everything, before = owner.crawl(), stored()
    for url, page in everything.items():
        seen = viewer.get(url, None)
        assert seen.status in (200, 403, 404), url
        assert "acme-state-content" not in seen.source, url
        if page.has_operation and page.route not in ("accounts_organization_leave", "mail-choices"):  # their own
            place = {field: acme.organization.id for field in page.options if field != "role"}
            assert viewer.post(url, **FILLED | place | {"slug": "acme"}).status in (200, 403, 404), url
    assert any("acme-state-content" in page.source for page in everything.values())
    assert not any("acme-secret-value" in page.source for page in everything.values())
    assert stored() == before


@pytest.mark.slow
@pytest.mark.parametrize("role", ["viewer", "builder"])
def test_every_link_that_a_lesser_role_is_shown_opens(acme, seeded, role):
    routes = {page.route for page in Person(acme.member(role)).crawl().values()}
    assert "runs_job_text" in routes
    assert ("runs_run_cancel" in routes) == (role == "builder")
    assert not routes & {"accounts_token_changelist", "secrets_secret_reveal", "accounts_user_changelist"}


@pytest.mark.slow_on_postgres
def test_an_empty_console_opens(db):
    operator = Person(UserFactory(is_operator=True))
    assert "Create an organization" in operator.crawl()["/admin/"].text
    assert "You are in no organization" in Person(UserFactory()).crawl()[url_of(Organization)].text


@pytest.mark.slow
def test_without_signing_in_every_page_leads_to_the_sign_in(owner, seeded, client):
    for url in owner.crawl():
        assert client.get(url)["Location"].startswith("/admin/login/"), url


@pytest.mark.slow
@pytest.mark.parametrize(
    "odd",
    [
        pytest.param(["\0", "'\"%_\\"], id="NUL and quotes"),
        pytest.param(["9" * 30], id="overflow"),
        pytest.param(["-1", "é" * 2000, " "], id="others"),
    ],
)
def test_odd_queries_and_ids_never_crash(owner, seeded, odd):
    pages = {page.route: page for page in owner.crawl().values()}
    for page in pages.values():
        path = page.url.partition("?")[0]
        names = page.fields if page.is_list else ["q"] * (page.route == "search")
        for value in odd:
            for query in (
                {name: value} for name in [*names, *["p", "after", "before", "o", "digest__startswith"] * page.is_list]
            ):
                assert owner.client.get(path, query).status_code in (200, 302, 404), (path, query)
            every = dict.fromkeys(
                ["run", "after", "before", "attempt", "version", "base", "top", "doc", "project"], value
            )
            assert owner.client.get(path, every).status_code in (200, 302, 404), (path, value)
            if path.count("/") == 6:
                parts = path.split("/")
                assert owner.client.get("/".join([*parts[:4], value, *parts[5:]])).status_code == 404, (path, value)
