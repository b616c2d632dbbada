"""Real Terraform and OpenTofu against the real server. The built-in terraform_data needs no download."""

import json
import os
import subprocess
from contextlib import contextmanager
from datetime import timedelta

import pytest

from orunbase.accounts.models import Token
from orunbase.core import clock
from orunbase.core.run_ids import run_id_for
from state.tfstate import versions
from state.tfstate.models import State
from state.tfstate.states import Address
from tests.clients.orun import Orun, output_of
from tests.support.http import data
from tests.support.programs import eventually, require
from tests.tfstate.backend import Backend, audited, history, ok

# tests/tfstate holds the protocol on both databases in every run.
pytestmark = [] if os.environ.get("TEST_TWO_NODES") else [pytest.mark.slow_on_postgres]

BACKEND = 'terraform {\n  backend "http" {}\n}\n'
# While the file `hold` exists, an apply stands still in the middle of creating the oven.
OVEN = """
variable "heat" { default = "low" }

resource "terraform_data" "oven" {
  input            = var.heat
  triggers_replace = var.heat
  provisioner "local-exec" { command = "touch started; while [ -e hold ]; do sleep 0.05; done" }
}

output "heat" { value = terraform_data.oven.output }
"""
OUTPUTS = """
output "numbers" { value = [123456789012345678901234567890, 0.1000000000000000000000001] }
output "zones" { value = tomap({ "é" = toset(["b", "a"]) }) }
output "password" {
  value     = "hunter2"
  sensitive = true
}
"""
CONSUMER = """
variable "address" {}

data "terraform_remote_state" "source" {
  backend = "http"
  config  = { address = var.address }
}

output "read" { value = data.terraform_remote_state.source.outputs }
"""


class Checkout:
    def __init__(self, program, folder, address, token):
        self.program, self.folder = program, folder
        folder.mkdir()
        (folder / "main.tf").write_text(OVEN)
        (folder / "backend.tf").write_text(BACKEND)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "CHECKPOINT_DISABLE": "1",
            "TF_INPUT": "0",
            "TF_CLI_ARGS": "-no-color",
            **dict.fromkeys(("TF_HTTP_ADDRESS", "TF_HTTP_LOCK_ADDRESS", "TF_HTTP_UNLOCK_ADDRESS"), address),
            "TF_HTTP_USERNAME": "orun",
            "TF_HTTP_PASSWORD": token,
        }

    def start(self, *arguments):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([self.program, *arguments], cwd=self.folder, env=self.env, text=True, **streams)

    def run(self, *arguments, status=0):
        return output_of(self.start(*arguments), status=status)

    def apply(self, heat, *options, status=0):
        return self.run(*applying(heat), *options, status=status)

    @contextmanager
    def in_mid_apply(self, heat, status=0):
        (self.folder / "hold").touch()
        (self.folder / "started").unlink(missing_ok=True)
        process = self.start(*applying(heat))
        try:
            eventually(lambda: (self.folder / "started").exists() or process.poll() is not None, 60, "the apply")
            yield
        finally:
            (self.folder / "hold").unlink()
            output_of(process, status=status)


def applying(heat):
    return "apply", "-auto-approve", f"-var=heat={heat}"


@pytest.fixture(params=["terraform", "tofu"])
def program(request):
    return require(request.param)


@pytest.fixture
def checkout(program, server, live, tmp_path):
    def make(name, token=None, init=True):
        made = Checkout(program, tmp_path / name, server.url + Backend(live).path, token or live.key())
        if init:
            made.run("init")
        return made

    return make


def stored(tenant):
    return json.loads(ok(Backend(tenant).get()))


def heat(state):
    return state["outputs"]["heat"]["value"]


def test_apply_and_destroy(checkout, live):
    checkout("first").apply("low")
    assert heat(stored(live)) == "low"
    second = checkout("second")
    second.run("plan", "-detailed-exitcode")
    second.apply("high", "-lock=false")
    assert heat(stored(live)) == "high"
    second.run("destroy", "-auto-approve")
    assert stored(live)["resources"] == []
    assert not State.objects.locked().exists()
    assert audited() == []


def test_two_applies_contend_for_the_lock(checkout, live, server):
    first, second = checkout("first"), checkout("second")
    with first.in_mid_apply("low"):
        refused = second.apply("high", status=1)
        assert "Error acquiring the state lock" in refused
        assert State.objects.get().lock_id in refused
        refusals = server.log.count(" 423 ")
        patient = second.start(*applying("high"), "-lock-timeout=100s")
        eventually(lambda: server.log.count(" 423 ") > refusals, 60, "the second apply to ask for the lock")
    assert "1 added, 0 changed, 1 destroyed" in output_of(patient)
    assert heat(stored(live)) == "high"
    assert {rejection for _, rejection in history()} == {""}


def test_force_unlock_fences_the_holder_and_keeps_what_it_built(checkout, live):
    stuck, rescuer = checkout("stuck"), checkout("rescuer")
    with stuck.in_mid_apply("low", status=1):
        rescuer.run("force-unlock", "-force", State.objects.get().lock_id)
        assert not State.objects.locked().exists()
    assert [action for action, _ in audited()][:2] == ["force_unlocked", "write_rejected"]
    assert (stuck.folder / "errored.tfstate").exists()
    number, rejection = history()[-1]
    assert rejection == "lock_broken"
    versions.restore(live.access, Address.of(State.objects.get()), number)
    rescuer.run("plan", "-detailed-exitcode")


@pytest.mark.parametrize(("suffix", "update_method"), [("/lock", "POST"), ("", "PUT")])
def test_the_lock_settings_of_gitlab(checkout, live, suffix, update_method):
    work = checkout("work", init=False)
    work.env |= dict.fromkeys(("TF_HTTP_LOCK_ADDRESS", "TF_HTTP_UNLOCK_ADDRESS"), work.env["TF_HTTP_ADDRESS"] + suffix)
    work.env |= {"TF_HTTP_LOCK_METHOD": "POST", "TF_HTTP_UNLOCK_METHOD": "DELETE"}
    work.env["TF_HTTP_UPDATE_METHOD"] = update_method
    work.run("init")
    work.apply("low")
    ok(Backend(live).lock("dead"))
    assert "ID=dead" in work.apply("high", status=1)
    for _ in ("held", "free"):
        work.run("force-unlock", "-force", "dead")
    assert heat(stored(live)) == "low"
    assert [action for action, _ in audited()] == ["force_unlocked"]
    assert State.objects.get().lock_id == ""


def test_a_wrong_address_stops_terraform(checkout):
    work = checkout("work", init=False)
    address = work.env["TF_HTTP_ADDRESS"]
    for right, wrong in (("/v1", "//v1"), ("/v1", "/orunbase/v1"), ("/state/tfstate", "")):
        work.env["TF_HTTP_ADDRESS"] = address.replace(right, wrong)
        assert "400" in work.run("init", "-reconfigure", status=1)


def test_state_push_force(checkout, live):
    work = checkout("work")
    work.apply("low")
    foreign = json.loads(work.run("state", "pull")) | {"lineage": "11111111-2222-3333-4444-555555555555", "serial": 0}
    foreign["outputs"]["heat"]["value"] = "pushed"
    (work.folder / "foreign.json").write_text(json.dumps(foreign))
    work.run("state", "push", "foreign.json", status=1)
    assert heat(stored(live)) == "low"
    work.run("state", "push", "-force", "foreign.json")
    assert (heat(stored(live)), stored(live)["lineage"]) == ("pushed", foreign["lineage"])
    assert [(action, details["reason"]) for action, details in audited()] == [("overwritten", "other_lineage")]


def test_migration_from_local_state(checkout, live):
    work = checkout("work", init=False)
    (work.folder / "backend.tf").unlink()
    work.run("init")
    work.apply("low")
    local = json.loads((work.folder / "terraform.tfstate").read_text())
    (work.folder / "backend.tf").write_text(BACKEND)
    work.run("init", "-migrate-state", "-force-copy")
    assert stored(live)["resources"] == local["resources"]
    work.run("plan", "-detailed-exitcode")


def test_a_token_that_expires_in_mid_apply_saves_its_state(checkout, live):
    work = checkout("work", live.workflow_token())
    with work.in_mid_apply("low"):
        Token.objects.filter(kind="workflow").update(expires_at=clock.now() - timedelta(hours=1))
    assert heat(stored(live)) == "low"
    assert not State.objects.locked().exists()


def test_a_denied_apply_builds_nothing(checkout, live):
    work = checkout("work")
    work.env["TF_HTTP_PASSWORD"] = live.key("viewer")
    work.apply("low", "-lock=false", status=1)
    assert not (work.folder / "started").exists()


@pytest.mark.parametrize("program", ["tofu"], indirect=True)
def test_opentofu_keeps_its_own_encryption(checkout, live):
    work = checkout("work", init=False)
    work.env["TF_ENCRYPTION"] = """
        key_provider "pbkdf2" "main" { passphrase = "a passphrase for this test" }
        method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
        state { method = method.aes_gcm.main }
    """
    work.run("init")
    work.apply("low")
    work.apply("high", "-lock=false")
    assert "resources" not in stored(live)
    assert work.run("output", "-raw", "heat") == "high"
    assert "409" in consumer(checkout, live.key("viewer")).run("plan", status=1)


def consumer(checkout, token):
    """A configuration with a local state, whose one output is all the outputs that it reads."""
    work = checkout("consumer", token, init=False)
    (work.folder / "backend.tf").unlink()
    (work.folder / "main.tf").write_text(CONSUMER)
    work.env["TF_VAR_address"] = work.env["TF_HTTP_ADDRESS"].replace("/tfstate/", "/tfoutputs/")
    return work


def test_a_viewer_reads_outputs_as_remote_state(checkout, live, rival):
    source, reader = checkout("source"), consumer(checkout, live.key("viewer"))
    assert "Unable to find remote state" in reader.run("plan", status=1)
    (source.folder / "outputs.tf").write_text(OUTPUTS)
    source.apply("low")
    ok(Backend(live).lock("busy"))
    reader.run("apply", "-auto-approve")
    read = json.loads(reader.run("output", "-json", "read"), parse_float=str)
    numbers = [123456789012345678901234567890, "0.1000000000000000000000001"]
    assert read == {"heat": "low", "numbers": numbers, "zones": {"é": ["a", "b"]}}
    assert "hunter2" not in (reader.folder / "terraform.tfstate").read_text()
    reader.env["TF_HTTP_PASSWORD"] = rival.admin_key
    assert "invalid auth" in reader.run("plan", status=1)

    ok(Backend(live).unlock("busy"))
    (source.folder / "bare.json").write_bytes(ok(live.state.get("/tfoutputs/network/staging")))
    assert "lineage" in source.run("state", "push", "bare.json", status=1)


def test_as_a_step_of_an_orun_job(program, checkout, live, server, tmp_path):
    orun, work = Orun(tmp_path, server.url, live.key(name="deployer")), checkout("work", init=False)
    hook = tmp_path / "hook.sh"
    hook.write_text(f"set -e; cd '{work.folder}'; '{program}' init; '{program}' apply -auto-approve")
    orun.plan("--env", "staging")
    orun(*orun.run_arguments("day-1", "network.staging.apply"), BAKERY_HOOK=str(hook), CHECKPOINT_DISABLE="1")
    assert heat(stored(live)) == "low"
    assert set(State.objects.get().versions.values_list("actor_name", flat=True)) == {"deployer"}
    (listed,) = data(live.state.get("/tfstates"))["states"]
    assert (listed["runId"], listed["jobId"], listed["resources"]) == (run_id_for("day-1"), "network.staging.apply", 1)
    assert not State.objects.locked().exists()
