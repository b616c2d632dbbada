"""Retries, the history of mail, and the test button."""

import socket

import pytest
from django.urls import reverse

from orunbase.accounts.models import AuditEntry
from orunbase.notifications import letters, postman
from orunbase.notifications.models import Mail
from orunbase.server.backups import verifying
from tests.console.helpers import Person, url_of
from tests.factories import UserFactory
from tests.notifications.helpers import arrived, queue, reveal
from tests.support.programs import eventually

pytestmark = pytest.mark.slow_on_sqlite


@pytest.fixture
def owner(acme):
    return Person(acme.member("owner"))


def test_a_passing_refusal_is_tried_again_until_it_arrives(acme, owner, mailbox):
    mailbox.refusals["RCPT"] = "451 Come back later"
    reveal(acme)
    assert arrived(mailbox) == []
    assert "451 Come back later. Next try" in owner.get(url_of(Mail)).text
    mailbox.refusals.clear()
    assert arrived(mailbox, seconds=20) == []
    (mail,) = arrived(mailbox, seconds=10)
    assert mail.headers["Message-ID"].startswith(f"<{Mail.objects.get(status='success', tries=2).id}@")
    assert arrived(mailbox, hours=1) == []


def test_a_lasting_refusal_fails_at_once_and_an_admin_sends_it_again(acme, rival, owner, mailbox):
    mailbox.refusals["RCPT"] = "550 No such mailbox"
    reveal(acme)
    assert arrived(mailbox) == []
    mailbox.refusals.clear()
    assert arrived(mailbox, hours=1) == []
    page, again = owner.get(url_of(Mail, project=acme.project.id)), url_of(Mail.objects.get(), "resend")
    assert ("550 No such mailbox" in page.text, again in page.links) == (True, True)
    assert [Person(user).post(again).status for user in (acme.member(), rival.member("owner"))] == [404, 404]
    assert "on its way" in owner.post(again).text
    assert "Only a notification that has failed" in owner.post(again).text
    assert (len(arrived(mailbox)), AuditEntry.objects.filter(action="mail.resent").count()) == (1, 1)


def test_a_silent_server_holds_no_duty_and_a_lost_workers_mail_is_taken_over(acme, owner, mailbox, settings):
    reveal(acme)
    queue()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.EMAIL_PORT, lost = silent.getsockname()[1], postman.Postman()
        assert lost.work()
        with silent.accept()[0]:
            assert (lost.work(), lost.is_idle) == (False, False)
            settings.EMAIL_PORT = mailbox.port
            assert arrived(mailbox) == []
            assert len(arrived(mailbox, minutes=1)) == 1
    eventually(lost.work)
    assert Mail.objects.get().status == "success"


def test_a_mail_that_cannot_be_made_stops_no_other(acme, owner, mailbox, monkeypatch):
    other, real = acme.member("owner"), letters.of
    monkeypatch.setattr(letters, "of", lambda mail: real(mail) if mail.user == other else 1 / 0)
    reveal(acme)
    assert [mail.to for mail in arrived(mailbox)] == [other.email]
    assert "Its log has the cause" in Mail.objects.get(user=owner.user).failure


def test_the_test_button_shows_how_it_went(acme, owner, mailbox):
    person = Person(acme.member("viewer"))
    assert reverse("mail-test") in person.get(reverse("mail-choices")).links
    person.post(reverse("mail-test"))
    assert [mail.to for mail in arrived(mailbox)] == [person.user.email]
    mailbox.refusals["DATA"] = "452 The disk is full"
    person.post(reverse("mail-test"))
    arrived(mailbox)
    text = person.get(reverse("mail-choices")).text
    assert ("✓ sent" in text, "✕ failed The mail server answered 452 The disk is full." in text) == (True, True)
    readers = (owner, Person(UserFactory(is_operator=True)))
    assert [person.user.email in each.get(url_of(Mail)).text for each in readers] == [False, True]


def test_with_no_mail_server_the_pages_say_so(owner):
    for page in (owner.get(url_of(Mail)), owner.get(reverse("mail-choices")), owner.post(reverse("mail-test"))):
        assert "No mail server is set" in page.text


@pytest.mark.slow
def test_verify_finds_a_mail_that_would_never_leave(transactional_db, owner, mailbox):
    owner.post(reverse("mail-test"))
    queue()
    assert "no try of it is due" not in str(list(verifying.verify()))
    Mail.objects.update(due_at=None)
    assert f"The mail {Mail.objects.get().id} has not ended" in str(list(verifying.verify()))
