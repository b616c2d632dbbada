import json
import re
from datetime import timedelta

import pytest

from orunbase.accounts import audit, key_warnings, projects
from orunbase.accounts.models import AuditEntry, Token, User
from orunbase.core import clock
from orunbase.notifications import wording
from orunbase.outbox import deliveries, endpoints, sender
from state.deployments.models import Deployment
from state.runs.models import Run
from state.secrets import rotation
from state.secrets.models import Secret
from state.tfstate import dead_locks
from state.tfstate.models import State
from tests.accounts.helpers import holder
from tests.console.helpers import Person, url_of
from tests.environments.helpers import SHIP, Approver, deploy, pipeline, protect
from tests.notifications.helpers import addresses, arrived, chat, fail, path_of, posts, queue, recipients, reveal
from tests.notifications.test_formats import LOOKS_ACTIVE
from tests.secrets.helpers import Vault
from tests.support.routes import seed_everything
from tests.tfstate.backend import Backend, ok

pytestmark = pytest.mark.slow_on_postgres


@pytest.mark.slow
def test_a_chat_follows_a_deployment_from_its_wait_to_its_end(acme):
    approver, slack = Approver(acme), chat(acme, "deployment.*")
    protect(acme, approvals=1)
    run = deploy(pipeline(acme))
    queue()
    approver.approve(run, comment="Go")
    run.finish(SHIP)
    said = posts(slack)
    outcomes = ("waits for approval", "was approved", "succeeded")
    titles = [f"*A deployment to `production` {each} in `acme/bakery`*" for each in outcomes]
    assert [post.partition("\n")[0] for post in said] == titles
    assert f"By: `{approver.user.email}`\nComment: `Go`" in said[1]
    assert said[0].endswith(f"<{Deployment.objects.get().url}|Approve or reject it>")


def test_any_other_event_and_a_test_have_words_too(acme):
    slack, teams = chat(acme, "project.*"), chat(acme, "secret.*", "teams")
    projects.create(acme.access, name="shop")
    assert posts(slack)[0].startswith("*Project created: `shop` in `acme/shop`*\nBy: `Command line`\n")
    card = json.loads(sender.body_of(deliveries.send_test(acme.access, teams)))["attachments"][0]["content"]
    assert card["body"][0]["inlines"][0]["text"] == "The webhook teams was tested in acme"


@pytest.mark.slow
def test_every_event_links_to_a_page_even_when_its_row_is_gone(acme):
    owner = Person(acme.member("owner"))
    seed_everything(acme)
    fail(acme.state)
    queue()
    for action in wording._WORDINGS:
        audit.record(acme.access, action, "gone", acme.project)
    messages = [wording.of(event) for event in AuditEntry.objects.filter(organization=acme.organization)]
    assert all(" in acme" in each.title() for each in messages)
    paths = {each.path for each in messages}
    assert len(paths) > 10
    for path in paths:
        owner.get(path)


@pytest.mark.slow
def test_admins_are_told_of_upkeep(acme, mailbox):
    admin, projects_admin, _ = acme.member("admin"), holder(acme, "admin"), acme.member()
    ok(Backend(acme).lock())
    State.objects.update(lock_run_id="0" * 26, locked_at=clock.now() - timedelta(minutes=2))
    dead_locks.announce()
    mails = arrived(mailbox, minutes=1)
    assert recipients(mails) == addresses(admin, projects_admin)
    assert mails[0].subject == "A dead job holds the lock of network/staging in acme/bakery"

    now = clock.now()
    acme.key(name="deploys")
    Token.objects.filter(name="deploys").update(created_at=now - timedelta(days=99), expires_at=now + timedelta(days=1))
    Vault(acme, "workspace").set("TOKEN", "hunter2", rotationPolicy="30d")
    Secret.objects.update(created_at=now - timedelta(days=31), last_rotated_at=None)
    key_warnings.announce_some()
    rotation.announce_some()
    (mail,) = arrived(mailbox, minutes=1)
    assert (mail.to, mail.subject) == (admin.email, "The API key deploys expires soon in acme, with 2 more reminders")
    assert "- The API key deploys has long been unused" in mail.text
    assert list(map(path_of, mail.links[2:4])) == [url_of(Secret.objects.get()), "/admin/"]
    assert "- The secret TOKEN is overdue for rotation in acme" in mail.text

    endpoints.disable(acme.access, chat(acme), "It has moved")
    (mail,) = arrived(mailbox)
    assert (mail.subject, "Reason: It has moved" in mail.text) == ("The webhook slack was disabled in acme", True)


def test_what_users_write_stays_text_from_the_request_to_the_message(acme, mailbox):
    text = "<!here> @all [a](https://other.example) {0}"
    owner, slack = acme.member("owner"), chat(acme)
    User.objects.filter(pk=owner.pk).update(display_name=text)
    token = acme.access_token(User.objects.get(pk=owner.pk))
    reveal(acme, token, reason=f"{text}\r\nBcc: eve@other.example")
    for _ in range(2):
        fail(acme.state_as(token), text, environment=text, git={"ref": text, "commit": text})
    mails = arrived(mailbox, minutes=1)
    assert (len(mails), Run.objects.count()) == (2, 2)
    said = [mail.raw_text for mail in mails]
    said += [json.loads(sender.body_of(each))["text"] for each in slack.deliveries.all()]
    assert sum("other.\u200bexample" in each for each in said) >= 4
    for each in said:
        own_links_aside = re.sub(r"<?http://127\.0\.0\.1:8000/admin/[^\s|]*", "", each)
        assert not LOOKS_ACTIVE.search(own_links_aside), each
    assert not any("<!" in each for each in said[2:])
