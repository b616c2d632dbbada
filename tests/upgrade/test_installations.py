"""Today's code opens an installation that a release wrote, in place and from that release's backup."""

import hmac
import json
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import connection

from tests.links import github
from tests.runs.helpers import RunClient, bare
from tests.support.http import data
from tests.support.installation import Installation
from tests.support.programs import eventually
from tests.tfstate.backend import document, lock_json, ok
from tests.upgrade import reading, recordings
from tests.upgrade.databases import database_of


@pytest.fixture(scope="module", params=recordings.RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture(
    scope="module", params=["in place", pytest.param("from its backup", marks=pytest.mark.slow_on_postgres)]
)
def upgraded(request, release, tmp_path_factory):
    """The server, and all that it gave before any test could change something."""
    url = request.getfixturevalue("postgres").new_database() if connection.vendor == "postgresql" else ""
    installation = Installation(tmp_path_factory.mktemp("upgrade") / "data", DATABASE_URL=url, LEASE_SECONDS=600)
    database = database_of(installation)
    recording, in_place = recordings.Recording(release, database.kind), request.param == "in place"
    if in_place:
        recording.put_in_place(installation.data_dir, database)
        assert database.empty_tables() == recordings.NEVER_WRITTEN
    else:
        installation.run("restore", recording.folder / "backup.zip")
    recordings.stopped_an_hour_ago(database)
    with installation.serve(workers=1) as server:
        facts = recording.facts
        clients = {name: server.api(facts[name]) for name in {read["as"] for read in recording.reads}}
        yield SimpleNamespace(
            installation=installation,
            server=server,
            recording=recording,
            in_place=in_place,
            facts=facts,
            replies=[reading.reply_to(clients[read["as"]], read["path"]) for read in recording.reads],
            listings=reading.listings(installation, recording.listings["commands"]) if in_place else None,
            project=f"/v1/organizations/{facts['org']}/projects/{facts['project']}",
        )


@pytest.fixture
def workflow(upgraded):
    """The CI job that holds the lease and the lock, at its project's /state."""
    return upgraded.server.api(upgraded.facts["workflow_token"], f"{upgraded.project}/state")


def test_every_read_gives_what_the_release_gave(upgraded):
    pairs = list(zip(upgraded.recording.reads, upgraded.replies, strict=True))
    assert len(pairs) > 40
    assert [loss for read, now in pairs for loss in reading.losses(read["reply"], now, read["path"])] == []
    if upgraded.in_place:
        # A table may gain columns.
        for was, now in zip(upgraded.recording.listings["lines"], upgraded.listings, strict=True):
            assert set(was.split()) <= set(now)


def test_the_run_in_flight_finishes_under_its_old_lease(upgraded, workflow):
    facts, database = upgraded.facts, database_of(upgraded.installation)
    run, job, epoch = RunClient(workflow, facts["run_id"]), facts["job_id"], facts["lease_epoch"]
    # The server first looks for overdue leases, which is its chance to expire this one.
    eventually(lambda: database.rows("SELECT 1 FROM runs_sweep WHERE grace_until > CURRENT_TIMESTAMP"), what="a sweep")
    assert run.claim(job, runnerId="another")["claimed"] is False
    bare(run.heartbeat(job, epoch))
    refs = [f"secret://{facts['org']}/{facts['project']}/staging/{key}" for key in facts["secrets"]]
    asked = {"runnerId": "runner-1", "jobId": job, "leaseEpoch": epoch, "refs": refs}
    assert data(workflow.post(f"{run.path}/secrets/resolve", json=asked))["secrets"] == facts["secrets"]
    data(run.append(job, "after the upgrade\n"))
    bare(run.complete(job, epoch))
    assert run.frontier() == [facts["next_job_id"]]
    run.finish(facts["next_job_id"])
    assert run.summary()["status"] == "succeeded"
    assert run.job_log(job)["content"] == "before the upgrade\nafter the upgrade\n"


def test_the_held_lock_is_written_under_and_released(upgraded, workflow):
    path, held = f"/tfstate/{upgraded.facts['tfstate_name']}", upgraded.facts["lock_id"]
    refused = workflow.request("LOCK", path, content=lock_json("another"))
    assert (refused.status_code, refused.json()["ID"]) == (423, held)
    ok(workflow.post(path, params={"ID": held}, content=document(3)))
    ok(workflow.request("UNLOCK", path, content=lock_json(held)))
    ok(workflow.request("LOCK", path, content=lock_json("another")))
    assert ok(workflow.get(path)) == document(3)


def test_the_upload_under_way_completes(upgraded, workflow):
    path = upgraded.facts["upload"]
    assert workflow.post(f"{path}/complete", headers={"Orun-Object-Kind": "blob"}).is_success
    assert ok(workflow.get(path.partition("/uploads/")[0])).endswith(b"half way up")


def test_people_stay_signed_in_and_their_passwords_and_links_work(upgraded):
    facts, connect = upgraded.facts, upgraded.server.api
    # A backup holds no console session.
    home = connect().get("/admin/", headers={"Cookie": facts["session_cookie"]})
    assert home.status_code == (200 if upgraded.in_place else 302)
    browser = connect()
    reading.submit(browser, "/admin/login/", username=facts["email"], password=facts["password"])
    assert browser.get("/admin/").status_code == 200
    assert connect().get(facts["invitation"]).status_code == 200
    refresh = {"grantType": "refresh_token", "refreshToken": facts["refresh_token"]}
    renewed = data(connect().post("/v1/auth/cli/token", json=refresh))
    assert facts["email"] in connect(renewed["accessToken"]).get("/v1/auth/profile").text


def test_the_webhook_keeps_its_secret(upgraded):
    facts, body = upgraded.facts, json.dumps(github.push()).encode()
    signature = hmac.digest(facts["webhook_secret"].encode(), body, "sha256").hex()
    headers = {"X-GitHub-Event": "push", "X-GitHub-Delivery": "new", "X-Hub-Signature-256": f"sha256={signature}"}
    assert data(upgraded.server.api().post(facts["webhook"], content=body, headers=headers), 202)["recorded"]


@pytest.mark.slow
def test_its_runs_are_counted_for_insights(upgraded):
    database = database_of(upgraded.installation)
    counted = "SELECT sum(passed), sum(failed), sum(memoized) FROM insights_day"
    stored = """SELECT count(*) FILTER (WHERE status = 'succeeded'), count(*) FILTER (WHERE status = 'failed'),
                       (SELECT count(*) FROM runs_job WHERE memoized) FROM runs_run"""
    eventually(lambda: database.rows(counted) == database.rows(stored), what="the totals")
    assert database.rows("SELECT 1 FROM insights_day WHERE worked > 0")


def test_verify_passes(upgraded):
    assert "All is sound" in upgraded.installation.run("verify").stdout


def test_its_export_of_records_imports(release, acme, capfd):
    export = release / ("postgres" if connection.vendor == "postgresql" else "sqlite") / "records.jsonl"
    call_command("records", "import", "acme", str(export))
    capfd.readouterr()
    call_command("records", "export", "acme")
    was, now = ([*map(json.loads, text.splitlines())] for text in (export.read_text(), capfd.readouterr().out))
    assert len(was) == 3
    assert list(reading.losses(was, now)) == []
