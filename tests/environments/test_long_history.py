"""Pages must cost no more when there are more old deployments. SQLite can count the steps that it takes."""

import copy
from datetime import timedelta

import pytest
from django.db import connection

from orunbase.core import keyset
from orunbase.core.ids import new_id
from orunbase.ui import lists
from state.deployments import verification
from state.deployments.models import Deployment
from tests.console.helpers import Person, url_of
from tests.environments.helpers import deploy

OLDER = 1000


def steps_for(person, url):
    taken = []
    connection.connection.set_progress_handler(lambda: taken.append(1), 1)
    try:
        assert "abcdef1" in person.get(url).text
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(taken)


def add_older(deployment):
    rows = [copy.copy(deployment) for _ in range(OLDER)]
    for number, row in enumerate(rows, 1):
        row.id, row.run_key, row.run_id, row.git_commit = new_id("dep"), -number, f"{number:026}", ""
        row.created_at -= timedelta(days=number)
    Deployment.objects.bulk_create(rows)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL counts no steps")
@pytest.mark.parametrize("way", ["q", "before"])
def test_finding_a_run_and_paging_back_read_no_older_deployments(acme, way, monkeypatch):
    monkeypatch.setattr(lists, "SEARCHED_AT_ONCE", 10)
    deploy(acme.state, git={"commit": "abcdef1" + "0" * 33})
    admin = Person(acme.member("admin"))
    admin.get(url_of(Deployment))
    newest = Deployment.objects.get()
    just_before = Deployment(id=newest.id, created_at=newest.created_at - timedelta(hours=1))
    values = {"q": newest.run_id, "before": keyset.encoded(keyset.key_of(just_before, ["-created_at", "-id"]))}
    url = url_of(Deployment, **{way: values[way]})
    alone = steps_for(admin, url)
    add_older(newest)
    assert steps_for(admin, url) < alone + OLDER


def test_verify_examines_a_batch_of_deployments_in_two_queries(acme, django_assert_num_queries):
    deploy(acme.state)
    add_older(Deployment.objects.get())
    batch = list(Deployment.objects.select_related("project__organization").order_by("-created_at")[:100])
    with django_assert_num_queries(2):
        problems = list(verification.deployments(batch))
    assert len(problems) == 99
    assert all(problem.endswith("has lost its components.") for problem in problems)
