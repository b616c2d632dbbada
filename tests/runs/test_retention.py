from datetime import timedelta

from orunbase.accounts.retention import RUNS, set_days
from orunbase.core import clock
from state.runs import retention
from state.runs.models import Edge, Event, Job, LogChunk, Run
from tests.runs.helpers import start_run
from tests.runs.test_expiry import sweep_past_deadline
from tests.support.http import data, error
from tests.support.routes import api_routes


def age(run, days):
    then = clock.now() - timedelta(days=days)
    Run.objects.filter(ulid=run.id).update(created_at=then)
    Run.objects.filter(ulid=run.id).exclude(finished_at=None).update(finished_at=then)
    return run


def finished(tenant, size=2):
    run = start_run(tenant.state, {f"j{n}": ["j0"] if n else [] for n in range(size)})
    for name in run.jobs():
        run.finish(name)
        data(run.append(name, "done"))
    return run


def test_only_finished_runs_past_the_organizations_own_setting_go(acme, rival):
    set_days(acme.access, RUNS, 30)
    old = age(finished(acme), 31)
    kept = [age(finished(acme), 29), age(start_run(acme.state, {"a": []}), 99), age(finished(rival), 999)]
    before = [(run.jobs(), run.log()) for run in kept]
    while retention.remove_expired():
        pass
    error(acme.state.get(old.path), 404, "not_found")
    assert [(run.jobs(), run.log()) for run in kept] == before
    assert (Run.with_retired.count(), LogChunk.objects.count(), Edge.objects.count()) == (3, 4, 2)


def test_a_large_run_vanishes_at_once_and_is_removed_in_batches(acme, monkeypatch):
    for name, size in (("CHUNKS_PER_BATCH", 2), ("JOBS_PER_BATCH", 3), ("EVENTS_PER_BATCH", 5)):
        monkeypatch.setattr(retention, name, size)
    set_days(acme.access, RUNS, 1)
    run = age(finished(acme, 8), 2)
    assert retention.remove_expired()
    assert data(acme.state.get("/runs"))["runs"] == []
    error(run.verb("j0", ":claim", retry=True), 404, "not_found")
    assert start_run(acme.state, {"new": []}, runId=run.id).frontier() == ["new"]
    batches = sum(1 for _ in iter(retention.remove_expired, False))
    assert batches > 5
    assert [model._base_manager.count() for model in (Run, Job, Event, Edge, LogChunk)] == [1, 1, 1, 0, 0]


def test_a_dense_plans_dependencies_go_in_batches_too(acme, monkeypatch):
    monkeypatch.setattr(retention, "EDGES_PER_BATCH", 10)
    set_days(acme.access, RUNS, 1)
    run = start_run(acme.state, {**dict.fromkeys("abcdef", ()), **dict.fromkeys("uvwxyz", tuple("abcdef"))})
    run.cancel()
    age(run, 2)
    assert [Edge.objects.count() for _ in iter(retention.remove_expired, False)] == [36, 24, 12, 0, 0]


def test_a_retired_run_is_not_found_by_its_rows_key_on_any_route(acme):
    set_days(acme.access, RUNS, 1)
    run = start_run(acme.state, {"a": []})
    run.finish("a", "failed")
    age(run, 2)
    assert retention.remove_expired()
    values = {"org": "acme", "project": "bakery", "run_id": Run.with_retired.get().ulid, "job_id": "a"}
    body = {"runnerId": "runner-1", "retry": True, "leaseEpoch": 1, "outcome": "failed", "status": "failed"}
    answers = {
        str(route): acme.api.request(route.method, route.path(values), json=body | {"content": "x"}).status_code
        for route in api_routes()
        if "run_id" in route.segments
    }
    assert len(answers) > 15
    assert answers == dict.fromkeys(answers, 404)


def test_a_retired_runs_lease_does_not_stop_the_sweep(acme, rival):
    doomed, kept = (start_run(tenant.state, {"a": []}) for tenant in (acme, rival))
    doomed.claim("a")
    kept.claim("a")
    assert retention.remove_all(acme.organization)
    sweep_past_deadline("a")
    assert kept.jobs()["a"]["status"] == "queued"


def test_collection_then_frees_the_plan(acme, settings):
    settings.GC_MIN_GRACE_SECONDS = 0
    set_days(acme.access, RUNS, 1)
    plan = f"/objects/{age(finished(acme), 2).summary()['planDigest']}"

    def plan_after_collecting():
        data(acme.state.post("/gc/collect", json={"dryRun": False, "graceDays": 0}))
        return acme.state.get(plan).status_code

    assert plan_after_collecting() == 200
    while retention.remove_expired():
        pass
    assert plan_after_collecting() == 404
