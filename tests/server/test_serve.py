"""The program as an operator meets it."""

import os
import re
import signal
import socket
from pathlib import Path

import pytest

from tests.runs.helpers import start_run
from tests.support.programs import eventually


@pytest.mark.slow_on_postgres
def test_the_first_start_says_how_to_sign_in_and_only_the_first(new_installation):
    installation = new_installation()
    welcome = installation.data_dir / "first-start.txt"
    with installation.serve() as server:
        assert server.api().get("/v1/health").json() == {"status": "ok"}
        exports = dict(re.findall(r"export (\w+)=(.*)", welcome.read_text()))
        token = exports.pop("ORUN_TOKEN")
        assert exports == {"ORUN_BACKEND_URL": server.url, "ORUN_WORKSPACE": "default", "ORUN_PROJECT": "default"}
        assert welcome.stat().st_mode & 0o777 == 0o600
        assert str(welcome) in server.log
        assert token not in server.log
        assert re.search("Password: (.*)", welcome.read_text())[1] not in server.log
        run = start_run(server.api(token, "/v1/organizations/default/projects/default/state"), {"a": []})
        run.finish("a")
        assert server.stop() == 0
    welcome.unlink()
    with installation.serve(workers=1, port=server.port) as server:
        assert run.through(server.api(token, run.api.base_url.path)).summary()["status"] == "succeeded"
        assert not welcome.exists()


@pytest.mark.one_database
def test_a_start_without_an_operator_says_how_to_make_one(migrated_installation):
    installation = migrated_installation()
    installation.run("org", "create", "acme")
    with installation.serve(workers=1) as server:
        assert "user create EMAIL --operator" in server.log


def has_ended(pid):
    try:
        return not Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return True


@pytest.mark.one_database
def test_a_dead_worker_is_replaced_and_none_outlives_the_server(migrated_installation):
    with migrated_installation().serve(workers=1) as server:
        os.kill(server.worker_pids[0], signal.SIGKILL)
        eventually(lambda: server.log.count("is ready") == 2)
        assert server.api().get("/v1/health").status_code == 200
        [worker] = server.worker_pids
        server.process.kill()
        eventually(lambda: has_ended(worker))


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("settings", "command", "cause"),
    [
        ({}, "org create A", "slug"),
        ({}, "org creat x", "invalid choice"),
        ({}, "token create", "required"),
        ({"LEASE_SECONDS": "soon"}, "serve", "ORUNBASE_LEASE_SECONDS"),
        ({"PUBLIC_URL": "state.example.com"}, "serve", "ORUNBASE_PUBLIC_URL"),
        ({"DATABASE_URL": "mysql://u:hunter2@127.0.0.1/db"}, "org list", "postgres://"),
        ({"DATABASE_URL": "postgres://u:hunter2@127.0.0.1:{port}/db?connect_timeout=1"}, "org list", "database"),
        ({}, "serve --port {port}", "--port"),
        ({"TRUSTED_PROXIES": "10.0.0.0/8, nginx"}, "serve", "'nginx'"),
        ({}, "demo --url 127.0.0.1:{port}", "http://"),
        *(({}, command, "There is nothing to") for command in ("keys rotate", "verify", "gc --delete")),
    ],
)
def test_a_mistake_gets_one_line_on_standard_error(migrated_installation, settings, command, cause):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        installation = migrated_installation(**{name: value.format(port=port) for name, value in settings.items()})
        result = installation.run(*command.format(port=port).split(), check=False)
    assert (bool(result.returncode), result.stdout, len(result.stderr.splitlines())) == (True, "", 1), result.stderr
    assert cause in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.one_database
def test_help_lists_the_products_commands_and_leaves_no_folder(new_installation):
    installation = new_installation()
    assert {"serve", "org", "project", "user", "token"} <= set(installation.run("--help").stdout.split())
    assert not installation.data_dir.exists()


@pytest.mark.slow
@pytest.mark.one_database
def test_workers_get_a_core_each_only_if_they_fill_the_machine(migrated_installation):
    everywhere, installation = os.sched_getaffinity(0), migrated_installation()
    two = sorted(everywhere)[:2]
    os.sched_setaffinity(0, two)
    try:
        with installation.serve(workers=len(two)) as server:
            assert sorted(sorted(os.sched_getaffinity(pid)) for pid in server.worker_pids) == [[core] for core in two]
        with installation.serve(workers=1) as server:
            assert [os.sched_getaffinity(pid) for pid in server.worker_pids] == [set(two)]
    finally:
        os.sched_setaffinity(0, everywhere)
