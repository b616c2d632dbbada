from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db.models import F

from orunbase.accounts.models import AuditEntry
from tests.support.http import all_at_once, data, error
from tests.support.routes import everything_stored


def create(api, path, name="Shop", key="first"):
    return api.post(path, json={"name": name}, headers={"Idempotency-Key": key})


def test_a_repeat_gets_the_first_result_and_changes_nothing(acme):
    for path in (f"{acme.org_path}/projects", f"{acme.project_path}/environments"):
        first, before = data(create(acme.api, path), 201), everything_stored()
        assert data(create(acme.api, path.replace(acme.organization.id, "acme")), 201) == first
        assert everything_stored() == before
        error(create(acme.api, path, key="second"), 409, "conflict")
        error(create(acme.connect(acme.key("admin")), path), 409, "conflict")


def test_a_key_holds_for_one_project_and_for_a_day(acme):
    path = f"{acme.project_path}/environments"
    shop = data(create(acme.api, f"{acme.org_path}/projects"), 201)["project"]["id"]
    assert data(create(acme.api, path), 201) != data(create(acme.api, path.replace(acme.project.id, shop)), 201)
    Session.objects.update(expire_date=F("expire_date") - timedelta(hours=23, minutes=59))
    data(create(acme.api, path), 201)
    Session.objects.update(expire_date=F("expire_date") - timedelta(minutes=1))
    error(create(acme.api, path), 409, "conflict")


def test_a_refusal_does_not_use_up_the_key_and_another_body_is_refused(acme):
    path = f"{acme.org_path}/projects"
    error(create(acme.api, path, "bakery"), 409, "conflict")
    data(create(acme.api, path), 201)
    for reply in (create(acme.api, path, "Mill"), create(acme.api, path, "Mill", key="k" * 256)):
        assert list(error(reply, 422, "validation_failed")["details"]["fields"]) == ["Idempotency-Key"]
    assert not acme.organization.projects.filter(slug="mill").exists()


@pytest.mark.slow_on_sqlite
def test_repeats_that_race_all_get_the_one_result(live):
    api = live.api
    results = all_at_once(8, lambda _: data(create(api, f"{live.org_path}/projects"), 201))
    assert results == [results[0]] * 8
    assert AuditEntry.objects.filter(action="project.created", target="shop").count() == 1
