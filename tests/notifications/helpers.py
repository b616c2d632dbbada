import json
from datetime import timedelta
from urllib.parse import urlsplit

from django.db.models import F

from orunbase.notifications.models import Mail, Storm
from orunbase.notifications.postman import Postman
from orunbase.outbox import endpoints, fan_out, sender, subscriptions
from orunbase.outbox.models import Delivery
from state.runs import reporting
from tests.runs.helpers import start_run
from tests.secrets.helpers import Vault
from tests.support.programs import eventually
from tests.support.smtp import SENDER


def use(settings, server, **others):
    given = {"HOST": "127.0.0.1", "PORT": server.port, "USE_TLS": False, **others}
    for name, value in given.items():
        setattr(settings, f"EMAIL_{name}", value)
    settings.DEFAULT_FROM_EMAIL = f"Orunbase <{SENDER}>"


def queue():
    """What the server's duties do before anything is sent."""
    while reporting.report_news() | fan_out.some():
        pass


def pass_time(**span):
    for model, column in ((Mail, "due_at"), (Mail, "created_at"), (Delivery, "due_at"), (Storm, "leaves_at")):
        model.objects.update(**{column: F(column) - timedelta(**span)})


def arrived(mailbox, **after):
    """The mail that has come when all that is due has been tried, now or `after` some time."""
    queue()
    if after:
        pass_time(**after)
    postman = Postman()
    eventually(lambda: not postman.work() and postman.is_idle, what="the mail to be tried", every=0.002)
    return mailbox.take()


def recipients(mails):
    return sorted(mail.to for mail in mails)


def addresses(*users):
    return sorted(user.email for user in users)


def path_of(link):
    return urlsplit(link)._replace(scheme="", netloc="").geturl()


def chat(tenant, event_type="*", form="slack", url="https://chat.example.com/hook"):
    endpoint = endpoints.create(tenant.access, url=url, name=form, format=form)
    subscriptions.create(tenant.access, endpoint, event_type)
    return endpoint


def posts(endpoint):
    """The text that Slack is to get for each delivery, as it looks. Nothing is sent."""
    queue()
    bodies = map(sender.body_of, endpoint.deliveries.order_by("event"))
    return [json.loads(body)["text"].replace("\u200b", "") for body in bodies]


def fail(api, job="build", **fields):
    run = start_run(api, {job: []}, **fields)
    run.finish(job, "failed", errorText="the password is hunter2")
    return run


def reveal(tenant, token=None, key="DB_URL", rung="project", reason="an outage"):
    secret = Vault(tenant, rung).set(key, "hunter2")
    assert Vault(tenant, rung, token).post(f"/{secret}/reveal", reason=reason).status_code == 200
