import io
import json
import re

import pytest
from django.core.management import call_command

from orunbase.accounts import archiving, projects
from orunbase.core.run_ids import run_id_for
from state.runs.models import Job
from state.usage import quotas
from tests.clients.orun import Orun, output_of
from tests.console.helpers import Person, url_of
from tests.runs.helpers import RunClient
from tests.runs.replay import assert_log_explains
from tests.runs.test_idleness import leave
from tests.support.http import data
from tests.support.programs import eventually

IN_ORDER = [
    *("network.staging.apply", "database.staging.apply", "recipes.staging.ship"),
    *("mailer.staging.ship", "orders.staging.ship", "shopfront.staging.ship"),
]


@pytest.fixture
def orun(tmp_path, request):
    cli = Orun(tmp_path, "")
    live = request.getfixturevalue("live")
    cli.env |= {"ORUN_BACKEND_URL": live.api.root, "ORUN_TOKEN": live.key()}
    cli.plan("--env", "staging")
    return cli


def run_named(live, exec_id):
    return RunClient(live.state, run_id_for(exec_id))


@pytest.mark.parametrize("coordination", ["", "legacy"])
def test_link_run_the_whole_plan_and_read_it_back(orun, live, coordination):
    assert "acme/bakery" in orun("cloud", "link", "--workspace", "acme")
    assert data(live.api.get(f"{live.project_path}/cli/links"))["links"][0]["remoteUrl"] == "127.0.0.1/acme/bakery"
    assert "6 succeeded" in orun(*orun.run_arguments("day-1"), ORUN_COORDINATION=coordination)
    assert assert_log_explains(run_named(live, "day-1")).announced == "succeeded"
    assert "shopfront" in orun("status", "--remote-state", "--exec-id", "day-1")
    assert "provisioned network" in orun("logs", "--remote-state", "--exec-id", "day-1", "--job", IN_ORDER[0], "--raw")


def test_a_second_run_is_memoized(orun, live):
    for exec_id in ("first", "second"):
        orun(*orun.run_arguments(exec_id))
    memoized = [name for name, job in run_named(live, "second").jobs().items() if job["memoized"]]
    assert memoized == ["recipes.staging.ship"]


@pytest.mark.parametrize("claim_wait", [0, 120])
def test_a_matrix_started_in_reverse_order(orun, live, claim_wait):
    projects.set_claim_wait(live.access, live.project, claim_wait)
    for lane in [orun.start(*orun.run_arguments("matrix", job)) for job in reversed(IN_ORDER)]:
        output_of(lane)
    assert assert_log_explains(run_named(live, "matrix")).announced == "succeeded"


def test_a_failure_and_its_retry(orun, live):
    lane = orun.run_arguments("flaky", "recipes.staging.ship")
    orun(*lane, status=1, BAKERY_FAIL="recipes")
    assert run_named(live, "flaky").summary()["status"] == "failed"
    orun(*lane, "--retry")
    job = run_named(live, "flaky").jobs()["recipes.staging.ship"]
    assert (job["status"], job["attempt"]) == ("succeeded", 2)
    shown = orun("logs", "--remote-state", "--exec-id", "flaky", "--raw")
    assert re.search(r"ship\n +--- attempt 1 of 2 ---\n.+--- attempt 2 of 2 ---\n.*\w", shown, re.DOTALL), shown


def test_following_a_log_to_the_jobs_end(orun, live):
    job = "recipes.staging.ship"
    lane = orun.start(*orun.run_arguments("slow", job), BAKERY_SLOW="recipes", BAKERY_SECONDS="2")
    run = run_named(live, "slow")
    eventually(lambda: live.state.get(run.path).status_code == 200)
    followed = orun("logs", "--remote-state", "--exec-id", "slow", "--job", job, "--follow")
    output_of(lane)
    assert run.job_log(job)["content"].splitlines()[-1] in followed


@pytest.mark.parametrize(
    ("quota", "use"), [("runs_per_day", "1 of 1 runs today"), ("stored_bytes", "of 1 byte stored")]
)
def test_a_run_finishes_past_a_quota_and_the_next_is_told_why(orun, live, quota, use):
    orun(*orun.run_arguments("first", IN_ORDER[0]))
    quotas.change(live.access, {quota: 1})
    for job in IN_ORDER[1:]:
        orun(*orun.run_arguments("first", job))
    assert run_named(live, "first").summary()["status"] == "succeeded"
    assert use in orun(*orun.run_arguments("second"), status=1)


def by_exec_id(verb, exec_id):
    call_command("run", verb, "acme", "bakery", exec_id, "--json", stdout=(output := io.StringIO()))
    run = json.loads(output.getvalue())
    return run["status"], run["idle"], run["jobCounts"]["succeeded"]


def test_a_filtered_run_turns_idle_and_goes_on_under_its_exec_id(orun, live):
    orun(*orun.run_arguments("day-1"), "--component", "network")
    assert by_exec_id("show", "day-1") == ("running", False, 1)
    leave(run_named(live, "day-1"), hours=2)
    assert by_exec_id("show", "day-1") == ("running", True, 1)
    assert "network" in orun("status", "--remote-state", "--exec-id", "day-1")
    orun(*orun.run_arguments("day-1", IN_ORDER[1]))
    assert by_exec_id("show", "day-1") == ("running", False, 2)
    assert by_exec_id("cancel", "day-1") == ("canceled", False, 2)


def test_after_archiving_a_run_can_end_and_the_next_is_told_why(orun, live):
    orun.env["ORUN_TOKEN"] = live.key(project=live.project)
    orun(*orun.run_arguments("first", IN_ORDER[0]))
    archiving.set_archived(live.access, live.project.environments.get(slug="staging"), True)
    assert "staging is archived" in orun(*orun.run_arguments("second"), status=1)
    archiving.set_archived(live.access, live.project, True)
    assert "bakery is archived" in orun(*orun.run_arguments("second"), status=1)
    orun(*orun.run_arguments("first"))
    assert run_named(live, "first").summary()["status"] == "succeeded"
    assert "network" in orun("status", "--remote-state", "--exec-id", "first", ORUN_TOKEN=live.key("viewer"))


def test_the_console_finds_the_steps_in_a_log(orun, live, tmp_path):
    (hook := tmp_path / "hook.sh").write_text("echo '=== not a step ==='; seq 300000")
    orun(*orun.run_arguments("day-1"), "--job", IN_ORDER[0], BAKERY_HOOK=str(hook))
    job = Job.objects.get(name=IN_ORDER[0])
    blocks = Person(live.member("viewer")).get(url_of(job, "outline")).response.json()["blocks"]
    # The CLI sends a long step's output in several appends.
    assert [block["step"] for block in blocks] == ["backend", None, None, "outputs"]
