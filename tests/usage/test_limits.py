"""Quotas and the rate limit: they refuse new work, and nothing else."""

import json
import threading
from contextlib import closing, suppress
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from orunbase.accounts.models import AuditEntry, RateCounter
from orunbase.core import clock, sql
from orunbase.core.run_ids import run_id_for
from state.runs.models import Run
from state.usage import quotas
from tests.console.helpers import Person, url_of
from tests.factories import UserFactory
from tests.objects.helpers import ChunkedUpload, blob, digest_of, put_object, send_object, swap_ref
from tests.records.helpers import CLAIM, Agent
from tests.runs.helpers import bare, run_body, start_run
from tests.secrets.helpers import LeasedJob, Vault
from tests.support.http import all_at_once, data, error

ONE_JOB = {"a": []}


@pytest.fixture
def owner(acme):
    return Person(acme.member("owner"))


def set_quotas(tenant, *options):
    call_command("quota", "set", tenant.organization.slug, *options)


def refused(response):
    return error(response, 409, "quota_exceeded")


def test_runs_a_day_are_counted_for_each_organization_from_midnight(acme, rival, settings):
    settings.QUOTA_RUNS_PER_DAY = 2
    for _ in range(2):
        start_run(acme.state, ONE_JOB)
    third = run_body(acme.state, ONE_JOB)
    refusal = refused(acme.state.post("/runs", json=third))
    assert refusal["details"] == {"quota": "runs_per_day", "used": 2, "limit": 2}
    assert "2 of 2 runs today" in refusal["message"]
    assert acme.project.runs.count() == 2
    start_run(rival.state, ONE_JOB)

    midnight = clock.now().replace(hour=0, minute=0, second=0, microsecond=0)
    Run.objects.filter(pk=acme.project.runs.first().pk).update(created_at=midnight - timedelta(milliseconds=1))
    data(acme.state.post("/runs", json=third), 201)
    set_quotas(acme, "--runs-per-day", "0")
    start_run(acme.state, ONE_JOB)
    set_quotas(acme, "--runs-per-day", "default")
    refused(acme.state.post("/runs", json=run_body(acme.state, ONE_JOB)))


def test_stored_bytes_refuse_what_does_not_fit_until_there_is_room(acme, rival, settings):
    settings.GC_MIN_GRACE_SECONDS = 0
    set_quotas(acme, "--stored-bytes", " 1 kib ")
    put_object(rival.state, b"r" * 5000)
    plan = put_object(acme.state, b"p" * 1000, "plan")
    refusal = refused(send_object(acme.state, b"x" * 25))
    assert refusal["details"] == {"quota": "stored_bytes", "used": 1000, "limit": 1024}
    assert "1000 bytes of 1.0 KiB stored" in refusal["message"]
    upload = ChunkedUpload(acme.state, digest_of(b"y" * 40))
    data(upload.part(1, b"y" * 20))
    refused(upload.part(2, b"y" * 20))
    put_object(acme.state, b"x" * 24)
    refused(acme.state.post("/runs", json=run_body(acme.state, ONE_JOB, planDigest=plan)))

    assert acme.state.post("/tfstate/network/staging", json={"version": 4, "serial": 1, "lineage": "a"}).is_success
    data(acme.state.post("/gc/collect", json={"dryRun": False, "graceDays": 0}))
    start_run(acme.state, ONE_JOB)


def test_an_abandoned_run_keeps_no_door_open(acme):
    start_run(acme.state, ONE_JOB)
    set_quotas(acme, "--stored-bytes", "1")
    put_object(acme.state, b"of a lane that joins")
    Run.objects.update(idle_since=clock.now() - timedelta(hours=6, seconds=1))
    refused(send_object(acme.state, b"of nobody's run"))


def test_a_run_under_way_is_refused_nothing(acme, settings):
    job = LeasedJob(api := acme.state, environment="staging")
    Vault(acme, "project").set("KEY", "value")
    set_quotas(acme, "--stored-bytes", "1", "--runs-per-day", "1")
    settings.TOKEN_REQUESTS_PER_MINUTE = 1
    assert [api.get("/runs").status_code for _ in range(2)] == [200, 429]

    data(acme.api.get("/v1/organizations/acme/projects"))  # how a lane turns ORUN_PROJECT's slug into an id
    data(acme.api.get("/v1/cli/links/resolve", params={"remoteUrl": "https://example.com/acme/bakery"}))
    data(api.post("/objects/missing", json={"digests": [digest_of(b"plan")]}))
    own_copy = put_object(api, b"plan", "plan")
    data(api.post("/runs", json=run_body(api, {job.job: []}, runId=job.run.id, planDigest=own_copy)), 200)
    assert job.run.frontier() == []
    bare(job.run.heartbeat(job.job))
    assert job.values("acme/bakery/staging/KEY")
    data(job.run.append(job.job, "a line\n"))
    state, lock = "/tfstate/network/staging", json.dumps({"ID": "lock-1"})
    assert api.request("LOCK", state, content=lock).status_code == 200
    assert api.post(f"{state}?ID=lock-1", json={"version": 4, "serial": 1, "lineage": "a"}).status_code == 200
    assert [api.get(path).status_code for path in (state, "/tfoutputs/network/staging")] == [200, 200]
    assert api.request("UNLOCK", state, content=lock).status_code == 200
    upload = ChunkedUpload(api, digest_of(result := blob(b"a result")))
    data(upload.part(1, result))
    data(upload.complete(), 201)
    assert api.get(f"/objects/{digest_of(result)}").content == result
    data(swap_ref(api, "latest", digest_of(result)))
    bare(job.run.complete(job.job))
    assert job.run.summary()["status"] == "succeeded"


def test_each_token_has_its_own_minute(acme, settings):
    settings.TOKEN_REQUESTS_PER_MINUTE = 2
    start_run(acme.state, ONE_JOB)
    data(acme.state.get("/runs"))
    late = run_body(acme.state, ONE_JOB)
    for response in (acme.state.post("/runs", json=late), acme.state.get("/runs")):
        assert "2 requests a minute" in error(response, 429, "rate_limited")["message"]
        assert 1 <= int(response.headers["Retry-After"]) <= 60
    assert acme.project.runs.count() == 1

    agent = Agent(acme)
    replies = [agent.get(CLAIM) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [404, 404, 429]
    assert (replies[2].json(), "Retry-After" in replies[2].headers) == ({"error": "rate_limited"}, True)
    RateCounter.objects.update(resets_at=clock.now())
    data(acme.state.post("/runs", json=late), 201)


def test_racing_runs_take_exactly_the_quota_and_all_their_lanes_join(live):
    set_quotas(live, "--runs-per-day", "3")
    plan, lanes = put_object(live.state, b"{}", "plan"), [live.state_as(live.admin_key) for _ in range(24)]

    def start(lane):
        body = run_body(None, ONE_JOB, runId=run_id_for(f"run-{lane % 6}"), planDigest=plan)
        return lanes[lane].post("/runs", json=body).status_code

    statuses = all_at_once(len(lanes), start)
    assert sorted(sorted(statuses[run::6]) for run in range(6)) == [[200, 200, 200, 201]] * 3 + [[409] * 4] * 3


@pytest.mark.skipif(not sql.POSTGRES, reason="SQLite has one writer at a time")
@pytest.mark.django_db(transaction=True)
def test_two_runs_do_not_both_take_the_last_of_the_quota(acme, settings, monkeypatch):
    """Their plans differ, as runs of one plan already take turns on its row."""
    settings.QUOTA_RUNS_PER_DAY = 1
    plans = [put_object(acme.state, b"plan %d" % number, "plan") for number in range(2)]
    both, uses = threading.Barrier(2, timeout=0.5), quotas.uses

    def count_and_linger(organization):
        counted = uses(organization)
        with suppress(threading.BrokenBarrierError):
            both.wait()
        return counted

    def start(number):
        with closing(connection):
            return acme.state.post("/runs", json=run_body(None, ONE_JOB, planDigest=plans[number])).status_code

    monkeypatch.setattr(quotas, "uses", count_and_linger)
    assert sorted(all_at_once(2, start)) == [201, 409]


@pytest.mark.slow_on_postgres
def test_the_console_shows_use_and_warns_from_80_percent(acme, rival, owner):
    page, builder = url_of(acme.organization), Person(acme.member("builder"))
    assert "Quotas" not in owner.get(page).text
    set_quotas(acme, "--stored-bytes", "1000")
    put_object(acme.state, b"x" * 799)
    assert "799 bytes of 1000 bytes stored 79%" in owner.get(page).text
    assert "of a quota" not in owner.get("/admin/").text + owner.get(page).text
    put_object(acme.state, b"y")
    for url in ("/admin/", page):
        assert "acme has used 80% of a quota" in owner.get(url).text
        assert "quota" not in builder.get(url).text.lower()
    assert "quota" not in Person(rival.member("owner")).get("/admin/").text
    put_object(acme.state, b"z" * 200)
    assert "New runs are refused" in owner.get("/admin/").text


@pytest.mark.slow_on_postgres
def test_only_an_operator_changes_a_quota(acme, owner):
    form, operator = url_of(acme.organization, "quotas"), Person(UserFactory(is_operator=True))
    assert owner.post(form, runs_per_day="5").status == 403
    assert "a size such as" in operator.submit(operator.get(form), stored_bytes="lots").text
    assert "Must be from 0" in operator.submit(operator.get(form), runs_per_day="-1").text
    operator.submit(operator.get(form), stored_bytes="1.5 gb")
    assert 'value="1536 MiB"' in operator.get(form).source
    operator.submit(operator.get(form), runs_per_day="5")
    changes = AuditEntry.objects.filter(action="organization.quotas_set").order_by("id")
    assert [entry.details for entry in changes] == [{"stored_bytes": 3 * 2**29}, {"runs_per_day": 5}]
    acme.organization.refresh_from_db()
    assert [use.limit for use in quotas.uses(acme.organization)] == [3 * 2**29, 5]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "Nothing to change"),
        (("--stored-bytes", "20 lb"), "a size such as"),
        (("--stored-bytes", "9999999999TB"), "--stored-bytes: Must be from"),
        (("--runs-per-day", "1.5"), "whole number"),
    ],
)
def test_the_command_names_a_mistake(acme, options, cause):
    with pytest.raises(CommandError, match=cause):
        set_quotas(acme, *options)
