"""The entries that runs, deployments and locks leave."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orunbase.accounts.models import AuditEntry
from orunbase.core import clock
from state.runs import event_blocks, reporting
from state.runs.models import Run
from state.tfstate import dead_locks
from tests.environments.helpers import SHIP, Approver, deploy, protect
from tests.outbox.helpers import Hook, settle
from tests.runs.helpers import bare, start_run
from tests.runs.test_expiry import sweep_past_deadline
from tests.secrets.helpers import Vault
from tests.tfstate.backend import Backend, document, ok

APPLY = "network.staging.apply"


class News:
    """Each call gives the actions that the quick duty and the requests have added since the last."""

    def __init__(self):
        self.seen = AuditEntry.objects.latest("id").pk

    def __call__(self):
        reporting.report_news()
        self.entries = list(AuditEntry.objects.filter(pk__gt=self.seen).order_by("id"))
        self.seen = max([self.seen, *(each.pk for each in self.entries)])
        return [each.action for each in self.entries if each.action.startswith(("state.", "deployment."))]


@pytest.fixture
def news(acme):
    return News()


def test_a_run_is_announced_when_it_starts_and_ends(acme, news):
    run = start_run(acme.state, {"a": [], "b": ["a"]}, git={"commit": "abc", "ref": "refs/heads/main"})
    assert news() == ["state.run.created"]
    starter = news.entries[-1]
    run.finish("a")
    assert news() == []
    run.finish("b")
    assert news() == ["state.run.completed"]
    [entry] = news.entries
    assert (entry.target, entry.project, entry.actor_id) == (run.id, acme.project, "system")
    assert entry.details == starter.details
    assert entry.details == {
        **{"runId": run.id, "orgId": acme.organization.id, "projectId": acme.project.id, "environment": None},
        **{"commit": "abc", "ref": "refs/heads/main", "dryRun": False},
        "starter": {"type": "service_principal", "id": starter.actor_id, "name": starter.actor_name},
    }
    assert news() == []


def test_a_failure_is_announced_while_other_jobs_run(acme, news):
    run = start_run(acme.state, {APPLY: [], "slow": []})
    run.claim("slow")
    news()
    run.finish(APPLY, "failed")
    assert news() == ["state.job.failed", "state.run.failed"]
    told = {name: news.entries[0].details[name] for name in ("jobId", "environment", "attempt", "reason")}
    assert told == {"jobId": APPLY, "environment": "staging", "attempt": 1, "reason": "step_failed"}
    assert news.entries[1].details["reason"] == "job_failed"
    assert news() == []


@pytest.mark.parametrize("block_size", [3, event_blocks.SIZE])
def test_a_failure_that_is_retried_at_once_is_not_lost(acme, news, monkeypatch, block_size):
    monkeypatch.setattr(event_blocks, "SIZE", block_size)
    run = start_run(acme.state, {"a": []})
    for outcome in ("failed", "failed", "succeeded"):
        run.finish("a", outcome, errorText=',\n"kind":"state.run.completed"')
    assert news() == ["state.run.created", *["state.job.failed", "state.run.failed"] * 2, "state.run.completed"]


def test_a_deployment_is_announced_at_each_step(acme, news):
    protect(acme, approvals=1)
    approver, run = Approver(acme), deploy(acme.state, {"lint": [], SHIP: []})
    run.claim("lint")
    assert news() == ["state.run.created", "deployment.waiting"]
    assert (news.entries[-1].details["environment"], news.entries[-1].details["run"]) == ("production", run.id)
    bare(run.complete("lint"))
    approver.approve(run)
    assert news() == ["deployment.approved"]
    run.finish(SHIP, "failed")
    assert news() == ["state.job.failed", "state.run.failed", "deployment.failed"]
    run.finish(SHIP)
    assert news() == ["state.run.completed", "deployment.succeeded"]

    rejected, canceled = deploy(acme.state), deploy(acme.state)
    assert news().count("deployment.waiting") == 2
    approver.reject(rejected)
    assert news() == ["deployment.rejected", "state.run.failed"]
    assert news.entries[-1].details["reason"] == "rejected_or_superseded"
    bare(canceled.cancel())
    reporting.report_quiet_runs()
    assert news() == ["state.run.canceled", "deployment.canceled"]


def test_a_deployment_fails_once_for_one_cause(acme, news):
    run = start_run(acme.state, {APPLY: [], "api.staging.ship": []})

    def failures():
        reporting.catch_up(project=acme.project)
        return acme.project.deployments.get().status, news().count("deployment.failed")

    run.finish(APPLY, "failed")
    assert failures() == ("failed", 1)
    for job, epoch, outcome, announced in [("api.staging.ship", 1, "succeeded", 0), (APPLY, 2, "failed", 1)]:
        run.claim(job, retry=True)
        assert failures() == ("running", 0)
        bare(run.complete(job, epoch, outcome))
        assert failures() == ("failed", announced)


def test_one_deployments_end_is_found_while_another_keeps_the_run_busy(acme, news, monkeypatch):
    run = start_run(acme.state, {APPLY: [], SHIP: []})
    run.claim(SHIP)
    run.finish(APPLY)
    for rest, expected in [(timedelta(hours=1), ["state.run.created"]), (timedelta(0), ["deployment.succeeded"])]:
        monkeypatch.setattr(reporting, "REST_FOR_A_JOB", rest)
        reporting.report_busy_runs()
        assert news() == expected
    assert news.entries[0].details["environment"] == "staging"


def test_a_run_that_ended_under_the_first_release_is_no_news(acme, news):
    start_run(acme.state, {SHIP: []}).finish(SHIP)
    acme.project.deployments.all().delete()
    Run.objects.update(starter_key="", unannounced_from=None)
    reporting.report_quiet_runs()
    assert (news(), acme.project.deployments.get().status) == (["state.run.created"], "succeeded")


def test_no_job_verb_touches_the_trail_or_the_outbox(acme, receiver):
    Hook(acme, receiver.url, "*")
    run = start_run(acme.state, {SHIP: []})
    with CaptureQueriesContext(connection) as queries:
        for outcome in ("failed", "succeeded"):
            epoch = run.claim(SHIP, retry=True)["leaseEpoch"]
            bare(run.heartbeat(SHIP, epoch))
            bare(run.complete(SHIP, epoch, outcome))
    statements = " ".join(query["sql"] for query in queries)
    assert "UPDATE runs_run" in statements
    assert "auditentry" not in statements
    assert "outbox" not in statements


def test_a_reveal_and_a_bypass_are_delivered_and_no_secret_is(acme, receiver, sender):
    Hook(acme, receiver.url, "*")
    protect(acme)
    vault = Vault(acme, "project")
    vault.reveal(vault.set("TOKEN", "hush-value"))
    ok(Backend(acme, name="api/production").post(document(db={"password": "hush-state"})))
    start_run(acme.state, {"a": []}, labels={"note": "hush-label"}).finish("a", "failed", errorText="hush-error")
    key = acme.key()
    reporting.report_news()
    settle(sender)
    assert set(receiver.types) >= {"secret.revealed", "tfstate.protection_bypassed", "state.job.failed"}
    assert not any(word.encode() in each.body for each in receiver.got for word in ("hush", key))


@pytest.mark.parametrize("end", ["failed", "expired", "taken over", "canceled", "run removed"])
def test_a_lock_whose_job_is_dead_is_announced_once(acme, monkeypatch, end):
    def announced(grace=timedelta(seconds=-5)):
        monkeypatch.setattr(dead_locks, "GRACE", grace)
        dead_locks.announce()
        entries = AuditEntry.objects.filter(action="tfstate.lock_dead")
        return [(each.target, each.details["run_id"], each.details["job_id"]) for each in entries]

    ok(Backend(acme, name="by-hand/staging").lock())
    run = start_run(acme.state, {APPLY: []})
    run.claim(APPLY)
    ok(Backend(acme).lock())
    acme.project.terraform_states.update(locked_at=clock.now() - timedelta(hours=1))
    assert announced() == []
    if end in ("expired", "taken over"):
        sweep_past_deadline(APPLY)
        assert end == "expired" or run.claim(APPLY)["claimed"]
    elif end == "run removed":
        Run.objects.update(retired=True)
    else:
        bare(run.cancel() if end == "canceled" else run.complete(APPLY, outcome="failed"))
    assert end == "run removed" or announced(timedelta(minutes=1)) == []
    assert announced() == announced() == [("network/staging", run.id, APPLY)]
