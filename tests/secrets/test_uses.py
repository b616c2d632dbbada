"""Which jobs used a secret lately, on its page."""

import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from state.runs.models import Job
from state.secrets.models import Secret
from tests.accounts.helpers import holder, open_neighbour
from tests.console.helpers import Person, url_of
from tests.secrets.helpers import JOB, LeasedJob, Vault
from tests.support.http import data


def uses(user, secret):
    page = Person(user).get(url_of(Secret(pk=secret)))
    return page, page.text.partition("Used lately by")[2].partition("Versions")[0]


def test_each_job_shows_with_its_last_use_of_this_very_secret(acme):
    vault = Vault(acme, "staging")
    staging, production = vault.set("KEY", "one"), Vault(acme, "production").set("KEY", "other")
    admin = acme.member("admin")
    assert "no job" in uses(admin, staging)[1]
    for job in ("mail.staging.send", JOB):
        LeasedJob(acme.state, job).values("KEY")
    data(vault.post(f"/{staging}/rotate", value="two"))
    LeasedJob(acme.state).values("KEY")
    assert LeasedJob(acme.state, "refused.staging.job").resolve("KEY", "NONE").status_code == 404
    page, text = uses(admin, staging)
    assert re.search(rf"Uses {JOB} .* 2 \d+ s ago 2 mail.staging.send .* 1 since replaced \d+ s ago 1 $", text)
    assert url_of(Job.objects.filter(name=JOB).latest("pk")) in page.links
    assert "no job" in uses(admin, production)[1]


def test_it_shows_only_what_the_audit_trail_would(acme):
    shop, secret = open_neighbour(acme), Vault(acme, "workspace").set("KEY", "one")
    LeasedJob(acme.state).values("KEY")
    LeasedJob(shop.state, "till.staging.ship").values("KEY")
    people = acme.member("admin"), holder(shop, "admin"), acme.member("builder")
    seen = [re.findall(r"(\w+)\.staging\.ship", uses(each, secret)[1]) for each in people]
    assert seen == [["till", "orders"], ["till"], []]


def test_an_index_finds_the_uses_in_order(acme):
    secret = Vault(acme, "project").set("KEY", "one")
    with CaptureQueriesContext(connection) as queries:
        uses(acme.member("admin"), secret)
    (query,) = (each["sql"] for each in queries if "secret.served" in each["sql"])
    with connection.cursor() as cursor:
        cursor.execute(f"{connection.ops.explain_query_prefix()} {query}")
        plan = str(cursor.fetchall())
    assert "audit_by_served_secret" in plan
    assert not re.search("Sort|TEMP B-TREE", plan)
