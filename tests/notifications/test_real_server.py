"""The real server's own duties, a real SMTP server and two chats' receivers."""

import re

import pytest

from tests.console.helpers import Person
from tests.environments.helpers import SHIP, Approver, deploy, outcome, pipeline, protect
from tests.notifications.helpers import path_of
from tests.outbox.helpers import LOOPBACK, Hook
from tests.support.programs import eventually
from tests.support.receiver import Receiver

pytestmark = pytest.mark.slow_on_sqlite

TITLE = "A deployment to production waits for approval in acme/bakery"


@pytest.fixture(scope="module")
def server_settings(mail_server):
    return mail_server.settings | {"WEBHOOK_ALLOWED_NETWORKS": LOOPBACK[0]}


def test_a_waiting_deploy_reaches_its_approver_by_chat_and_by_mail(server, live, mail_server):
    approver = Approver(live)
    protect(live, approvals=1)
    with Receiver() as slack, Receiver() as teams:
        Hook(live, slack.url, "deployment.waiting", format="slack")
        Hook(live, teams.url, "deployment.waiting", format="teams")
        run = deploy(pipeline(live))
        assert outcome(run) == "awaiting_approval"
        (mail,) = mail_server.wait_for(approver.user.email)
        eventually(lambda: slack.got and teams.got, what="both posts")

    (text,), (card,) = [each.event["text"] for each in slack.got], teams.got[0].event["attachments"]
    assert mail.subject == card["content"]["body"][0]["inlines"][0]["text"] == TITLE
    assert re.sub("[*`]", "", text).startswith(f"{TITLE}\nStarted by: baker")
    link = mail.links[0]
    assert link.startswith(server.url)
    assert (card["content"]["actions"][0]["url"], f"<{link}|" in text) == (link, True)

    person = Person(approver.user)
    (approve,) = {each for each in person.get(path_of(link)).links if each.endswith("/approve/")}
    person.submit(person.get(approve))
    assert outcome(run, SHIP) == "granted"
    assert mail_server.take() == [mail]
