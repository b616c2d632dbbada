import pytest
from django.urls import reverse

from orunbase.accounts import members
from orunbase.accounts.models import AuditEntry, User
from orunbase.notifications.models import Mail
from tests.accounts.helpers import holder, restrict
from tests.console.helpers import Person
from tests.environments.helpers import SHIP, Approver, deploy, pipeline, protect
from tests.factories import UserFactory
from tests.notifications.helpers import addresses, arrived, fail, path_of, queue, recipients, reveal
from tests.tfstate.backend import Backend, document, ok

pytestmark = pytest.mark.slow_on_postgres


def choose(user, **changes):
    person = Person(user)
    assert "are saved" in person.submit(person.get(reverse("mail-choices")), **changes).text


def test_approvers_but_the_starter_are_told_and_only_once(acme, rival, mailbox):
    approver, unrecorded, gone = Approver(acme), Approver(acme, login=None), Approver(acme, login="gone")
    Approver(acme, login="baker"), Approver(acme, "builder", "other"), Approver(rival)
    User.objects.filter(pk=gone.user.pk).update(is_active=False)
    protect(acme, approvals=1)
    run = deploy(pipeline(acme, sha="b" * 40))
    run.claim(SHIP, wait=0)
    mail, _ = mails = arrived(mailbox)
    assert recipients(mails) == addresses(approver.user, unrecorded.user)
    assert mail.subject == "A deployment to production waits for approval in acme/bakery"
    for said in ("Started by: baker, through CI of acme/bakery", "Components: api", f"Commit: {'b' * 12}\n"):
        assert said in mail.text
    assert any(link.endswith("/approve/") for link in Person(approver.user).get(path_of(mail.links[0])).links)
    run.claim(SHIP, wait=0)
    assert arrived(mailbox, minutes=10) == []


@pytest.mark.slow
def test_a_starter_hears_of_a_decision_and_an_approver_of_what_is_unverified(acme, mailbox):
    starter, approver = Approver(acme, login="starter"), Approver(acme)
    protect(acme, approvals=1)
    run = deploy(starter.state, git={"commit": "c0ffee"})
    run.claim(SHIP, wait=0)
    (asked,) = arrived(mailbox)
    assert (asked.to, "Commit (unverified): c0ffee" in asked.text) == (approver.user.email, True)
    approver.reject(run, comment="Not on a Friday")
    (mail,) = arrived(mailbox)
    assert (mail.to, mail.subject) == (starter.user.email, "A deployment to production was rejected in acme/bakery")
    assert f"By: {approver.user.email}\nComment: Not on a Friday" in mail.text


def test_a_starter_is_told_of_their_failed_run_but_not_of_its_error_text(acme, mailbox):
    starter, _ = acme.member(), acme.member("owner")
    run = fail(acme.state_as(acme.access_token(starter)))
    (mail,) = arrived(mailbox, minutes=1)
    assert (mail.to, mail.subject) == (starter.email, f"The run {run.id} failed in acme/bakery")
    assert ("Failed jobs: build" in mail.text, "hunter2" in mail.text) == (True, False)
    assert run.id in Person(starter).get(path_of(mail.links[0])).text


@pytest.mark.parametrize("job", [SHIP, "in-no-environment"])
def test_a_pipelines_failure_reaches_the_member_who_set_it_off(acme, mailbox, job):
    baker, _ = Approver(acme, "viewer", "baker"), Approver(acme)
    fail(pipeline(acme), job)
    (mail,) = arrived(mailbox, minutes=1)
    assert (mail.to, "Started by: baker, through CI" in mail.text) == (baker.user.email, True)


def test_owners_are_told_of_each_reveal(acme, rival, mailbox):
    owners, admin, _ = [acme.member("owner"), acme.member("owner")], acme.member("admin"), rival.member("owner")
    UserFactory(is_operator=True)
    for key, rung, place in (("DB_URL", "project", "acme/bakery"), ("TOKEN", "workspace", "acme")):
        reveal(acme, acme.access_token(admin), key, rung)
        mails = arrived(mailbox)
        assert recipients(mails) == addresses(*owners)
        assert mails[0].subject == f"The secret {key} was revealed in {place}"
        assert f"By: {admin.email}\nReason: an outage" in mails[0].text
        assert "hunter2" not in mails[0].text
        assert any(link.endswith("/rotate/") for link in Person(owners[0]).get(path_of(mails[0].links[0])).links)


def test_with_no_owner_the_operators_are_told_of_a_reveal(acme, mailbox):
    operator = UserFactory(is_operator=True)
    reveal(acme)
    assert recipients(arrived(mailbox)) == [operator.email]


@pytest.mark.slow
def test_owners_are_told_of_a_bypass(acme, mailbox):
    owner, _ = acme.member("owner"), acme.member("admin")
    protect(acme)
    ok(Backend(acme, acme.admin_key, "network/production").post(document()))
    (mail,) = arrived(mailbox, minutes=1)
    assert (mail.to, "network/production was bypassed" in mail.subject) == (owner.email, True)
    assert "network/production" in Person(owner).get(path_of(mail.links[0])).text


def test_people_choose_what_they_get(acme, mailbox):
    starter, watcher, keen = acme.member(), acme.member("viewer"), acme.member()
    choose(starter, own_failures=None)
    choose(watcher, all_failures="on")
    choose(keen, all_failures="on")
    fail(acme.state_as(acme.access_token(starter)))
    assert recipients(arrived(mailbox, minutes=1)) == addresses(watcher, keen)
    fail(acme.state_as(acme.access_token(keen)))
    assert recipients(arrived(mailbox, minutes=10)) == addresses(watcher, keen)
    assert AuditEntry.objects.get(action="user.mail_chosen", target=starter.email).details == {"own_failures": False}


@pytest.mark.slow
def test_two_tabs_each_save_only_their_own_change(acme):
    person = Person(acme.member())
    first, second = (person.get(reverse("mail-choices")) for _ in range(2))
    person.submit(first, approvals=None)
    saved = person.submit(second, all_failures="on").values
    assert ("approvals" in saved, "all_failures" in saved, "reveals" in saved) == (False, True, True)


def test_nobody_hears_of_a_project_that_is_hidden_from_them(acme, mailbox):
    insider, outsider = holder(acme, "viewer"), acme.member()
    restrict(acme)
    for user in (insider, outsider):
        choose(user, all_failures="on")
    fail(acme.state)
    assert recipients(arrived(mailbox, minutes=1)) == [insider.email]


def test_mail_that_waited_does_not_follow_someone_who_has_left(acme, mailbox):
    starter = acme.member()
    fail(acme.state_as(acme.access_token(starter)))
    queue()
    members.remove(acme.access, starter)
    assert arrived(mailbox, minutes=1) == []
    assert Mail.objects.values_list("status", "failure").get() == ("failed", "Not sent, as they no longer had access.")


def test_with_no_mail_server_nothing_is_queued(acme):
    acme.member("owner")
    reveal(acme)
    queue()
    assert not Mail.objects.exists()
