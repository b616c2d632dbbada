import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orunbase.core.run_ids import run_id_for
from state.runs import plans
from state.runs.models import Job, Run
from tests.factories import ProjectFactory
from tests.objects.helpers import digest_of, put_object
from tests.runs.helpers import RunClient, job_list, run_body, start_run
from tests.support.http import data, error


def test_a_new_run_reads_back_whole(acme):
    git = {"commit": "9f2c", "ref": "refs/heads/main", "dirty": True}
    jobs = {"db.prod.migrate": [], "api.prod.deploy": ["db.prod.migrate"]}
    body = run_body(acme.state, jobs, source="ci", environment="prod", git=git, labels={"team": "ovens"}, extra=1)
    created = data(acme.state.post("/runs", json=body), 201)["run"]
    run = RunClient(acme.state, body["runId"])
    assert run.summary() == created
    assert created.pop("createdBy")["kind"] == "service_principal"
    assert created.pop("createdAt").endswith("Z")
    assert created == {
        **{name: body[name] for name in ("runId", "planDigest", "source", "environment", "git", "labels")},
        "orgId": acme.organization.id,
        "projectId": acme.project.id,
        "status": "pending",
        "idle": False,
        "startedAt": None,
        "finishedAt": None,
        "jobCounts": {"queued": 2, "running": 0, "succeeded": 0, "failed": 0},
    }
    assert run.jobs()["api.prod.deploy"] == {
        "runId": run.id,
        "jobId": "api.prod.deploy",
        "orgId": acme.organization.id,
        "projectId": acme.project.id,
        "component": "api",
        "deps": ["db.prod.migrate"],
        "status": "queued",
        "attempt": 1,
        "memoized": False,
        **dict.fromkeys(["runnerId", "leaseExpiresAt", "errorText", "startedAt", "finishedAt"]),
    }
    assert [job["jobId"] for job in data(acme.state.get(f"{run.path}/runnable"))["jobs"]] == ["db.prod.migrate"]
    (event,) = run.log()["events"]
    assert "jobId" not in event
    assert event["payload"] == {"planDigest": body["planDigest"], "sourceHash": "9f2c", "environment": "prod"}


def test_the_cli_derives_the_same_run_id():
    assert run_id_for("day-1") == "0QF1NPZYCJQQPKNZRQ9QCW89S0"


def test_source_may_be_the_second_spelling_of_git(acme):
    run = start_run(acme.state, {"a": []}, source={"commit": "abc", "ref": "main"}).summary()
    assert (run["source"], run["git"]) == ("cli", {"commit": "abc", "ref": "main", "dirty": False})


def test_jobs_come_from_the_plan_object_when_absent(acme):
    body = run_body(acme.state, {"a": [], "b": ["a"]})
    del body["jobs"]
    data(acme.state.post("/runs", json=body), 201)
    assert RunClient(acme.state, body["runId"]).jobs()["b"]["deps"] == ["a"]


@pytest.mark.parametrize("plan", [b"\xff", b"[]", b"{}", b'{"jobs":null}', b'{"jobs":[7]}'])
def test_a_plan_of_another_shape_is_not_an_empty_run(acme, plan):
    body = {"runId": run_id_for("x"), "planDigest": put_object(acme.state, plan, "plan")}
    error(acme.state.post("/runs", json=body), 422, "validation_failed")


def test_a_run_with_no_jobs_has_succeeded(acme):
    run = start_run(acme.state, {})
    assert (run.summary()["status"], run.kinds(), run.log()["open"]) == (
        "succeeded",
        ["run.created", "run.completed"],
        False,
    )


@pytest.mark.parametrize("jobs", [[{"jobId": "a"}], None])
def test_the_plan_must_be_stored_in_this_project(acme, rival, jobs):
    digest = put_object(rival.state, b'{"jobs":[]}', "plan")
    response = acme.state.post("/runs", json={"runId": run_id_for("x"), "planDigest": digest, "jobs": jobs})
    assert error(response, 412, "object_missing")["details"] == {"digest": digest}


@pytest.mark.parametrize(
    ("change", "field", "named"),
    [
        ({"runId": "short"}, "runId", ""),
        ({"runId": run_id_for("x") + "\n"}, "runId", ""),
        ({"runId": 7}, "runId", ""),
        ({"planDigest": "sha256:AB"}, "planDigest", ""),
        ({"source": "cron"}, "source", "cli"),
        ({"source": ["cli"]}, "source", ""),
        ({"environment": "a\0"}, "environment", ""),
        ({"git": "main"}, "git", ""),
        ({"git": {"dirty": "yes"}}, "git.dirty", ""),
        ({"git": {"ref": "\ud800"}}, "git.ref", ""),
        ({"labels": {"a": 1}}, "labels.a", ""),
        ({"labels": {"a\0": "b"}}, "labels", ""),
        ({"labels": {"a": "\0"}}, "labels.a", ""),
        ({"jobs": {}}, "jobs", ""),
        ({"jobs": ["a"]}, "jobs.0", ""),
        *[
            ({"jobs": [{"jobId": bad}]}, "jobs.0.jobId", "")
            for bad in ("", "a\0", "a\nb", "x" * 257, "\udc00", 1, None)
        ],
        ({"jobs": [{"jobId": "a", "component": 1}]}, "jobs.0.component", ""),
        ({"jobs": [{"jobId": "a", "deps": "b"}]}, "jobs.0.deps", ""),
        ({"jobs": [{"jobId": "a", "deps": [["b"]]}]}, "jobs.0.deps", ""),
        ({"jobs": [{"jobId": "twin"}, {"jobId": "twin"}]}, "jobs", "'twin'"),
        ({"jobs": job_list({"a": ["ghost\ud800"]})}, "jobs", "ghost"),
        ({"jobs": job_list({"self": ["self"]})}, "jobs", "cycle: 'self'."),
        ({"jobs": job_list({"out": ["b"], "b": ["c"], "c": ["b"]})}, "jobs", "cycle: 'b', 'c'."),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_bad_input_is_named_and_changes_nothing(acme, change, field, named):
    body = {**run_body(acme.state, {"a": []}), **change}
    refusal = error(acme.state.post("/runs", content=json.dumps(body)), 422, "validation_failed")
    assert named in refusal["details"]["fields"][field][0]
    assert not Run.objects.exists()


@pytest.mark.one_database
def test_plans_past_the_limits_are_refused(acme):
    too_many = [{"jobId": str(n)} for n in range(plans.MAX_JOBS + 1)]
    names = [str(n) for n in range(1001)]
    too_dense = job_list({name: names[:index] for index, name in enumerate(names)})
    for jobs, limit in ((too_many, "50,000 jobs"), (too_dense, "500,000 dependencies")):
        body = {"runId": run_id_for("x"), "planDigest": digest_of(b""), "jobs": jobs}
        assert limit in error(acme.state.post("/runs", json=body), 422, "validation_failed")["message"]


def test_one_chain_of_the_largest_size_given_backwards(acme):
    chain = {f"j{n}": [f"j{n - 1}"] if n else [] for n in reversed(range(plans.MAX_JOBS))}
    run = start_run(acme.state, chain)
    run.finish("j0")
    assert run.frontier() == ["j1"]


def test_a_repeated_dependency_counts_once(acme):
    run = start_run(acme.state, {"a": [], "b": ["a", "a"]})
    run.finish("a")
    assert run.frontier() == ["b"]


def test_joining_a_run_only_reads_and_still_needs_its_plan(acme):
    body = run_body(acme.state, {"a": []}, runId=start_run(acme.state, {"a": []}).id)
    with CaptureQueriesContext(connection) as queries:
        data(acme.state.post("/runs", json=body))
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert len(queries) <= 7
    error(acme.state.post("/runs", json=body | {"planDigest": digest_of(b"never stored")}), 412, "object_missing")


def test_a_replay_joins_the_stored_run_whatever_its_digest(acme):
    first = start_run(acme.state, {"a": [], "b": ["a"]})
    replayed = data(acme.state.post("/runs", json=run_body(acme.state, {"a": []}, runId=first.id)))["run"]
    assert replayed == first.summary()
    assert first.kinds() == ["run.created"]


@pytest.mark.parametrize(
    ("jobs", "labels", "cause"), [({"other": []}, {}, "'other'"), ({"a": []}, {"dryRun": "true"}, "a real run")]
)
def test_a_different_run_under_the_same_id_conflicts(acme, jobs, labels, cause):
    body = run_body(acme.state, jobs, runId=start_run(acme.state, {"a": []}).id, labels=labels)
    message = error(acme.state.post("/runs", json=body), 409, "conflict")["message"]
    assert cause in message
    assert "--exec-id" in message


def test_run_ids_are_unique_within_a_project_only(acme, rival):
    ours = start_run(acme.state, {"a": []})
    start_run(rival.state, {"b": []}, runId=ours.id).finish("b")
    assert ours.summary()["status"] == "pending"


def test_environments_are_derived_and_registered(acme):
    jobs = [
        {"jobId": "web.app.eu.prod.deploy", "component": "web.app"},
        {"jobId": "api.QA.deploy", "component": "api"},
        {"jobId": "api.not a slug.deploy", "component": "api"},
        {"jobId": "api.deploy", "component": "api"},
        {"jobId": "loose"},
    ]
    start_run(acme.state, jobs, environment="eu.prod")
    derived = list(Job.objects.order_by("pk").values_list("environment", flat=True))
    assert derived == ["eu.prod", "QA", "not a slug", "eu.prod", "eu.prod"]
    listed = data(acme.api.get(f"{acme.project_path}/environments"))["environments"]
    assert [row["slug"] for row in listed] == ["dev", "eu.prod", "production", "qa", "staging"]


def listed(api, path="/runs", **params):
    return [run["runId"] for run in data(api.get(path, params=params))["runs"]]


def test_lists_filter(acme):
    main = start_run(acme.state, {"a": []}, source="ci", environment="prod", git={"ref": "refs/heads/main"})
    short = start_run(acme.state, {}, git={"ref": "main"})
    start_run(acme.state, {"a": []}, git={"ref": "refs/heads/Main"}).cancel()
    assert listed(acme.state, branch="main") == [short.id, main.id]
    for criterion in ({"source": "ci"}, {"environment": "prod"}, {"status": "pending", "branch": ""}):
        assert listed(acme.state, **criterion) == [main.id]
    for bad in ({"status": "odd"}, {"branch": "\0"}, {"limit": 101}, {"limit": "x"}, {"cursor": "x|y"}):
        assert [*error(acme.state.get("/runs", params=bad), 422, "validation_failed")["details"]["fields"]] == [*bad]


def test_paging_survives_runs_that_share_a_millisecond(acme):
    ids = [start_run(acme.state, {}).id for _ in range(7)]
    Run.objects.update(created_at=Run.objects.first().created_at)
    seen, cursor = [], ""
    for _ in range(3):
        page = acme.state.get("/runs", params={"limit": 3, "cursor": cursor}).json()
        seen += [run["runId"] for run in page["data"]["runs"]]
        key = page["data"]["nextCursor"]
        cursor = key and f"{key['createdAt']}|{key['id']}"
        assert page["meta"]["cursor"] == cursor
        start_run(acme.state, {})
    assert (seen, cursor) == (ids[::-1], None)


def test_the_feed_spans_the_projects_that_the_caller_may_read(acme, rival):
    other = ProjectFactory(organization=acme.organization, slug="other")
    bound = acme.key(project=other)
    here = start_run(acme.state, {})
    there = start_run(acme.connect(bound, "/v1/organizations/_local/projects/_local/state"), {})
    start_run(rival.state, {})
    feed = f"{acme.org_path}/state/runs"
    assert listed(acme.api, feed) == [there.id, here.id]
    assert listed(acme.api, feed, project="Bakery") == listed(acme.api, feed, project=acme.project.id) == [here.id]
    assert listed(acme.api, feed, project=rival.project.id) == []
    assert listed(acme.connect(bound), feed) == [there.id]


def test_the_frontier_gives_any_job_id_as_it_was_sent(acme):
    names = ['"', '","', "%s", "'", "\\", '\\"', "\\n", "é\u2028🥐"]
    assert start_run(acme.state, dict.fromkeys(names, ())).frontier() == sorted(names)
