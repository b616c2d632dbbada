"""One run at a time has a component's turn, and none puts an older commit over a newer."""

import time
from datetime import timedelta

from django.db.models import F

from orunbase.core import clock
from state.deployments.models import Component
from state.runs.gate import Gate
from state.runs.models import Job
from tests.environments.helpers import (
    APPLY,
    PLAN,
    SHIP,
    Approver,
    deploy,
    deployment_of,
    live,
    outcome,
    pipeline,
    protect,
    refused_run,
)
from tests.runs.helpers import bare
from tests.runs.replay import assert_log_explains
from tests.runs.test_expiry import sweep_past_deadline

WEB = "web.production.ship"


def a_lease_passes():
    Component.objects.update(lease_ended_at=F("lease_ended_at") - timedelta(seconds=60))


def test_a_run_keeps_the_turn_between_its_jobs_and_only_for_that_component(acme):
    protect(acme)
    first, second = deploy(pipeline(acme), {PLAN: [], APPLY: [PLAN]}), deploy(pipeline(acme), {SHIP: [], WEB: []})
    assert [outcome(first, PLAN), outcome(second), outcome(second, WEB)] == ["granted", "queued", "granted"]
    a_lease_passes()
    assert outcome(second) == "queued"
    bare(first.complete(PLAN))
    assert outcome(second) == "queued"
    first.finish(APPLY)
    assert outcome(second) == "granted"


def test_the_turn_ends_when_no_job_there_can_still_run(acme):
    protect(acme, refuseOutdated=False)
    first, second = deploy(pipeline(acme), {PLAN: [], APPLY: [PLAN]}), deploy(pipeline(acme))
    first.finish(PLAN, "failed")
    assert [outcome(second), outcome(first, PLAN, retry=True)] == ["granted", "queued"]
    bare(second.cancel())
    assert outcome(first, PLAN, retry=True) == "granted"


def test_runs_that_take_components_in_opposite_orders_both_finish(acme):
    protect(acme, refuseOutdated=False)
    api_check, web_check = "api.production.check", "web.production.check"
    first = deploy(pipeline(acme), {SHIP: [], WEB: [SHIP], api_check: [WEB]})
    second = deploy(pipeline(acme), {WEB: [], SHIP: [WEB], web_check: [SHIP]})
    first.finish(SHIP)
    second.finish(WEB)
    assert [outcome(first, WEB), outcome(second, SHIP)] == ["queued", "queued"]
    a_lease_passes()
    for run, job in [(first, WEB), (second, SHIP), (first, api_check), (second, web_check)]:
        run.finish(job)
    assert [deployment_of(acme, run)["status"] for run in (first, second)] == ["succeeded", "succeeded"]


def test_a_dead_runners_turn_passes_on_a_lease_after_its_expiry(acme):
    protect(acme)
    first, second = deploy(pipeline(acme)), deploy(pipeline(acme))
    outcome(first)
    a_lease_passes()
    sweep_past_deadline(SHIP)
    assert outcome(second) == "queued"
    a_lease_passes()
    assert [outcome(second), outcome(first)] == ["granted", "terminal"]


def test_a_lease_from_before_the_protection_keeps_others_waiting(acme):
    earlier = deploy(acme.state)
    earlier.claim(SHIP)
    protect(acme)
    assert outcome(deploy(pipeline(acme))) == "queued"


def test_what_went_live_before_the_protection_is_not_undone_by_an_older_run(acme):
    older, newer = (
        deploy(acme.state, {SHIP: [], WEB: [], "db.production.ship": []}),
        deploy(acme.state, {SHIP: [], WEB: []}),
    )
    newer.finish(SHIP)
    newer.claim(WEB)
    assert live(acme) == {"api": (newer.id, False)}
    protect(acme)
    assert outcome(older) == "terminal"
    bare(newer.complete(WEB))
    assert deployment_of(acme, newer)["status"] == "succeeded"
    assert [outcome(older, WEB), outcome(older, "db.production.ship")] == ["terminal", "granted"]


def test_a_slow_pipeline_is_superseded_by_the_providers_order(acme):
    protect(acme)
    failed, newer = deploy(pipeline(acme, run_id="8")), deploy(pipeline(acme, run_id="10"))
    failed.finish(SHIP, "failed", errorText="Its own error")
    slow = deploy(pipeline(acme, run_id="9"), {PLAN: [], APPLY: [PLAN], WEB: []})
    newer.finish(SHIP)

    assert deployment_of(acme, slow)["status"] == "pending"
    assert [newer.id in slow.jobs()[job]["errorText"] for job in (PLAN, APPLY)] == [True, True]
    assert [outcome(slow, PLAN, retry=True), outcome(failed, retry=True)] == ["terminal", "terminal"]
    slow.finish(WEB)
    assert [deployment_of(acme, run)["status"] for run in (slow, failed)] == ["superseded", "superseded"]
    assert failed.jobs()[SHIP]["errorText"] == "Its own error"
    assert live(acme) == {"api": (newer.id, False), "web": (slow.id, False)}
    assert_log_explains(slow)

    assert refused_run(pipeline(acme, run_id="7"))[0] == "outdated"
    for again in (pipeline(acme, run_id="10"), acme.state, pipeline(acme, run_id="11")):
        deploy(again).finish(SHIP)
    protect(acme, refuseOutdated=False)
    deploy(pipeline(acme, run_id="7")).finish(SHIP)


def test_the_oldest_held_claim_that_could_start_goes_first(acme):
    protect(acme, approvals=1)
    newest, unapproved, older, unheld = (deploy(pipeline(acme, run_id=number)) for number in ("9", "5", "7", "6"))
    approver = Approver(acme)
    for run in (newest, older, unheld):
        approver.approve(run)
    Job.objects.exclude(run__ulid=unheld.id).update(held_until=clock.now() + timedelta(seconds=20))
    assert [outcome(run) for run in (newest, unapproved, older)] == ["queued", "awaiting_approval", "granted"]


def test_plan_jobs_run_before_approval_take_no_turn_and_make_nothing_live(acme):
    protect(acme, approvals=1, planJobs=["pl*"])
    runs = [deploy(pipeline(acme), {PLAN: [], APPLY: [PLAN], "web.production.plan": []}) for _ in range(2)]
    assert [outcome(run, PLAN) for run in runs] == ["granted", "granted"]
    bare(runs[0].complete(PLAN))
    runs[0].finish("web.production.plan")
    assert (outcome(runs[0], APPLY), deployment_of(acme, runs[0])["startedAt"]) == ("awaiting_approval", None)
    Approver(acme).approve(runs[0])
    runs[0].finish(APPLY)
    assert live(acme) == {"api": (runs[0].id, False)}


def test_a_grants_time_follows_a_completion_that_came_while_it_was_judged(acme, monkeypatch):
    protect(acme)
    first, second = (deploy(pipeline(acme), {SHIP: []}) for _ in range(2))
    first.claim(SHIP)
    obstacle = Gate.obstacle

    def after_the_completion(*args):
        monkeypatch.undo()
        time.sleep(0.005)
        bare(first.complete(SHIP))
        return obstacle(*args)

    monkeypatch.setattr(Gate, "obstacle", after_the_completion)
    assert outcome(second) == "granted"
    assert second.log()["events"][-1]["at"] >= first.log()["events"][-1]["at"]
