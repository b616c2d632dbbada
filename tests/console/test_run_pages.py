"""What the pages of runs and jobs say is so."""

import re
from datetime import timedelta

import pytest
from django.db.models import F

from state.runs.models import Job, Run
from tests.console.helpers import url_of
from tests.runs.helpers import bare, start_run
from tests.runs.test_expiry import sweep_past_deadline

pytestmark = pytest.mark.slow_on_postgres


def job(name):
    return Job.objects.get(name=name)


def age_by(span):
    Run.objects.update(**{name: F(name) - span for name in ("created_at", "started_at", "idle_since")})
    Job.objects.update(started_at=F("started_at") - span, finished_at=F("finished_at") - span)


def test_each_attempt_has_its_own_error_runner_and_end(acme, owner):
    run, errors = start_run(acme.state, {"a": [], "A": []}), ["first " * 100 + "end", "second error"]
    run.claim("A", runnerId="namesake")
    run.claim("a", runnerId="one")
    bare(run.complete("a", outcome="failed", runnerId="one", errorText=errors[0]))
    run.claim("a", runnerId="two", retry=True)
    sweep_past_deadline("a")
    run.claim("a", runnerId="three")
    bare(run.complete("a", 3, "failed", runnerId="three", errorText=errors[1]))
    Job.objects.update(started_at=F("started_at") - timedelta(hours=5))
    first, second, third = (owner.get(url_of(job("a"), attempt=number)).text for number in (1, 2, 3))
    assert ("Runner one" in first, errors[0] in first, errors[1] in first, "5 h" in first) == (True, True, False, False)
    assert ("Runner two" in second, "lease expired" in second, "Error" in second) == (True, True, False)
    assert ("Runner three" in third, errors[1] in third, "Took 5 h" in third) == (True, True, True)
    bars = re.findall(r'title="(Attempt \d: \w+)', owner.get(url_of(Run.objects.get())).source)
    assert sorted(bars) == ["Attempt 1: failed", "Attempt 1: running", "Attempt 2: expired", "Attempt 3: failed"]
    owner.get(url_of(job("a"), attempt=4), 404)
    run.claim("a", retry=True)
    logs = [owner.get(url_of(job("a"), "text", attempt=number)).response.json() for number in (1, 2, 3, 4)]
    assert [log["is_over"] for log in logs] == [True, True, True, False]


def test_a_job_whose_lease_expired_says_so_and_has_no_runner(acme, owner):
    start_run(acme.state, {"a": []}).claim("a", runnerId="lost")
    sweep_past_deadline("a")
    for url in (url_of(job("a")), url_of(Run.objects.get())):
        text = owner.get(url).text
        assert "The lease of lost expired" in text
        assert ("No runner has claimed it yet" in text, text.count("lost expired")) == (False, 1)
    assert "Runner —" in owner.get(url_of(job("a"))).text
    assert "lost" not in owner.get(url_of(Job, run=job("a").run_id)).text


def test_a_blocked_job_names_the_failures_above_it(acme, owner):
    failing = {name: [] for name in "abcde"}
    run = start_run(acme.state, failing | {"x": ["a"], "y": ["a", "b"], "two": ["x", "y"], "all": ["two", *"cde"]})
    for name in failing:
        run.finish(name, "failed")
    assert "Blocked until a is retried and succeeds." in owner.get(url_of(job("x"))).text
    assert "Blocked until a and b are retried and succeed." in owner.get(url_of(job("two"))).text
    assert re.search(r"Blocked until a ?, b ?, c and others are retried", owner.get(url_of(job("all"))).text)


def test_a_failed_runs_time_stops_and_a_cancel_hides_nothing(acme, owner):
    run = start_run(acme.state, {"a": [], "b": [], "c": []})
    run.finish("a", "failed")
    Run.objects.update(started_at=F("idle_since") - timedelta(minutes=7))
    age_by(timedelta(days=3))
    pages = [url_of(Run.objects.get()), url_of(Run)]
    assert all("7 min" in owner.get(url).text for url in pages)
    bare(run.cancel())
    for url in pages:
        text = owner.get(url).text
        assert ("7 min" in text, "canceled ✕ 1 job had failed" in text) == (True, True), text
    assert "Jobs 1 failed, 2 canceled" in owner.get(pages[0]).text


def test_home_says_that_a_run_failed_and_at_which_job(acme, owner):
    run = start_run(acme.state, {"fine": [], "later": [], "sooner": []})
    run.finish("fine")
    run.finish("sooner", "failed")
    run.finish("later", "failed")
    Job.objects.filter(name="sooner").update(finished_at=F("finished_at") - timedelta(seconds=1))
    assert f"{run.id} ✕ failed sooner acme/bakery" in owner.get("/admin/").text


def test_a_job_list_keeps_its_run_and_its_words(acme, owner):
    start_run(acme.state, {"busy": [], "idle": []}).claim("busy")
    run = Run.objects.get().pk
    page = owner.get(url_of(Job, run=run, status="claimed", q="busy"))
    assert ("Running" in page.text, "Claimed" in page.text, "idle" in page.text) == (True, False, False)
    assert f'href="?run={run}">Clear<' in page.source


@pytest.fixture
def runs(acme):
    refs = {
        "ticket": "refs/heads/feature/JIRA-123-cart",
        "tag": "refs/tags/v1.2.0",
        "candidate": "refs/tags/v1.2.0-rc1",
        "main": "refs/heads/main",
        "domain": "refs/heads/Übergabe/domain",
    }
    started = {name: start_run(acme.state, {"a": []}, git={"ref": ref}) for name, ref in refs.items()}
    started["named"] = start_run(acme.state, {"a": []}, environment="staging")
    started["whole"] = start_run(acme.state, {"a.staging.x": [], "b.staging.x": [], "a.Prod.x": []})
    started["early"] = start_run(acme.state, {"a.preprod.x": []})
    return started


def test_runs_are_found_as_people_type(owner, runs):
    cases = [
        ("branch", "JIRA-123", "ticket"),
        ("branch", "jira-123", "ticket"),
        ("branch", "v1.2.0", "tag"),
        ("branch", "refs/tags/v1.2.0", "tag"),
        ("branch", " MAIN ", "main"),
        ("branch", "refs/heads/main", "main"),
        ("branch", "übergabe", "domain"),
        ("environment", "Staging", "named whole"),
        ("environment", "prod", "whole"),
        ("environment", "stag", "named whole"),
        ("environment", "rod", "whole early"),
        ("q", "jira-123", "ticket"),
        ("q", "V1.2.0", "tag candidate"),
        ("q", "Staging", "named whole"),
        ("q", runs["main"].id[:10].lower(), "main"),
        ("q", runs["main"].id[:10] + "…", "main"),
    ]
    for field, typed, expected in cases:
        text = owner.get(url_of(Run, **{field: typed})).text
        assert [name for name, run in runs.items() if run.id in text] == expected.split(), (field, typed)
    assert "Prod, staging" in owner.get(url_of(Run, environment="prod")).text


def test_the_apis_filter_reads_the_runs_own_environment(acme, runs):
    listed = acme.state.get("/runs?environment=staging").json()["data"]["runs"]
    assert [run["runId"] for run in listed] == [runs["named"].id]
