"""What the console offers people, and what it says of them."""

import pytest

from orunbase.accounts import invitations, projects
from orunbase.accounts.access import Access, Actor
from orunbase.accounts.models import AuditEntry, Invitation, Membership, Organization, Token, User
from orunbase.server import purge
from tests.console.helpers import Person, url_of
from tests.factories import MembershipFactory, UserFactory
from tests.login.helpers import log_in
from tests.support.http import data

pytestmark = pytest.mark.slow_on_postgres


@pytest.mark.parametrize(
    ("setting", "allowed"),
    [(None, [False, True, True]), ("operators", [False, False, True]), ("anyone", [True, True, True])],
)
def test_one_setting_says_who_creates_organizations(acme, settings, setting, allowed):
    if setting:
        settings.ORGANIZATION_CREATORS = setting
    for user, may in zip([UserFactory(), acme.member("viewer"), UserFactory(is_operator=True)], allowed, strict=True):
        person, add = Person(user), url_of(Organization, "add")
        assert (add in person.get(url_of(Organization)).links) == may
        assert person.post(add, name=f"console {user.id}").status == (200 if may else 403)
        reply = acme.connect(acme.access_token(user)).post("/v1/organizations", json={"name": f"api {user.id}"})
        assert reply.status_code == (201 if may else 403)
        assert user.memberships.filter(role="owner").count() == 2 * may


def test_whoever_deleted_their_only_organization_may_start_again(acme, owner):
    owner.post(url_of(acme.organization, "delete"), slug="acme")
    while purge.erase_some():
        pass
    assert "Set up acme" in owner.post(url_of(Organization, "add"), name="acme").text


def test_the_audit_trail_tells_namesakes_apart_and_finds_each(acme, owner):
    twins = [MembershipFactory(organization=acme.organization, user__display_name="Sam Lee").user for _ in range(2)]
    for number, user in enumerate(twins):
        projects.create(Access(Actor.of(user), acme.organization, "builder"), name=f"made-by-{number}")
    key = acme.key(name="Sam Lee")
    data(acme.connect(key).post(f"{acme.org_path}/projects", json={"name": "made-by-2"}), 201)
    for number, sign in enumerate([twins[0].email, twins[1].email, key[:7]]):
        text = owner.get(url_of(AuditEntry, q=sign)).text
        assert [f"project.created made-by-{each}" in text for each in range(3)] == [each == number for each in range(3)]
        assert sign in owner.get(url_of(AuditEntry, q=f"made-by-{number}")).text


def test_the_subject_filter_offers_all_that_the_visitor_can_find(acme, rival, anonymous, owner, seeded):
    log_in(anonymous, owner.user)
    AuditEntry.objects.create(organization=rival.organization, action="group_mapping.deleted")
    AuditEntry.objects.create(action="user.created")
    operator = Person(UserFactory(is_operator=True))
    for person, entries in (
        (operator, AuditEntry.objects),
        (owner, AuditEntry.objects.filter(organization=acme.organization)),
    ):
        subjects = {action.partition(".")[0] for action in entries.values_list("action", flat=True)}
        assert sorted(person.get(url_of(AuditEntry)).options["subject"]) == sorted(subjects)
    text = operator.get(url_of(AuditEntry, subject="login")).text
    assert ("login.approved" in text, "user.created" in text, "Accounts" in text) == (True, False, True)


def test_an_admin_is_offered_nothing_that_only_an_owner_may_do(acme, rival, owner):
    admin, builder = Person(acme.member("admin")), acme.member().memberships.get()
    MembershipFactory(organization=rival.organization, user=admin.user, role="owner")
    owners = owner.user.memberships.get()
    for person, is_offered in ((admin, False), (owner, True)):
        links = person.get(url_of(acme.organization)).links
        assert [url_of(owners, each) in links for each in ("role", "delete")] == [is_offered] * 2
        assert url_of(builder, "role") in links
        adding = [url_of(model, "add", organization=acme.organization.id) for model in (Membership, Token)]
        for url in (url_of(builder, "role"), *adding):
            assert ("owner" in person.get(url).options["role"]) == is_offered, url
    form = {"organization": acme.organization.id, "email": "new@example.com", "role": "owner"}
    assert "needs the role owner in acme" in admin.post(url_of(Membership, "add"), **form).text


def test_what_would_be_useless_is_not_made(acme, owner):
    page = owner.post(url_of(Token, "add"), name="idle", where=acme.organization.id, role="")
    assert "could do nothing" in page.text
    disabled = UserFactory(is_active=False)
    page = owner.post(url_of(Membership, "add"), organization=acme.organization.id, email=disabled.email, role="viewer")
    assert "is disabled" in page.text
    assert not Token.objects.exists()
    assert not Invitation.objects.exists()


def test_the_join_page_says_that_an_account_was_disabled_since(acme, client):
    user = UserFactory()
    code = invitations.create(acme.access, user.email, "viewer")
    User.objects.update(is_active=False)
    assert "is disabled" in client.get("/join", {"code": code}).text


def test_the_join_page_signs_the_wrong_person_out_and_goes_on(acme, owner):
    link = f"/join?code={invitations.create(acme.access, 'new@example.com', 'viewer')}"
    page = owner.get(link, 403)
    (action,) = (each["action"] for tag, each in page.elements if tag == "form")
    assert "invites new@example.com" in owner.post(action, **page.values).text
