import io
import json

import pytest
from django.core.management import CommandError, call_command

from orunbase.accounts.models import AuditEntry
from orunbase.core.run_ids import run_id_for
from tests.console.helpers import Person, url_of
from tests.environments.helpers import deploy, deployments
from tests.runs.helpers import RunClient, start_run
from tests.runs.test_idleness import TWO, half_done, leave
from tests.support.http import data, error

BAKERY = ("acme", "bakery")


def run_command(*arguments):
    call_command("run", *arguments, stdout=(output := io.StringIO()), stderr=io.StringIO())
    return json.loads(output.getvalue()) if "--json" in arguments else output.getvalue()


def listed(*arguments):
    return [run["runId"] for run in run_command("list", *arguments, "--json")]


def test_list_and_its_filters(acme, rival):
    idle, theirs = leave(half_done(acme), hours=2), leave(half_done(rival), minutes=1)
    new = start_run(acme.state, TWO, environment="staging", git={"ref": "refs/heads/main"})
    assert listed() == [new.id, theirs.id, idle.id]
    assert run_command("list", *BAKERY, "--json") == [new.summary(), idle.summary()]
    assert listed("acme", "--limit", "1") == listed("--env", "staging") == listed("--branch", " main") == [new.id]
    assert (listed("--status", "Idle"), listed("--status", "running")) == ([idle.id], [theirs.id])
    assert run_command("list", "acme").splitlines()[2].split()[:5] == [*BAKERY, idle.id, "idle", "1/2"]


def test_a_run_with_no_env_is_listed_under_its_jobs_environments(acme):
    run = deploy(acme.state, {"api.staging.ship": []})
    assert (listed("--env", "Staging"), listed("--env", "dev")) == ([run.id], [])
    assert "staging" in run_command("list").split()


def test_the_audit_trail_finds_a_run_by_its_exec_id(acme):
    run, _ = start_run(acme.state, TWO, runId=run_id_for("day-1")), start_run(acme.state, TWO)
    entries = data(acme.api.get(f"{acme.org_path}/audit", params={"subjectId": "day-1"}))["auditEntries"]
    assert [each["subject"]["id"] for each in entries] == [run.id]
    assert Person(acme.member("admin")).get(url_of(AuditEntry, q="day-1")).text.count("state.run.created") == 1


def test_show_and_cancel_take_the_id_or_the_exec_id(acme):
    run = start_run(acme.state, TWO, runId=run_id_for("Day 1/é"))
    run.finish("a", "failed", errorText="oven\0 \x1b[2Jcold\n\ud800")
    for name in (run.id, f" {run.id.lower()} ", "Day 1/é", "Day 1/é\n"):
        assert run_command("show", *BAKERY, name, "--json") == run.summary() | {"jobs": list(run.jobs().values())}
    *_, failed, queued = run_command("show", *BAKERY, "Day 1/é").splitlines()
    assert (failed.split()[:4], queued.split()[:4]) == (["a", "failed", "1", "runner-1"], ["b", "queued", "1", "-"])
    assert failed.isprintable()
    assert run_command("cancel", *BAKERY, "Day 1/é", "--json")["status"] == run.summary()["status"] == "canceled"
    assert AuditEntry.objects.get(action="state.run.canceled").actor_id == "command-line"


def test_an_exec_id_that_looks_like_an_id_is_found(acme):
    run = start_run(acme.state, TWO, runId=run_id_for("0" * 26))
    assert run_command("show", *BAKERY, "0" * 26, "--json")["runId"] == run.id


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("show acme bakery day-2", "no run with the id or --exec-id 'day-2'"),
        ("show acme bakery \0", "no run with"),
        ("cancel rival bakery day-1", "no run with"),
        ("cancel acme bakery day-1", "already succeeded"),
        ("list acme shop", "no project 'shop'"),
        ("list --limit 0", "--limit: Must be"),
        ("list --env \udcff", "printable"),
    ],
)
def test_a_mistake_is_named(acme, rival, command, cause):
    start_run(acme.state, {"a": []}, runId=run_id_for("day-1")).finish("a")
    with pytest.raises(CommandError, match=cause):
        run_command(*command.split())


def test_routes_take_an_exec_id_too(acme):
    run = deploy(acme.state, {"api.staging.ship": [], "b": []}, runId=run_id_for("gha_7_1"))
    named = RunClient(acme.state, "gha_7_1")
    named.finish("api.staging.ship")
    assert (named.summary(), named.log()) == (run.summary(), run.log())
    assert [each["runId"] for each in deployments(acme, runId="gha_7_1")] == [run.id]
    assert named.cancel().status_code == 200
    assert run.summary()["status"] == "canceled"
    error(acme.state.get("/runs/gha_7_2"), 404, "not_found")
