"""`orunbase doctor`, against set-ups that are really broken."""

import os
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing
from typing import NamedTuple

import psycopg
import pytest

from orunbase.accounts import data_keys
from orunbase.core import sql
from orunbase.server import echo
from state.objects import blobs
from tests.support.installation import Installation, variables
from tests.support.nginx import Nginx
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import Cluster
from tests.support.programs import free_port, missing
from tests.support.routes import everything_stored

# The tests' own cluster does not sync.
USUAL = {"durability"} if sql.POSTGRES else set()
PASSWORD = "hunter2-hunter2"


class Line(NamedTuple):
    word: str
    text: str


class Report(dict):
    def __init__(self, installation, *arguments):
        result = installation.run("doctor", *arguments, check=False)
        self.output = result.stdout + result.stderr
        assert "Traceback" not in self.output, self.output
        for line in result.stdout.replace(f"\n{'':<25}Cure:", " Cure:").splitlines():
            self[line[6:25].strip()] = Line(line[:6].strip(), line[25:])
        assert list(self)[-1:] == ["forwarded headers"], self.output
        assert all("Cure: " in line.text[:-1] for line in self.values() if line.word in ("FAIL", "warn")), self.output
        assert result.returncode == bool(self.failed)

    @property
    def failed(self):
        return {name for name, line in self.items() if line.word == "FAIL"}


@pytest.fixture(scope="module")
def server_settings():
    return {"TRUSTED_PROXIES": "127.0.0.1"}


@pytest.fixture
def behind_nginx(server, on_test_database):
    """Examines the server through the shipped configuration, with these replacements made in it."""

    def examine(edits, *, tls=False, **settings):
        with Nginx(free_port(), [server.port] * 2, tls=bool(tls), edits=edits) as proxy:
            url = f"https://localhost:{proxy.port}" if tls else f"http://127.0.0.1:{proxy.port}"
            installation = on_test_database(PUBLIC_URL=url, TRUSTED_PROXIES="127.0.0.1", **settings)
            if tls is True:
                installation.env["SSL_CERT_FILE"] = str(proxy.folder / "fullchain.pem")
            return Report(installation)

    return examine


@pytest.mark.slow_on_sqlite
def test_a_sound_installation_passes(behind_nginx):
    data_keys.check_master_keys()  # the server's own key went with an earlier test's rows
    report = behind_nginx({}, tls=True)
    assert {name for name, line in report.items() if line.word != "ok"} - {"free disk", "mail"} == USUAL, report.output


@pytest.mark.slow
def test_it_leaves_rows_and_files_as_they_were(transactional_db, on_test_database):
    """With no server, whose duties write."""
    installation = on_test_database()
    data_keys.check_master_keys()
    blobs.prove_write()
    before = everything_stored(), set(installation.data_dir.rglob("*"))
    report = Report(installation)
    assert report["blob store"].word == report["master key"].word == "ok"
    assert (everything_stored(), set(installation.data_dir.rglob("*"))) == before


@pytest.mark.slow
@pytest.mark.one_database
def test_each_mistake_of_a_proxy_is_named(behind_nginx):
    report = behind_nginx(
        {
            "client_max_body_size 65m;": "if ($request_method !~ GET|POST) { return 403; }",
            "proxy_buffering off;": "proxy_buffering on; proxy_ignore_headers X-Accel-Buffering;",
            "proxy_http_version 1.1;": "proxy_http_version 1.0;",
            "proxy_connect_timeout 2s;": "proxy_bind 127.0.0.2;",
        }
    )
    assert report.failed - USUAL == {"Terraform's locks", "large bodies", "streaming", "forwarded headers"}
    assert "LOCK to /v1/echo got 403" in report["Terraform's locks"].text
    assert "413" in report["large bodies"].text
    assert "Add 127.0.0.2 to the server's ORUNBASE_TRUSTED_PROXIES" in report["forwarded headers"].text


NAME = "server_name state.example.com;"


@pytest.mark.slow
@pytest.mark.one_database
@pytest.mark.parametrize(
    ("edits", "options", "check", "finding"),
    [
        ({NAME: f"return 301 https://127.0.0.1/?{PASSWORD};"}, {}, "proxy", "redirected to https://127.0.0.1/."),
        ({NAME: "return 200 '[]';"}, {}, "proxy", "got 200, and not this server's answer"),
        ({NAME: "return 444;"}, {}, "proxy", "closed connection"),
        ({NAME: "proxy_set_header Authorization '';"}, {}, "proxy", "Authorization header does not arrive"),
        ({}, {"SECRET_KEY": PASSWORD}, "proxy", "not this installation"),
        ({}, {"tls": "untrusted"}, "proxy", "certificate is not trusted"),
        ({"proxy_set_header X-Forwarded-For $remote_addr;": ""}, {}, "forwarded headers", "can forge its address"),
        ({"proxy_set_header X-Forwarded-Proto $scheme;": ""}, {"tls": True}, "forwarded headers", "https requests for"),
        ({"Host $http_host": "Host inside"}, {}, "forwarded headers", "the host inside"),
    ],
)
def test_other_mistakes_of_a_proxy(behind_nginx, edits, options, check, finding):
    report = behind_nginx(edits, **options)
    assert report.failed <= {check}
    assert finding in report[check].text
    assert PASSWORD not in report.output


@pytest.mark.slow
def test_a_new_server_with_no_proxy_passes(migrated_installation):
    port = free_port()
    installation = migrated_installation(PUBLIC_URL=f"http://127.0.0.1:{port}")
    with installation.serve(1, port):
        report = Report(installation)
    assert {name for name, line in report.items() if line.word != "ok"} - {"free disk", "mail"} == USUAL, report.output


def test_only_the_doctors_token_is_echoed(acme, anonymous):
    for api in (anonymous, acme.api, acme.connect(f"{echo.new_token()}x")):
        assert api.post("/v1/echo").status_code == 401
    doctor, before = acme.connect(echo.new_token()), everything_stored()
    assert doctor.post("/v1/echo", content=b"four").json()["bytes"] == 4
    assert everything_stored() == before
    assert doctor.get(f"{acme.state_path}/runs").status_code == 401


@pytest.mark.one_database
def test_it_goes_on_with_everything_wrong_and_makes_nothing(tmp_path):
    installation = Installation(
        tmp_path / "data",
        DATABASE_URL=f"postgres://orunbase:{PASSWORD}@127.0.0.1:{free_port()}/orunbase",
        PUBLIC_URL=f"https://127.0.0.1:{free_port()}",
        SECRET_KEY=PASSWORD,
        METRIC_TOKEN=PASSWORD,
        COLOUR="blue",
    )
    installation.env |= {"ORUNBSE_LEASE_SECONDS": "9", "KUBERNETES_SERVICE_HOST": "x", "ORUNBASE_PORT_80_TCP": "x"}
    report = Report(installation)
    assert report.failed == {"variables", "trusted proxies", "data folder", "database", "proxy"}
    assert report["variables"].text == (
        "Nothing reads ORUNBASE_COLOUR, ORUNBASE_METRIC_TOKEN, ORUNBSE_LEASE_SECONDS. "
        "Cure: Remove ORUNBASE_COLOUR, or see docs/settings.md. "
        "Rename ORUNBASE_METRIC_TOKEN to ORUNBASE_METRICS_TOKEN. "
        "Rename ORUNBSE_LEASE_SECONDS to ORUNBASE_LEASE_SECONDS."
    )
    assert report["clock"].word == report["streaming"].word == "skip"
    assert PASSWORD not in report.output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_it_migrates_nothing_and_makes_no_key(new_installation):
    installation = new_installation(TRUSTED_PROXIES="0.0.0.0/0")
    installation.data_dir.mkdir()
    if not sql.POSTGRES:
        assert "There is no" in Report(installation)["database"].text
        assert list(installation.data_dir.iterdir()) == []
        (installation.data_dir / "orunbase.sqlite3").touch()
    for _ in range(2):
        report = Report(installation)
        assert (report["migrations"].word, report["master key"].word) == ("warn", "skip")
    assert report.failed - USUAL == {"public URL", "trusted proxies"}
    assert list(installation.data_dir.glob("*.key")) == []


@pytest.mark.slow
def test_a_wrong_master_key_and_an_open_key_file(server, on_test_database):
    data_keys.check_master_keys()
    key = server.installation.data_dir / "master.key"
    key.chmod(0o644)
    try:
        report = Report(on_test_database(MASTER_KEYS=PASSWORD * 3))
    finally:
        key.chmod(0o600)
    assert report.failed - USUAL == {"master key", "key files"}
    assert PASSWORD not in report.output


@pytest.mark.slow
@pytest.mark.one_database
def test_a_later_releases_database_and_a_damaged_one(migrated_installation):
    installation = migrated_installation()
    file = installation.data_dir / "orunbase.sqlite3"
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (9999, 'runs', '0999_breaking', '2030-01-01')")
    assert "Run that release" in Report(installation)["migrations"].text
    file.write_text("not a database" * 100)
    assert Report(installation).failed == {"database"}


@pytest.mark.slow
@pytest.mark.one_database
@pytest.mark.parametrize(("options", "also"), [("size=3m", {"free disk"}), ("size=300m,ro", set())])
def test_a_data_folder_that_is_in_memory_and_full_or_read_only(tmp_path, options, also):
    mounting = ["unshare", "-m", "sh", "-c", f'mount -t tmpfs -o {options} none {tmp_path} && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*mounting, "true"], capture_output=True).returncode:
        missing("this user cannot mount a file system")
    installation = Installation(tmp_path)
    installation.program = [*mounting, *installation.program]
    report = Report(installation)
    assert report.failed == {"data folder", "database", *also}
    assert ("in memory" if also else "cannot write") in report["data folder"].text


@pytest.mark.slow
@pytest.mark.one_database
def test_s3_takes_a_write_or_is_named(migrated_installation, s3):
    bucket = s3.new_bucket()
    installation = migrated_installation(**bucket)
    assert Report(installation)["blob store"].word == "ok"
    assert "Contents" not in s3.client.list_objects_v2(Bucket=bucket["S3_BUCKET"])
    installation.env |= variables({"AWS_SECRET_ACCESS_KEY": PASSWORD})
    report = Report(installation)
    assert report.failed == {"blob store"}
    assert PASSWORD not in report.output


@pytest.mark.slow
@pytest.mark.one_database
def test_parties_that_never_answer_do_not_hang_it(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        settings = {"DATABASE_URL": f"postgres://u@{address}/n?connect_timeout=0", "PUBLIC_URL": f"http://{address}"}
        settings |= {"S3_BUCKET": "bucket", "S3_ENDPOINT_URL": f"http://name:{PASSWORD}@{address}", "SECRET_KEY": "k"}
        report = Report(Installation(tmp_path, **settings, AWS_ACCESS_KEY_ID="a", AWS_SECRET_ACCESS_KEY="b"))
    assert report.failed == {"blob store", "database", "proxy"}
    assert "did not answer within 15 seconds" in report["database"].text
    assert PASSWORD not in report.output


@pytest.fixture(scope="module")
def durable():
    cluster = Cluster(durable=True).start()
    yield cluster
    cluster.remove()


SLOW_CLOCK = """CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql
                AS $$ SELECT pg_catalog.clock_timestamp() - interval '1 hour' $$"""


@pytest.mark.slow
@pytest.mark.one_database
@pytest.mark.parametrize(
    ("creation", "changes", "failed", "finding"),
    [
        ("", [], set(), "are on"),
        ("ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0", [], {"fitness"}, "SQL_ASCII"),
        ("", ["ALTER DATABASE {} SET synchronous_commit = off"], {"durability"}, "synchronous_commit off"),
        ("", ["ALTER DATABASE {} SET default_transaction_read_only = on"], {"database"}, "read-only"),
        ("", ["ALTER DATABASE {} OWNER TO orunbase"], {"writes"}, "may not create tables"),
        ("CONNECTION LIMIT 10", [], {"connections"}, "10 are allowed"),
        ("", [SLOW_CLOCK, "ALTER DATABASE {} SET search_path = public, pg_catalog"], {"clock"}, "3,600 s ahead"),
    ],
)
def test_each_mistake_in_postgresql_is_named(durable, tmp_path, creation, changes, failed, finding):
    name = f"db_{os.urandom(6).hex()}"
    with psycopg.connect(durable.url("postgres"), autocommit=True) as database:
        database.execute(f"CREATE ROLE {name} LOGIN")
        database.execute(f"CREATE DATABASE {name} OWNER {name} {creation}")
    with psycopg.connect(durable.url(name), autocommit=True) as database:
        for change in changes:
            database.execute(change.format(name))
    report = Report(Installation(tmp_path, DATABASE_URL=durable.url(name).replace("orunbase@", f"{name}@")))
    assert report.failed == failed, report.output
    assert finding in report.output


@pytest.mark.slow
@pytest.mark.one_database
def test_a_pooler_in_transaction_mode_loses_notifications(durable, tmp_path):
    for mode, word in (("session", "ok"), ("transaction", "FAIL")):
        with pgbouncer(durable, "postgres", pool_mode=mode) as url:
            report = Report(Installation(tmp_path, DATABASE_URL=url), "--workers", 50)
        assert [report[name].word for name in ("fitness", "LISTEN", "connections")] == [word, word, "FAIL"], (
            report.output
        )
