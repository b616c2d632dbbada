"""The run and job that a version or a lock names."""

from datetime import timedelta

import pytest
from django.core.management import call_command

from orunbase.accounts import projects
from orunbase.core import clock
from orunbase.ui import cells
from state.runs import retention
from state.runs.models import Job, Run
from state.tfstate.models import State
from tests.environments.helpers import pipeline_token
from tests.runs.helpers import start_run
from tests.runs.test_expiry import sweep_past_deadline
from tests.support.http import data
from tests.tfstate.backend import Backend, audited, document, ok

PLAN, APPLY = "network.staging.plan", "network.staging.apply"
UNKNOWN = (None, None)


def holding(acme, *jobs, token=None, **fields):
    run = start_run(acme.state_as(token or acme.admin_key), {job: [] for job in jobs}, **fields)
    assert all(run.claim(job)["claimed"] for job in jobs)
    return run


def origin(named):
    return named["runId"], named["jobId"]


def listed(acme):
    (state,) = data(acme.state_as(acme.admin_key).get("/tfstates"))["states"]
    return state


def newest(acme):
    return origin(data(acme.state_as(acme.admin_key).get("/tfstates/network/staging/versions"))["versions"][0])


def written(acme, token=None):
    """The origin of one more write with no lock."""
    ok(Backend(acme, token).post(document(sum(State.objects.values_list("last_number", flat=True)))))
    return newest(acme)


def test_a_lock_and_its_writes_name_their_job(acme, backend, capsys):
    run = holding(acme, APPLY, "network.production.apply", "database.staging.apply")
    ok(backend.lock("a"))
    ok(backend.post(document(), "a"))
    assert origin(listed(acme)) == origin(listed(acme)["lock"]) == newest(acme) == (run.id, APPLY)
    for arguments in (["list"], ["versions", "acme", "bakery", "network", "staging"]):
        call_command("tfstate", *arguments)
        assert capsys.readouterr().out.split()[-2:] == [run.id, APPLY]


def test_only_the_callers_own_lease_counts(acme):
    run = holding(acme, APPLY)
    assert [written(acme, acme.key()), written(acme)] == [UNKNOWN, (run.id, APPLY)]


def test_a_job_of_another_project_does_not_count(acme):
    run = holding(acme, APPLY)
    Run.objects.update(project=projects.create(acme.access, name="other"))
    assert written(acme) == UNKNOWN
    ok(acme.api.post(f"{acme.org_path}/projects/other/state{run.path}:cancel"))
    assert written(acme) == UNKNOWN


def test_pipelines_that_share_a_link_are_told_apart(acme):
    tokens = [pipeline_token(acme) for _ in range(3)]
    runs = [holding(acme, APPLY, token=token) for token in tokens[:2]]
    assert [written(acme, token) for token in tokens] == [(runs[0].id, APPLY), (runs[1].id, APPLY), UNKNOWN]


def test_where_several_jobs_fit_nothing_is_guessed(acme):
    run = holding(acme, PLAN, APPLY)
    assert written(acme) == (run.id, None)
    holding(acme, APPLY)
    assert written(acme) == UNKNOWN


@pytest.mark.parametrize("end", ["cancel", "expiry"])
def test_a_job_that_was_cut_off_is_named_for_a_day(acme, end):
    run = holding(acme, APPLY)
    if end == "cancel":
        ok(run.cancel())
    else:
        sweep_past_deadline(APPLY)
        assert run.jobs()[APPLY]["status"] == "queued"
    assert written(acme) == (run.id, APPLY)
    yesterday = clock.now() - timedelta(hours=24)
    Run.objects.update(idle_since=yesterday)
    Job.objects.exclude(finished_at=None).update(finished_at=yesterday)
    assert written(acme) == UNKNOWN


@pytest.mark.parametrize("outcome", ["succeeded", "failed"])
def test_work_by_hand_after_a_job_has_reported_its_end_names_none(acme, outcome):
    ok(holding(acme, APPLY).cancel())
    ok(holding(acme, APPLY).complete(APPLY, outcome=outcome))
    assert written(acme) == UNKNOWN


def test_a_job_that_waits_for_the_lock_is_not_named_for_its_holders_write(acme, backend):
    ok(backend.lock("by hand"))
    holding(acme, APPLY)
    ok(backend.post(document(), "by hand"))
    assert newest(acme) == UNKNOWN


@pytest.mark.parametrize("lock_id", ["old", "7", "null"])  # the last two must not be searched for as JSON
def test_a_rejected_write_names_the_job_whose_lock_was_broken(acme, backend, lock_id):
    first = holding(acme, APPLY)
    ok(backend.lock(lock_id))
    ok(first.cancel())
    ok(backend.send("UNLOCK"))
    second = holding(acme, APPLY)
    ok(backend.lock("new"))
    assert backend.post(document(), lock_id).status_code == 423
    assert [newest(acme), origin(listed(acme)["lock"])] == [(first.id, APPLY), (second.id, APPLY)]
    assert audited()[0][1]["run_id"] == first.id


def test_the_console_links_to_a_run_until_it_is_removed(acme, backend, client):
    run = holding(acme, APPLY)
    ok(backend.lock("a"))
    ok(backend.post(document(), "a"))
    ok(run.complete(APPLY))
    client.force_login(acme.member("viewer"))
    url = cells.url_of(State.objects.get())
    page = client.get(url).text
    assert [page.count(f'href="{cells.url_of(model.objects.get())}"') for model in (Run, Job)] == [3, 4]

    while retention.remove_all(acme.organization):
        pass
    holding(acme, APPLY, runId=run.id)
    page = client.get(url).text
    assert [page.count(text) for text in (run.id, APPLY, "removed, after its retention")] == [3, 4, 3]
    assert cells.url_of(Run.objects.get()) not in page
    assert newest(acme) == (run.id, APPLY)
