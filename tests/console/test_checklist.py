"""Home leads a new organization through its first steps, and then gets out of the way."""

import re
from datetime import timedelta

import pytest

from links.oidc import keys
from orunbase.accounts.models import AuditEntry, Organization
from orunbase.console.demo.history import shop
from orunbase.core import clock
from tests.console.helpers import Person, url_of
from tests.environments.helpers import protect
from tests.factories import MembershipFactory, UserFactory
from tests.links import github
from tests.runs.helpers import start_run
from tests.support.http import data
from tests.tfstate.backend import Backend, document

LINK, RUN, KEYLESS, PROTECT = "Link a repository", "Start a run", "Run from CI with no key", "Protect production"


def steps(person, mark="To do"):
    """The address of each step with this mark, by its title."""
    found = re.findall(
        rf'aria-label="{mark}">.</span>\s*<a href="([^"#]+)[^"]*">(.*?)</a>', person.get("/admin/").source
    )
    return {title: url.replace("&amp;", "&") for url, title in found}


def age(tenant, days):
    Organization.objects.filter(pk=tenant.organization.pk).update(created_at=clock.now() - timedelta(days=days))


def test_each_step_leads_to_where_it_is_done_and_ticks_itself(acme, rival, owner, anonymous, settings):
    github.link(rival, "https://github.com/rival/bakery")
    start_run(rival.state, {"a": []})
    assert list(steps(owner)) == [LINK, RUN, KEYLESS, PROTECT]
    owner.submit(owner.get(steps(owner)[LINK]), remote_url="https://github.com/acme/bakery", project=acme.project.id)
    assert list(steps(owner)) == [RUN, KEYLESS, PROTECT]
    for page in (owner.get("/admin/"), owner.get(steps(owner)[RUN])):
        assert "ORUN_PROJECT=bakery orun auth login orun run" in page.text

    start_run(acme.state, {"a": []}, source="ci")  # with a key, which is not the next step
    assert list(steps(owner)) == [KEYLESS, PROTECT]
    assert "id-token: write" in owner.get(steps(owner)[KEYLESS]).text
    with github.Issuer() as issuer:
        settings.OIDC_ISSUER = issuer.url
        keys.signing_keys.cache_clear()
        data(anonymous.post("/v1/auth/oidc/exchange", json={"token": issuer.token(), "org": "acme"}))
    assert "3 of 4 done" in owner.get("/admin/").text
    assert not any("Nothing matches" in owner.get(url).text for url in steps(owner, "Done").values())

    owner.submit(owner.get(steps(owner)[PROTECT]))
    assert acme.project.protections.get().environment == "production"
    assert "Set up" not in owner.get("/admin/").text


def test_the_demos_project_ticks_nothing(acme, owner):
    assert "do not count" not in owner.get("/admin/").text
    github.link(acme, shop.REMOTE, projectSlug="bakery")
    start_run(acme.state, {"a": []})
    protect(acme)
    assert "The demo's runs do not count" in owner.get("/admin/").text
    assert list(steps(owner)) == [LINK, RUN, KEYLESS, PROTECT]


def test_an_admin_hides_it_for_the_whole_team(acme, owner):
    other, hide = Person(acme.member("admin")), url_of(acme.organization, "checklist")
    assert hide in other.get("/admin/").links
    assert Person(acme.member("builder")).post(hide).status == 403
    assert steps(owner)
    assert "Connect orun to acme/bakery" in other.submit(other.get(hide)).text
    assert steps(owner) == {}
    assert AuditEntry.objects.filter(action="organization.checklist_hidden", actor_id=other.user.id).count() == 1


@pytest.mark.parametrize(
    "work", [lambda acme: start_run(acme.state, {"a": []}), lambda acme: Backend(acme).post(document(1))]
)
def test_it_leaves_by_itself_only_when_a_team_is_at_work_and_no_longer_new(acme, owner, work):
    age(acme, 15)
    assert steps(owner)
    work(acme)
    assert not steps(owner)
    age(acme, 13)
    assert steps(owner)


def test_it_is_for_those_who_can_take_the_steps(acme, rival):
    for user in (acme.member("builder"), UserFactory(is_operator=True)):
        assert (steps(Person(user)), "Connect orun" in Person(user).get("/admin/").text) == ({}, True)
    person = Person(MembershipFactory(role="owner", organization__name="Empty").user)
    assert "Set up Empty" in person.get("/admin/").text
    assert len([person.get(url) for url in steps(person).values()]) == 4
