"""What every form promises: it saves only what was changed, takes effect once, and stays where its page is."""

import re
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session

from links.models import Link
from orunbase.accounts.models import Invitation, Organization, Project, Token, User
from orunbase.core import clock
from state.gc.models import Storage
from state.objects.models import StoredObject
from state.tfstate.models import State
from tests.console.helpers import Person, url_of
from tests.factories import MembershipFactory, UserFactory
from tests.links.github import link
from tests.objects.helpers import put_object
from tests.support.http import all_at_once
from tests.support.routes import everything_stored
from tests.tfstate.backend import Backend, document, ok

pytestmark = pytest.mark.slow_on_postgres

KEY = re.compile("sk_[0-9a-f]{64}")


def test_a_form_saves_only_what_was_changed_in_it(acme, owner):
    first, second = (owner.get(url_of(acme.project, "ci")) for _ in range(2))
    owner.submit(first, oidc_enabled=None, api_key_enabled=None)
    owner.submit(second, allowed_ref_pattern="refs/heads/main")
    saved = Project.objects.values_list("oidc_enabled", "api_key_enabled", "allowed_ref_pattern").get()
    assert saved == (False, False, "refs/heads/main")

    Organization.objects.update(run_retention_days=7)
    first, second = (owner.get(url_of(acme.organization, "retention")) for _ in range(2))
    owner.submit(first, run_retention_days="")
    owner.submit(second, audit_retention_days="90")
    assert Organization.objects.values_list("audit_retention_days", "run_retention_days").get() == (90, None)


def test_a_stale_form_does_not_enable_an_account_again(db):
    operator, user = Person(UserFactory(is_operator=True)), UserFactory()
    first, second = (operator.get(url_of(user, "account")) for _ in range(2))
    operator.submit(first, is_active=None)
    operator.submit(second, display_name="Kim")
    user.refresh_from_db()
    assert (user.display_name, user.is_active) == ("Kim", False)


def test_a_field_that_someone_else_changed_is_saved_only_at_the_second_try(acme, owner):
    first, second = (owner.get(url_of(acme.project, "settings")) for _ in range(2))
    owner.submit(first, claim_wait_seconds=30, name="Ovens")
    warned = owner.submit(second, claim_wait_seconds=60)
    assert "Someone else has changed this to 30" in warned.text
    assert (warned.values["claim_wait_seconds"], warned.values["name"]) == ("60", "Ovens")
    assert Project.objects.get().claim_wait_seconds == 30
    owner.submit(warned)
    assert Project.objects.values_list("name", "claim_wait_seconds").get() == ("Ovens", 60)


def test_a_reload_shows_the_first_result_and_replaces_nothing(acme, owner, seeded):
    for url, fields, shown in [
        (url_of(Token, "add"), {"name": "bot"}, KEY),
        (url_of(Invitation, "add"), {"email": "kim@example.com"}, r"code=\S+"),
        (url_of(Link.objects.get(), "webhook"), {}, r"\b[0-9a-f]{64}\b"),
    ]:
        form = owner.get(url)
        first, before = owner.submit(form, **fields), everything_stored()
        secret = re.search(shown, first.text)[0]
        assert secret in owner.submit(form, **fields).text
        assert everything_stored() == before
        assert secret not in str([each.get_decoded() for each in Session.objects.all()])


def test_a_second_click_ends_where_the_first_did(acme, owner, seeded):
    form = owner.get(url_of(acme.member().memberships.get(), "delete"))
    assert ["is no longer a member" in owner.submit(form).text for _ in range(2)] == [True, True]

    state = State.objects.get()
    owner.submit(owner.get(url_of(state, "unlock")))
    form = owner.get(url_of(state, "restore", version=1))
    first, second = (re.sub("[0-9]+ s ago", "", owner.submit(form).text) for _ in range(2))
    assert first == second
    assert State.objects.get().last_number == state.last_number + 1


def test_an_old_page_neither_acts_again_nor_shows_its_secret(acme, owner, monkeypatch):
    form, now = owner.get(url_of(Token, "add")), clock.now()
    owner.submit(form, name="bot")
    Token.objects.all().delete()
    for age, said in [(timedelta(hours=1), "already been done"), (timedelta(days=8), "open for too long")]:
        monkeypatch.setattr(clock, "now", lambda age=age: now + age)
        page = owner.submit(form, name="bot")
        assert said in page.text
        assert not KEY.search(page.text)
    assert not Token.objects.exists()


def test_clicks_at_the_same_moment_make_one_key(server, live):
    owner = Person(live.member("owner"))
    form = owner.get(url_of(Token, "add"))
    cookies = {name: cookie.value for name, cookie in owner.client.cookies.items()}
    clients = [server.api() for _ in range(4)]
    for client in clients:
        client.cookies.update(cookies)
    replies = all_at_once(4, lambda n: clients[n].post(form.url, data=form.values | {"name": "bot"}))
    (secret,) = {KEY.search(reply.text)[0] for reply in replies}
    assert live.connect(secret).get("/v1/whoami").json()["machine"] == "bot"


@pytest.mark.one_database
def test_every_form_takes_effect_once(owner, seeded):
    forms = {page.route: page for page in owner.crawl().values() if page.has_operation}
    assert len(forms) > 20
    repeatable = {route for route, page in forms.items() if "submission" not in page.values}
    trials = {"gc_storage_try", "links_trustrule_try", "policies_policy_try"}
    assert repeatable == {"secrets_secret_reveal", "gc_storage_report", *trials}


def test_force_unlock_works_again_after_the_lock_changed_hands(acme, owner):
    backend = Backend(acme)
    ok(backend.lock("first"))
    form = owner.get(url_of(State.objects.get(), "unlock"))
    owner.submit(owner.get(form.url))
    ok(backend.lock("second"))
    warned = owner.submit(form)
    assert State.objects.get().lock_id == "second"
    owner.submit(warned)
    assert State.objects.get().lock_id == ""


def test_restore_replaces_only_the_version_that_its_page_showed(acme, owner):
    backend = Backend(acme)
    for serial in (1, 2):
        ok(backend.post(document(serial)))
    form = owner.get(url_of(State.objects.get(), "restore", version=1))
    ok(backend.post(document(3)))
    warned = owner.submit(form)
    assert ok(backend.get()) == document(3)
    assert "has changed since" in warned.text
    assert "Replace version 3" in warned.text
    owner.submit(warned)
    assert ok(backend.get()) == document(1)


def test_a_second_tab_says_what_it_has_replaced(acme, owner):
    link(acme)
    for url, fields in (
        (url_of(Invitation, "add"), {"email": "new@example.com"}),
        (url_of(Link.objects.get(), "webhook"), {}),
    ):
        tabs = [owner.get(url), owner.get(url)]
        assert ["no longer works" in owner.submit(tab, **fields).text for tab in tabs] == [False, True], url


def test_an_address_is_handed_over_once(db):
    operator, former = Person(UserFactory(is_operator=True)), UserFactory()
    first, second = (operator.get(url_of(former, "hand_over")) for _ in range(2))
    assert first.url not in operator.submit(first, password="a long password").links
    assert "already been handed over" in operator.submit(second, password="a long password").text
    assert User.objects.count() == 3


def test_a_control_is_offered_and_acts_only_where_its_page_is(acme, rival):
    person = Person(acme.member("viewer"))
    MembershipFactory(organization=rival.organization, user=person.user, role="owner")
    for page in (url_of(acme.organization), url_of(Project, organization=acme.organization.id)):
        assert "Create a project" not in person.get(page).text
    assert "Link a repository" not in person.get(url_of(Link, organization=acme.organization.id)).text
    there = url_of(Project, "add", organization=acme.organization.id)
    assert person.post(there, organization=rival.organization.id, name="Stray").status == 403

    person.user.memberships.update(role="owner")
    (add,) = [link for link in person.get(url_of(rival.organization)).links if "/project/add/" in link]
    assert person.get(add).options["organization"] == [rival.organization.id]
    (add,) = [link for link in person.get(url_of(Token, project=rival.project.id)).links if "/add/" in link]
    assert person.get(add).options["where"] == [rival.project.id]


def aged_garbage(tenant, *contents):
    for content in contents:
        put_object(tenant.state, content)
    StoredObject.objects.update(touched_at=clock.now() - timedelta(days=30))


def test_a_collection_deletes_no_more_than_its_dry_run_showed(acme, owner):
    def confirmation():
        tried = owner.post(url_of(Storage.objects.get(), "try"), grace_days=7)
        return owner.get(next(link for link in tried.links if "/collect/" in link))

    aged_garbage(acme, b"one", b"two")
    form = confirmation()
    assert "2 objects" in form.text
    aged_garbage(acme, b"three")
    assert "has changed since the dry run" in owner.submit(form).text
    assert "dry run" in owner.post(url_of(Storage.objects.get(), "collect"), grace_days=0).text
    assert StoredObject.objects.count() == 3
    assert "in 3 objects" in owner.submit(confirmation()).text
    assert not StoredObject.objects.exists()


def test_a_dry_run_says_what_held_it_back(acme, owner, monkeypatch):
    url = url_of(Storage.objects.get(), "try")
    put_object(acme.state, b"fresh")
    assert "wanted in the last 1 h" in owner.post(url, grace_days=0).text
    aged_garbage(acme, b"one", b"two")
    monkeypatch.setattr("state.gc.collection.MAX_LIMIT", 2)
    assert "stops at 2 objects" in owner.post(url, grace_days=0).text
