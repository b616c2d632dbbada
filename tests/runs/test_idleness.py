import copy
from datetime import timedelta

import pytest
from django.db.models import F

from orunbase.accounts.retention import RUNS, set_days
from orunbase.core import clock
from state.runs import reporting, retention
from state.runs.admin import lately
from state.runs.models import Job, Run
from tests.console.helpers import Person, url_of
from tests.environments.helpers import deploy, deployment_of, protect
from tests.objects.helpers import put_object
from tests.runs.helpers import start_run
from tests.support.http import data, error
from tests.support.steps import on_sqlite, steps_of

TWO = {"a": [], "b": []}
OLDER = 1000


def leave(run, **time):
    """As if this long had passed since its report."""
    reporting.report_quiet_runs()
    columns = ("created_at", "started_at", "finished_at", "idle_since", "idle_at")
    Run.objects.filter(ulid=run.id).update(**{name: F(name) - timedelta(**time) for name in columns})
    return run


def half_done(tenant, outcome="succeeded"):
    run = start_run(tenant.state, TWO)
    run.finish("a", outcome)
    return run


def standing(run):
    summary = run.summary()
    return summary["status"], summary["idle"]


def test_a_run_turns_idle_keeps_its_status_and_goes_on(acme):
    run = leave(half_done(acme), minutes=59)
    assert standing(run) == ("running", False)
    events = run.log()
    assert standing(leave(run, minutes=2)) == ("running", True)
    assert (run.log(), run.frontier()) == (events, ["b"])
    assert [each["runId"] for each in data(acme.state.get("/runs?status=running"))["runs"]] == [run.id]
    assert run.claim("b")["claimed"]
    assert standing(leave(run, hours=5)) == ("running", False), "a long job is work"
    run.complete("b")
    assert standing(leave(run, hours=5)) == ("succeeded", False)


def test_a_memoized_job_counts_as_work(acme):
    inputs = {"hermetic": True, "jobInputHash": "sha256:inputs"}
    first, run = start_run(acme.state, TWO), start_run(acme.state, TWO)
    first.claim("a", **inputs)
    first.complete("a", resultDigest=put_object(acme.state, b"{}", "job-result"), jobInputHash="sha256:inputs")
    assert standing(leave(run, hours=2)) == ("pending", True)
    assert run.claim("a", **inputs)["cached"]
    assert standing(leave(run, minutes=1)) == ("running", False)


def test_a_run_that_waits_at_the_gate_is_not_idle(acme):
    protect(acme, approvals=1)
    run = leave(deploy(acme.state), hours=3)
    for ago, idle, status in ((timedelta(0), False, "awaiting_approval"), (timedelta(hours=2), True, "idle")):
        Job.objects.update(held_until=clock.now() - ago)
        reporting.report(Run.objects.get().pk)
        assert (run.summary()["idle"], deployment_of(acme, run)["status"]) == (idle, status)


@pytest.mark.slow_on_postgres
def test_the_console_sets_idle_runs_apart(acme):
    idle, never_begun = leave(half_done(acme), hours=2), leave(start_run(acme.state, TWO), hours=2)
    pausing, leased = leave(half_done(acme), minutes=5), half_done(acme)
    leased.claim("b")
    reporting.catch_up()
    back = leave(half_done(acme), hours=2)
    back.claim("b")
    new, viewer = start_run(acme.state, TWO), Person(acme.member("viewer"))

    def shown(url):
        page = viewer.get(url)
        return [run for run in (idle, never_begun, pausing, leased, back, new) if run.id in page.text]

    assert shown("/admin/") == shown(url_of(Run, status="running")) == [pausing, leased, back]
    assert shown(url_of(Run, status="idle")) == [idle, never_begun]
    assert shown(url_of(Run, status="pending")) == [new]
    page = viewer.get(url_of(Run.objects.get(ulid=idle.id)))
    assert "Status ○ idle" in page.text
    assert "It goes on if one comes back" in page.text


def test_retention_takes_idle_runs_and_spares_those_at_work(acme):
    set_days(acme.access, RUNS, 30)
    gone = [leave(run, days=31) for run in (half_done(acme), half_done(acme, "failed"), start_run(acme.state, TWO))]
    recent, leased, back = leave(half_done(acme), days=29), half_done(acme), start_run(acme.state, TWO)
    leased.claim("b")
    leave(leased, days=99)
    leave(back, days=99).finish("a")
    for _ in range(2):  # before the lane's return is reported, and after
        while retention.remove_expired():
            pass
        reporting.report_quiet_runs()
    assert set(Run.with_retired.values_list("ulid", flat=True)) == {recent.id, leased.id, back.id}
    error(gone[0].verb("b", ":claim"), 404, "not_found")


def test_a_lane_that_comes_back_while_retention_picks_its_run_keeps_it(acme, monkeypatch):
    set_days(acme.access, RUNS, 1)
    run, pick = leave(half_done(acme), days=2), retention._first_ids
    monkeypatch.setattr(retention, "_first_ids", lambda *given: (pick(*given), run.claim("b"))[0])
    assert retention.remove_expired()
    assert run.complete("b").status_code == 200


@on_sqlite
@pytest.mark.parametrize("older", ["idle", "succeeded"])
def test_no_list_reads_more_for_more_old_runs(acme, older):
    model = half_done(acme)
    if older == "succeeded":
        model.finish("b")
    row = Run.objects.get(ulid=leave(model, days=30).id)

    def add(numbers):
        rows = [copy.copy(row) for _ in numbers]
        for number, each in zip(numbers, rows, strict=True):
            each.pk, each.ulid, each.created_at = None, f"{number:026}", row.created_at - timedelta(hours=number)
        Run.objects.bulk_create(rows)

    add(range(1, lately.NEWEST))  # the filters' offers read that many
    half_done(acme)
    viewer = Person(acme.member("viewer"))
    urls = ["/admin/", *(url_of(Run, status=status) for status in ("running", "pending", "idle"))]
    viewer.get("/admin/")
    before = {url: steps_of(lambda url=url: viewer.get(url)) for url in urls}
    add(range(lately.NEWEST, lately.NEWEST + OLDER))
    assert [url for url in urls if steps_of(lambda url=url: viewer.get(url)) > before[url] + OLDER] == []
