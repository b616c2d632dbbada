"""Deployments and what is live, where nothing need be protected."""

from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext

from orunbase.accounts import projects
from orunbase.accounts.retention import RUNS, set_days
from orunbase.core import clock
from state.deployments.models import Component, Deployment
from state.runs import reporting, retention
from state.runs.models import Run
from tests.environments.helpers import (
    APPLY,
    MAIN,
    PLAN,
    SHIP,
    deploy,
    deployment_of,
    deployments,
    live,
    pipeline,
    protect,
)
from tests.runs.helpers import bare
from tests.support.http import data, error

STAGING, WEB = "api.staging.ship", "web.production.ship"


def test_a_deployment_follows_its_jobs_and_shows_the_verified_commit(acme):
    jobs = {STAGING: [], PLAN: [STAGING], APPLY: [PLAN], WEB: []}
    run = deploy(pipeline(acme, sha="a" * 40), jobs, git={"commit": "claimed", "ref": "refs/heads/claimed"})

    def statuses():
        return [deployment_of(acme, run, name)["status"] for name in ("staging", "production")]

    first = deployment_of(acme, run)
    assert (first["components"], first["git"]) == (["api", "web"], {"commit": "a" * 40, "ref": MAIN, "verified": True})
    assert statuses() == ["pending", "pending"]
    run.finish(STAGING, "failed")
    assert statuses() == ["failed", "failed"]
    run.claim(STAGING, retry=True)
    assert statuses() == ["running", "pending"]
    bare(run.complete(STAGING, 2))
    run.finish(PLAN)
    run.finish(WEB)
    assert (statuses(), live(acme)) == (["succeeded", "running"], {"web": (run.id, False)})
    run.finish(APPLY)
    last = data(acme.api.get(f"{acme.project_path}/deployments/{first['id']}"))["deployment"]
    assert (last["status"], last["startedAt"]) == ("succeeded", run.jobs()[PLAN]["startedAt"])
    assert last["finishedAt"] == run.jobs()[APPLY]["finishedAt"]
    by_hand = deploy(acme.state, git={"commit": "b0b"})
    assert deployment_of(acme, by_hand)["git"] == {"commit": "b0b", "ref": None, "verified": False}


def test_live_is_the_last_success_and_says_whether_a_later_one_failed(acme):
    first, second, canceled = (deploy(acme.state) for _ in range(3))
    first.finish(SHIP)
    second.finish(SHIP, "failed")
    bare(canceled.cancel())
    deploy(acme.state, labels={"dryRun": "true"}).finish(SHIP)
    assert live(acme) == {"api": (first.id, True)}
    second.finish(SHIP)
    assert live(acme) == {"api": (second.id, False)}


def test_lists_filter_page_and_keep_to_a_keys_project(acme):
    shop = projects.create(acme.access, name="shop")
    deploy(acme.connect(acme.admin_key, f"{acme.org_path}/projects/shop/state"))
    first, second = deploy(acme.state, {STAGING: [], WEB: []}), deploy(acme.state)
    second.finish(SHIP)
    for filters, expected in [
        ({"environment": "Production"}, [second, first]),
        ({"component": "web"}, [first]),
        ({"status": "succeeded"}, [second]),
        ({"runId": first.id}, [first, first]),
    ]:
        assert [each["runId"] for each in deployments(acme, **filters)] == [run.id for run in expected]
    path = f"{acme.org_path}/deployments"
    error(acme.api.get(path, params={"status": "done"}), 422, "validation_failed")
    page = acme.api.get(path, params={"limit": 3}).json()
    rest = data(acme.api.get(path, params={"cursor": page["meta"]["cursor"]}))
    assert ([each["projectId"] for each in rest["deployments"]], rest["nextCursor"]) == ([shop.id], None)
    assert len(data(acme.connect(acme.key(project=shop)).get(path))["deployments"]) == 1


def test_an_abandoned_deployment_goes_idle_and_comes_back(acme):
    run = deploy(acme.state, {SHIP: [], WEB: []})
    run.finish(SHIP)
    assert deployment_of(acme, run)["status"] == "running"
    an_hour_ago = clock.now() - timedelta(hours=1)
    Run.objects.update(idle_since=an_hour_ago)
    Deployment.objects.update(review_at=Deployment.objects.get().review_at - timedelta(hours=1))
    assert deployment_of(acme, run)["status"] == "idle"
    run.claim(WEB)
    assert deployment_of(acme, run)["status"] == "running"


def test_deployments_outlive_their_runs(acme):
    run = deploy(acme.state)
    run.finish(SHIP)
    set_days(acme.access, RUNS, 1)
    long_ago = clock.now() - timedelta(days=2)
    Run.objects.update(created_at=long_ago, finished_at=long_ago)
    while retention.remove_expired():
        pass
    assert not Run.with_retired.exists()
    assert (deployment_of(acme, run)["status"], live(acme)) == ("succeeded", {"api": (run.id, False)})


def test_runs_from_before_the_feature_get_theirs_in_the_background(acme, monkeypatch):
    runs = [deploy(acme.state) for _ in range(3)]
    for run in runs:
        run.finish(SHIP)
    Deployment.objects.all().delete()
    Run.objects.update(starter_key="", unreported=True)
    monkeypatch.setattr(reporting, "RUNS_PER_BATCH", 1)
    while reporting.report_quiet_runs():
        pass
    assert list(Deployment.objects.values_list("status", flat=True)) == ["succeeded"] * 3
    assert Component.objects.get().live.run_id == runs[-1].id


def test_a_project_that_protects_nothing_pays_no_query_for_the_gate(acme, rival):
    protect(rival)
    run = deploy(pipeline(acme), {PLAN: [], APPLY: [PLAN]})
    counts = []
    for verb in (
        lambda: run.claim(PLAN),
        lambda: run.heartbeat(PLAN),
        lambda: run.append(PLAN, "x"),
        lambda: run.complete(PLAN),
    ):
        with CaptureQueriesContext(connection) as queries:
            verb()
        counts.append(sum("SAVEPOINT" not in each["sql"] for each in queries))
    assert counts == [7, 7, 7, 8]  # as in release 0.1.0


def test_a_lone_failure_that_blocks_nothing_is_reported(acme):
    run = deploy(acme.state, {SHIP: [], "api.staging.ship": []})
    run.finish(SHIP, "failed")
    assert deployment_of(acme, run)["status"] == "failed"
