from datetime import timedelta

import pytest
from django.db import connection

from orunbase.accounts import audit, old_entries
from orunbase.accounts.models import AuditEntry, Organization
from orunbase.core import clock, sql
from orunbase.notifications import events
from orunbase.notifications.models import Mail, Storm
from orunbase.outbox import fan_out, subscriptions
from state.runs.models import Run
from tests.console.helpers import Person, url_of
from tests.environments.helpers import SHIP, Approver, deploy, protect
from tests.factories import MembershipFactory
from tests.notifications.helpers import arrived, chat, fail, path_of, posts, queue
from tests.support.http import all_at_once

pytestmark = pytest.mark.slow_on_sqlite


def test_a_storm_of_failures_is_one_mail_and_one_post(acme, mailbox):
    starter = acme.member()
    api, slack, program = (
        acme.state_as(acme.access_token(starter)),
        chat(acme, "run.failed"),
        chat(acme, "run.failed", "json"),
    )
    runs = []
    for number in range(12):
        runs.append(fail(api))
        if number % 5 == 0:
            assert arrived(mailbox) == []
    (mail,) = arrived(mailbox, seconds=20)
    assert mail.subject == f"The run {runs[0].id} failed in acme/bakery, with 11 more failures"
    assert (sum(run.id in mail.text for run in runs), "And 2 more." in mail.text) == (10, True)
    pages = [url_of(Run.objects.get(ulid=run.id)) for run in runs]
    all_failed = url_of(Run, organization=acme.organization.id, status="failed")
    assert list(map(path_of, mail.links[:11])) == [*pages[:10], all_failed]
    assert pages[-1] in Person(starter).get(all_failed).links
    (post,) = posts(slack)
    assert ("with 11 more failures" in post, post.count("; failed jobs: `build` <http")) == (True, 10)
    assert program.deliveries.filter(due_at__lte=sql.now()).count() == 12


def test_one_failed_job_is_one_failure_whatever_else_it_fails(acme):
    everything, usual = chat(acme), chat(acme, "run.failed")
    subscriptions.create(acme.access, usual, "deployment.*")
    run = fail(acme.state, SHIP)
    (post,) = posts(usual)
    assert post.startswith(f"*The run `{run.id}` failed in `acme/bakery`*\n")
    assert post.endswith("|See the run>")
    assert [each.partition("\n")[0] for each in posts(everything) if "fail" in each] == [
        f"*The job `{SHIP}` failed in `acme/bakery`*"
    ]


def test_a_rejection_is_no_failure_and_ends_the_mail_to_approvers(acme, mailbox):
    approver, starter, slack = Approver(acme), Approver(acme, login="starter"), chat(acme, "run.failed")
    protect(acme, approvals=1)
    run = deploy(starter.state)
    queue()
    approver.reject(run)
    (mail,) = arrived(mailbox, minutes=1)
    assert (mail.to, "was rejected" in mail.subject, posts(slack)) == (starter.user.email, True, [])


def test_failures_that_go_on_make_one_mail_in_five_minutes(acme, mailbox):
    api = acme.state_as(acme.access_token(acme.member()))
    fail(api)
    assert len(arrived(mailbox, seconds=20)) == 1
    for _ in range(4):
        fail(api)
        assert arrived(mailbox, minutes=1) == []
    (mail,) = arrived(mailbox, minutes=1)
    assert mail.subject.endswith("with 3 more failures")
    assert arrived(mailbox, minutes=5) == []
    fail(api)
    (alone,) = arrived(mailbox, seconds=20)
    assert alone.subject.endswith("failed in acme/bakery")


def test_organizations_share_no_storm(acme, rival, mailbox):
    user = acme.member()
    MembershipFactory(organization=rival.organization, user=user)
    for tenant in (acme, rival):
        fail(tenant.state_as(tenant.access_token(user)))
    places = sorted(mail.subject.partition(" in ")[2] for mail in arrived(mailbox, seconds=20))
    assert places == ["acme/bakery", "rival/bakery"]


def test_mail_and_its_storm_go_with_their_audit_entry(acme, mailbox):
    fail(acme.state_as(acme.access_token(acme.member())))
    assert len(arrived(mailbox, seconds=20)) == Storm.objects.count() == 1
    AuditEntry.objects.update(created_at=clock.now() - timedelta(days=400))
    Organization.objects.update(audit_retention_days=365)
    assert old_entries.remove_some()
    assert (Mail.objects.count(), Storm.objects.count()) == (0, 0)


@pytest.mark.skipif(not sql.POSTGRES, reason="SQLite has one writer at a time")
def test_workers_at_one_moment_begin_one_storm(transactional_db, acme, monkeypatch):
    slack = chat(acme, "run.failed")
    queue()
    for number in range(8):
        audit.record(acme.access, events.RUN_FAILED, str(number), acme.project)
    monkeypatch.setattr(fan_out, "EVENTS_PER_BATCH", 1)

    def work(_):
        try:
            fan_out.some()
        finally:
            connection.close()

    all_at_once(8, work)
    assert not AuditEntry.objects.filter(unsent=True).exists()
    assert (slack.deliveries.count(), Storm.objects.get().more) == (1, 7)
