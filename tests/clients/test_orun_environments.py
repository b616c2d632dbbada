"""The real orun CLI at the gate of a protected production."""

import time
from datetime import timedelta

import pytest

from orunbase.accounts.models import Token
from orunbase.core import clock
from orunbase.core.run_ids import run_id_for
from state.runs.models import Job, Run
from state.tfstate.models import State
from tests.clients.orun import Orun, output_of
from tests.clients.test_terraform import Checkout
from tests.environments.helpers import MAIN, Approver, deployment_of, protect
from tests.environments.helpers import live as live_components
from tests.links import github
from tests.runs.helpers import RunClient
from tests.secrets.helpers import Vault
from tests.support.programs import eventually, require

NETWORK, DATABASE, RECIPES = "network.production.apply", "database.production.apply", "recipes.production.ship"
LANES = [NETWORK, DATABASE, RECIPES, *(f"{name}.production.ship" for name in ("mailer", "orders", "shopfront"))]
NOT_GRANTED = "already failed on another runner"
PULL_REQUEST = {"ref": "refs/pull/12/merge", "event_name": "pull_request"}
PLAN_AND_APPLY = """\
  defaultProfile: release
  executionProfiles:
    release: {jobs: {plan: {stepsEnabled: [look]}, apply: {stepsEnabled: [outputs]}}}
  jobs:
    - {name: plan, steps: [{name: look, shell: sh, run: echo one oven to add}]}
"""


class Bakery(Orun):
    """With a plan for production. It ends the commands that a failed test leaves waiting."""

    def __init__(self, folder):
        super().__init__(folder, "", secrets=True)
        self.started = []

    def start(self, *arguments, **env):
        self.started.append(super().start(*arguments, **env))
        return self.started[-1]

    def run(self, exec_id, *options, job=None, **env):
        return self.start(*self.run_arguments(exec_id, job), "--runner", "local", *options, **env)


@pytest.fixture
def orun(tmp_path, request):
    cli = Bakery(tmp_path)
    live = request.getfixturevalue("live")
    cli.env |= {"ORUN_BACKEND_URL": live.api.root, "ORUN_TOKEN": live.key(name="deployer")}
    cli.plan("--env", "production")
    rules(live, approvals=1)
    Vault(live, "production").set("PAYMENT_KEY", "the-real-payment-key")
    yield cli
    for process in cli.started:
        process.kill()
        process.communicate()


def rules(live, **given):
    protect(live, deployers=["key:deployer"], **given)


def run_named(live, exec_id):
    return RunClient(live.state, run_id_for(exec_id))


def jobs_of(exec_id):
    return Job.objects.filter(run__ulid=run_id_for(exec_id))


def statuses(exec_id):
    return set(jobs_of(exec_id).values_list("status", flat=True))


def wait_until_held(exec_id, *processes):
    def all_are_held():
        for process in processes:
            assert process.poll() is None, process.stdout.read()
        return jobs_of(exec_id).filter(held_until__gt=clock.now()).count() >= len(processes)

    eventually(all_are_held, 90, "the claims to be held")


def assert_deployed(live, exec_id):
    run = run_named(live, exec_id)
    assert statuses(exec_id) == {"succeeded"}
    assert deployment_of(live, run)["status"] == "succeeded"
    assert live_components(live) == {job.split(".")[0]: (run.id, False) for job in LANES}
    assert [each["secretKey"] for each in Vault(live, "production").list()] == ["DB_CA", "DB_URL", "PAYMENT_KEY"]
    log = run.job_log("orders.production.ship")["content"]
    assert "payment key is ***" in log
    assert "database is ***" in log


@pytest.mark.parametrize("coordination", ["", "legacy"])
def test_a_whole_plan_waits_and_goes_on_when_approved(orun, live, coordination):
    process = orun.run("release", ORUN_COORDINATION=coordination)
    wait_until_held("release", process)
    assert statuses("release") == {"queued"}
    Approver(live).approve(run_named(live, "release"))
    assert "6 succeeded" in output_of(process)
    assert_deployed(live, "release")


@pytest.mark.slow_on_postgres
def test_lanes_at_the_gate_and_behind_it_outlast_a_reload(orun, live, server):
    lanes = [orun.run("upgrade", job=job) for job in LANES]
    wait_until_held("upgrade", *lanes)
    for node in getattr(server, "nodes", [server]):
        assert "Reloaded" in node.reload().stdout
    wait_until_held("upgrade", *lanes)
    Approver(live).approve(run_named(live, "upgrade"))
    for lane in lanes:
        output_of(lane)
    assert_deployed(live, "upgrade")


def test_lanes_behind_the_gate_wait_as_long_as_it_does(orun, live):
    rules(live, approvals=1, waitSeconds=600)
    at_the_gate = [orun.run("matrix", job=job) for job in (NETWORK, RECIPES)]
    wait_until_held("matrix", *at_the_gate)
    # Claims that arrive from now on have a second of their own, so only those above them keep them waiting.
    live.project.protections.update(wait_seconds=1)
    behind = [orun.run("matrix", job=job) for job in LANES if job not in (NETWORK, RECIPES)]
    wait_until_held("matrix", *at_the_gate, *behind)
    time.sleep(2)
    assert [lane.poll() for lane in behind] == [None] * 4
    Approver(live).approve(run_named(live, "matrix"))
    for lane in at_the_gate + behind:
        output_of(lane)
    assert_deployed(live, "matrix")


@pytest.mark.parametrize(
    ("jobs", "coordination"), [([None], ""), ([None], "legacy"), ([NETWORK, DATABASE], "")], ids=str
)
def test_a_rejection_fails_the_run_for_good(orun, live, jobs, coordination):
    processes = [orun.run("unwanted", job=job, ORUN_COORDINATION=coordination) for job in jobs]
    wait_until_held("unwanted", *processes)
    Approver(live).reject(run_named(live, "unwanted"), comment="Not today")
    for process in processes:
        assert NOT_GRANTED in output_of(process, status=1)
    assert NOT_GRANTED in output_of(orun.run("unwanted", "--retry", job=NETWORK), status=1)
    assert not jobs_of("unwanted").exclude(started_at=None).exists()


@pytest.mark.parametrize("jobs", [[None], [NETWORK, DATABASE]], ids=str)
def test_a_run_that_timed_out_fails_and_carries_on_once_approved(orun, live, jobs):
    rules(live, approvals=1, waitSeconds=1)
    for process in [orun.run("slow", job=job) for job in jobs]:
        assert NOT_GRANTED in output_of(process, status=1)
    assert statuses("slow") == {"queued"}
    Approver(live).approve(run_named(live, "slow"))
    for job in jobs:
        output_of(orun.run("slow", job=job))
    assert jobs_of("slow").get(name=DATABASE).status == "succeeded"


def test_a_freeze_refuses_a_new_run_and_keeps_an_approved_one_from_starting(orun, live):
    waiting = orun.run("before")
    wait_until_held("before", waiting)
    rules(live, approvals=1, waitSeconds=0, freeze={"reason": "The ovens are being cleaned"})
    Approver(live).approve(run_named(live, "before"))
    assert "The ovens are being cleaned" in output_of(orun.run("during"), status=1)
    assert NOT_GRANTED in output_of(orun.run("before"), status=1)
    assert (statuses("before"), Run.objects.count()) == ({"queued"}, 1)
    rules(live, approvals=1)
    output_of(waiting)
    assert_deployed(live, "before")


def test_a_run_that_a_later_one_overtakes_fails(orun, live):
    older = orun.run("older")
    wait_until_held("older", older)
    newer = orun.run("newer")
    wait_until_held("newer", newer)
    Approver(live).approve(run_named(live, "newer"))
    output_of(newer)
    assert NOT_GRANTED in output_of(older, status=1)
    assert deployment_of(live, run_named(live, "older"))["status"] == "superseded"
    assert_deployed(live, "newer")


def test_a_whole_plan_does_not_take_a_job_that_another_runner_holds_for_done(orun, live):
    rules(live)
    output_of(orun.run("twice", job=RECIPES))
    other = run_named(live, "twice").through(live.state_as(orun.env["ORUN_TOKEN"]))
    assert other.claim(NETWORK)["claimed"]
    process = orun.run("twice")
    wait_until_held("twice", process)
    other.complete(NETWORK, outcome="failed")
    assert NOT_GRANTED in output_of(process, status=1)


@pytest.mark.parametrize(
    "end_it",
    [lambda live: run_named(live, "ended").cancel(), lambda live: protect(live, approvals=1)],
    ids=["canceled", "no longer a deployer"],
)
def test_a_wait_that_ends_in_any_other_way_fails_too(orun, live, end_it):
    process = orun.run("ended")
    wait_until_held("ended", process)
    end_it(live)
    output_of(process, status=1)
    assert not jobs_of("ended").exclude(started_at=None).exists()


def test_a_dry_run_passes_and_cannot_stand_in_for_the_real_one(orun, live):
    output_of(orun.run("rehearsal", "--dry-run", ORUN_TOKEN=live.key()))
    assert not live.project.deployments.exists()
    output_of(orun.run("own", "--dry-run"))
    assert "--exec-id" in output_of(orun.run("own"), status=1)


def test_one_exec_id_cannot_serve_staging_and_then_production(orun, live):
    orun.plan()
    output_of(orun.run("both", "--env", "staging", job="network.staging.apply"))
    assert NOT_GRANTED in output_of(orun.run("both", "--env", "staging", job=NETWORK), status=1)
    assert "--exec-id" in output_of(orun.run("both", "--env", "production"), status=1)


def test_a_plan_job_runs_before_the_approval(orun, live):
    composition = orun.folder / "compositions/shell-infra/compositions.yaml"
    composition.write_text(composition.read_text().replace("  jobs:\n", PLAN_AND_APPLY))
    orun.plan("--env", "production")
    rules(live, approvals=1, planJobs=["plan"])
    output_of(orun.run("planned", job="network.production.plan"))
    run, process = run_named(live, "planned"), orun.run("planned")
    wait_until_held("planned", process)
    assert "one oven to add" in run.job_log("network.production.plan")["content"]
    Approver(live).approve(run)
    output_of(process)
    assert_deployed(live, "planned")


@pytest.fixture
def in_ci(orun, live):
    github.link(live)
    del orun.env["ORUN_TOKEN"]


@pytest.mark.usefixtures("in_ci")
def test_a_claim_outlasts_the_token_that_made_it(orun, live, issuer):
    process = orun.run("ci", job=NETWORK, **issuer.job_variables("20", sha="a" * 40, actor="baker", actor_id="77"))
    wait_until_held("ci", process)
    Token.objects.filter(kind="workflow").update(expires_at=clock.now() - timedelta(seconds=1))
    Approver(live).approve(run_named(live, "ci"))
    eventually(lambda: jobs_of("ci").get(name=NETWORK).status != "queued")
    assert jobs_of("ci").get(name=NETWORK).admission == "admitted"


@pytest.mark.usefixtures("in_ci")
def test_main_deploys_and_a_branch_or_an_older_pipeline_is_told_why_not(orun, live, issuer):
    branch = issuer.job_variables("10", ref="refs/heads/feature")
    refusal = output_of(orun.run("branch", **branch), status=1)
    assert "on refs/heads/feature (push) may not deploy there. Who may: CI on refs/heads/main" in refusal
    process = orun.run("main", **issuer.job_variables("20", sha="a" * 40, actor="baker", actor_id="77"))
    wait_until_held("main", process)
    assert "only its own starter" in output_of(orun.run("main", **branch), status=1)
    approved = Approver(live).approve(run_named(live, "main"))
    assert approved["git"] == {"commit": "a" * 40, "ref": MAIN, "verified": True}
    output_of(process)
    assert_deployed(live, "main")
    assert "A later pipeline has already" in output_of(orun.run("old", **issuer.job_variables("19")), status=1)


@pytest.mark.usefixtures("in_ci")
def test_a_pull_request_previews_without_productions_secrets(orun, live, issuer):
    rules(live, approvals=1, others="preview")
    pull_request = issuer.job_variables("10", **PULL_REQUEST)
    for job in (NETWORK, RECIPES):
        output_of(orun.run("preview", job=job, **pull_request))
    printed = output_of(orun.run("preview", **pull_request), status=1)
    assert "production is protected" in printed
    assert [each["secretKey"] for each in Vault(live, "production").list()] == ["PAYMENT_KEY"]
    assert not live.project.deployments.exists()


@pytest.mark.slow_on_postgres
def test_terraform_has_the_state_only_in_an_admitted_job(orun, live, server, tmp_path):
    address = f"{server.url}{live.state_path}/tfstate/network/production"
    work = Checkout(require("terraform"), tmp_path / "work", address, orun.env["ORUN_TOKEN"])
    hook = tmp_path / "hook.sh"
    hook.write_text(f"set -e; cd '{work.folder}'; '{work.program}' init; '{work.program}' apply -auto-approve")
    terraform = {"job": NETWORK, "BAKERY_HOOK": str(hook), "CHECKPOINT_DISABLE": "1"}
    rules(live, others="preview")
    output_of(orun.run("deploy", **terraform))
    assert "invalid auth" in work.apply("high", status=1)
    rules(live, others="preview", previewState=True)
    hook.write_text(f"set -e; cd '{work.folder}'; '{work.program}' plan -detailed-exitcode")
    output_of(orun.run("preview", ORUN_TOKEN=live.key(), **terraform))
    assert (State.objects.get().current_number, State.objects.get().lock_id) == (1, "")
