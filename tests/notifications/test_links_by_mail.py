"""Invitations and new passwords."""

from datetime import datetime, timedelta

import pytest
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.test import Client
from django.urls import reverse

from orunbase.accounts import invitations, sign_outs
from orunbase.accounts.access import SERVER
from orunbase.accounts.models import Invitation, User
from orunbase.notifications import mails
from orunbase.notifications.models import Mail
from tests.console.helpers import Page, Person, url_of
from tests.factories import UserFactory
from tests.login.helpers import log_in, works
from tests.notifications.helpers import arrived, path_of, recipients
from tests.support.http import data
from tests.support.routes import everything_stored

pytestmark = pytest.mark.slow_on_postgres

FORGOT, OLD, NEW = "/admin/login/forgot/", "the old password", "a new password"
TWICE = {"password": NEW, "again": NEW}


def text_after(url, client=None, **fields):
    return Page(url, (client or Client()).post(url, fields, follow=True)).text


@pytest.fixture
def user(acme):
    user = acme.member()
    user.set_password(OLD)
    user.save()
    return user


def reset_link(mailbox, user):
    text_after(FORGOT, email=f" {user.email.upper()} ")
    (mail,) = arrived(mailbox)
    assert mail.to == user.email
    return path_of(*mail.links)


def test_an_invitation_goes_by_mail_and_its_link_works_once(acme, mailbox):
    owner = Person(acme.member("owner"))
    shown = owner.submit(owner.get(url_of(Invitation, "add")), email="Kim@example.com", role="viewer")
    assert "If the mail to" in shown.text
    (mail,) = arrived(mailbox)
    assert (mail.to, mail.subject) == ("kim@example.com", "You are invited to Acme on Orunbase")
    assert f"By: {owner.user.email}\nRole: viewer" in mail.text
    link = path_of(*mail.links)
    assert link.rpartition(".")[2] not in str(everything_stored())
    for forged in (link[:-1], link.rpartition(".")[0], f"{link}é"):
        assert Client().get(forged).status_code == 404
    assert "You have joined Acme" in text_after(link, **TWICE)
    assert acme.organization.memberships.get(user__email=mail.to).role == "viewer"
    assert Client().get(link).status_code == 404


@pytest.mark.slow
def test_only_the_invitation_that_stands_is_mailed(acme, mailbox):
    invitations.create(acme.access, "kim@example.com", "admin")
    (first,) = arrived(mailbox)
    invitations.create(acme.access, "kim@example.com", "viewer")
    invitations.create(acme.access, "lee@example.com", "viewer")
    invitations.withdraw(acme.access, Invitation.objects.get(email="lee@example.com"))
    (second,) = arrived(mailbox)
    assert [Client().get(path_of(*each.links)).status_code for each in (first, second)] == [404, 200]


@pytest.mark.slow
def test_invitations_cannot_flood_a_stranger_or_many(acme, rival, mailbox, monkeypatch):
    sent = []
    for tenant in (acme, rival) * 3:
        invitations.create(tenant.access, "kim@example.com", "viewer")
        sent += arrived(mailbox)
    assert len(sent) == 5
    monkeypatch.setattr(mails, "MOST_INVITATIONS_IN_A_DAY", 4)
    for tenant, name in ((acme, "a"), (acme, "b"), (rival, "c")):
        invitations.create(tenant.access, f"{name}@example.com", "viewer")
    assert recipients(arrived(mailbox)) == ["a@example.com", "c@example.com"]
    assert Mail.objects.filter(failure=mails.TOO_MANY).count() == 2


def test_the_api_says_that_it_mails_and_either_code_ends_both(acme, mailbox):
    reply = acme.api.post(f"{acme.org_path}/invitations", json={"email": "kim@example.com", "role": "viewer"})
    delivery, (mail,) = data(reply, 201)["delivery"], arrived(mailbox)
    assert (delivery["mode"], "By: the API key" in mail.text) == ("email", True)
    assert "You have joined" in text_after(f"/join?code={delivery['token']}", **TWICE)
    assert Client().get(path_of(*mail.links)).status_code == 404


def test_a_reset_works_once_and_ends_every_login(mailbox, user, anonymous):
    session, browser = log_in(anonymous, user), Person(user)
    assert FORGOT in Client().get(reverse("admin:login")).text
    link, client = reset_link(mailbox, user), Client()
    assert link.rpartition("-")[2] not in str(everything_stored())
    assert client.get(link).status_code == 200
    assert "differ" in text_after(link, password=NEW, again="another")
    assert "too short" in text_after(link, password="a", again="a")
    assert works(anonymous, session)

    assert "Your password is changed" in text_after(link, client, **TWICE)
    assert User.objects.get(pk=user.pk).check_password(NEW)
    assert not works(anonymous, session)
    assert [each.get("/admin/").status_code for each in (client, browser.client)] == [302, 302]
    assert "has been used" in text_after(link, **TWICE)


def test_a_reset_link_ends_with_time_and_with_a_sign_out(mailbox, user, monkeypatch):
    link = reset_link(mailbox, user)
    for wrong in (link[:-1], link.replace(user.id, UserFactory(password=user.password).id), link.partition("?")[0]):
        assert Client().get(wrong).status_code == 404
    with monkeypatch.context() as later:
        later.setattr(PasswordResetTokenGenerator, "_now", lambda _: datetime.now() + timedelta(minutes=61))
        assert Client().get(link).status_code == 404
    assert Client().get(link).status_code == 200
    sign_outs.end_all(SERVER, user, "a test")
    assert Client().get(link).status_code == 404


def test_asking_tells_nobody_who_has_an_account(mailbox, user):
    others = [UserFactory().email, UserFactory(password=user.password, is_active=False).email, "nobody@example.com"]
    assert len({text_after(FORGOT, email=email) for email in [*others, *[user.email] * 5]}) == 1
    assert recipients(arrived(mailbox)) == [user.email] * 3
    assert [Client().post(FORGOT, {"email": user.email}).status_code for _ in range(3)] == [302, 302, 429]


@pytest.mark.slow
def test_with_single_sign_on_alone_a_member_gets_no_reset(mailbox, user, settings):
    link = reset_link(mailbox, user)
    settings.SSO_ONLY = True
    Client().post(FORGOT, {"email": user.email})
    assert (arrived(mailbox), Client().get(link).status_code) == ([], 404)


def test_with_no_mail_server_no_reset_is_offered(db):
    assert FORGOT not in Client().get(reverse("admin:login")).text
    assert Client().get(FORGOT).status_code == 404
