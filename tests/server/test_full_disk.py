"""The way out of a full disk, as docs/disk.md gives it."""

import re
import secrets
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import pytest
from django.contrib.sessions.models import Session
from django.db import OperationalError
from django.test import Client

from orunbase.core import disk
from orunbase.server.backups import saving
from state.objects.models import BackupMarker
from tests.console.helpers import Person
from tests.factories import UserFactory
from tests.faults.disk import SmallDisk
from tests.objects.helpers import large, put_object, send_object
from tests.runs.helpers import bare, start_run
from tests.support.http import data, error
from tests.support.installation import Installation
from tests.support.programs import eventually, missing

MIB = 2**20


def _full(*_, **__):
    raise OperationalError("database or disk is full")


@pytest.fixture
def leave_free(monkeypatch):
    def leave(mebibytes):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=20_000 * MIB, free=mebibytes * MIB))

    return leave


def test_operators_are_warned_then_blobs_are_refused_and_only_then_the_node_is_not_ready(
    acme, anonymous, leave_free, caplog
):
    operator, member = Person(UserFactory(is_operator=True)), Person(acme.member("admin"))
    leave_free(2100)
    disk.log_changes()
    assert "The disk of" not in operator.get("/admin/").text + caplog.text
    leave_free(1900)
    disk.log_changes()
    disk.log_changes()
    assert caplog.text.count("has only 1,900 MiB free") == 1
    assert "has only 1,900 MiB free" in operator.get("/admin/").text
    assert "MiB free" not in member.get("/admin/").text
    put_object(acme.state, large("fits"))
    leave_free(60)
    error(send_object(acme.state, large("does not")), 503, "internal_error")
    start_run(acme.state, {"build": []}).finish("build")
    assert anonymous.get("/v1/ready").status_code == 200
    leave_free(1)
    assert "disk is full" in error(anonymous.get("/v1/ready"), 503, "internal_error")["message"]


@pytest.mark.parametrize("step", ["_do_insert", "_do_update"])
def test_a_sign_in_that_cannot_be_stored_is_a_503(db, monkeypatch, step):
    user = UserFactory()
    user.set_password("correct horse")
    user.save()
    monkeypatch.setattr(Session, step, _full)
    form = {"username": user.email, "password": "correct horse"}
    reply = Client(raise_request_exception=False).post("/admin/login/", form)
    assert (reply.status_code, "Not available" in reply.text) == (503, True)


@contextmanager
def _small_disk():
    with ExitStack() as stack:
        try:
            small = stack.enter_context(SmallDisk())
        except subprocess.CalledProcessError:
            missing("A disk to fill could not be mounted")
        yield small


def _fill_with_old_runs(installation, api):
    run = start_run(api, {"build": []})
    run.claim("build")
    for _ in range(80):
        data(run.append("build", secrets.token_hex(450_000)))
    bare(run.complete("build"))
    with closing(sqlite3.connect(installation.data_dir / "orunbase.sqlite3")) as database, database:
        database.execute("UPDATE runs_run SET created_at = '2020-01-01 00:00:00', finished_at = '2020-01-01 00:00:00'")


def _count(installation, table):
    with closing(sqlite3.connect(installation.data_dir / "orunbase.sqlite3")) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def _write_until_refused(run):
    assert any(run.append("build", secrets.token_hex(size)).status_code == 503 for size in [50_000] * 999)
    assert any(run.append("build", "line").status_code == 503 for _ in range(999))


@pytest.mark.slow
@pytest.mark.one_database
@pytest.mark.parametrize("restarted", [False, True], ids=["running", "restarted"])
def test_the_manuals_way_out_of_a_full_disk(tmp_path, restarted):
    with _small_disk() as small:
        installation = Installation(
            small.folder / "data", DISK_RESERVE_MIB=64, GC_MIN_GRACE_SECONDS=0, LEASE_SECONDS=600
        )
        with installation.serve(workers=1) as server:
            token = installation.run("token", "create", "default", "lane", "--role", "builder").stdout.strip()
            api, browser = server.api(token, "/v1/organizations/default/projects/default/state"), server.api()
            _fill_with_old_runs(installation, api)
            for number in range(5):
                put_object(api, b"%d" % number * 20 * MIB)
            run = start_run(api, {"build": []})
            run.claim("build")
            password = re.search(r"Password: (\S+)", (installation.data_dir / "first-start.txt").read_text())[1]
            form = {"username": "operator@localhost", "password": password}
            form["csrfmiddlewaretoken"] = browser.get("/admin/login/").cookies["csrftoken"]

            with small.full():
                _write_until_refused(run)
                assert "disk is full" in error(browser.get("/v1/ready"), 503, "internal_error")["message"]
                assert browser.post("/admin/login/", data=form).status_code == 503
                eventually(lambda: "is full. Enlarge it" in server.log)
                if restarted:
                    server.kill()
                    server.start()
                    server.wait_until_up()
                installation.run("backup", tmp_path / "backup.zip")
                assert zipfile.ZipFile(tmp_path / "backup.zip").testzip() is None
                installation.run("org", "set", "default", "--retention-days", "30")
                bare(run.heartbeat("build"))
                eventually(lambda: _count(installation, "runs_run") == 1, 120, "retention")
                assert bare(browser.get("/v1/ready"))["status"] == "degraded"
                installation.run("gc", "--delete", "--grace-days", "0")
                eventually(lambda: bare(browser.get("/v1/ready")) == {"status": "ready"})
                # The first try renewed the token, if the disk had room for the first of its writes.
                form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
                assert browser.post("/admin/login/", data=form).status_code == 302
                put_object(api, large("new"))
                bare(run.complete("build"))
            installation.run("verify")
            assert "Traceback" not in server.log


@pytest.mark.django_db(transaction=True)
def test_a_backup_needs_no_write_to_the_database(acme, monkeypatch, tmp_path, caplog):
    put_object(acme.state, large("kept"))
    monkeypatch.setattr(BackupMarker, "save", _full)
    written, manifest = saving.save(tmp_path / "backup.zip", include_keys=False)
    assert (written.name, len(manifest.blobs)) == ("backup.zip", 1)
    assert "without the marker" in caplog.text
