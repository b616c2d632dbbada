"""Where memoized results came from, and clearing them."""

from datetime import timedelta

import pytest
from django.db.models import F

from state.runs.models import Job, Memo, Run
from tests.console.helpers import url_of
from tests.links import github
from tests.objects.helpers import put_object
from tests.runs.helpers import start_run


@pytest.fixture
def stored(acme):
    """Two jobs with different inputs and the same result."""
    result = put_object(acme.state, b'{"exit":0}', "job-result")
    run = start_run(acme.state, {"a": [], "b": []})
    for name in "ab":
        run.finish(name, resultDigest=result, jobInputHash=f"inputs-of-{name}")


def kept():
    return sorted(Memo.objects.values_list("input_hash", flat=True))


@pytest.mark.parametrize("is_from_last_release", [False, True])
def test_a_jobs_page_clears_only_that_jobs_entry(owner, stored, is_from_last_release):
    if is_from_last_release:
        Job.objects.update(input_hash=None)
    job = Job.objects.get(name="a")
    for _ in range(2):
        assert owner.post(url_of(job, "forget")).status == 200
        assert kept() == ["inputs-of-b"]
    assert url_of(job, "forget") not in owner.get(url_of(job)).links


def test_a_job_that_used_anothers_entry_clears_that_one(acme, owner, stored):
    assert start_run(acme.state, {"c": []}).claim("c", hermetic=True, jobInputHash="inputs-of-b")["cached"]
    owner.post(url_of(Job.objects.get(name="c"), "forget"))
    assert kept() == ["inputs-of-a"]


def test_clearing_again_says_that_it_is_done(owner, stored):
    url = url_of(Memo.objects.get(job_name="a"), "delete")
    tabs = [owner.get(url), owner.get(url)]
    for page in (*map(owner.submit, tabs), owner.post(url)):
        assert (page.status, "forgotten" in page.text) == (200, True)
    assert owner.get(url, 302).response["Location"] == url_of(Memo)
    assert kept() == ["inputs-of-b"]


@pytest.fixture
def hit(acme):
    """A memoized job, and the job that made its result."""
    github.link(acme, projectSlug=acme.project.slug)
    result = put_object(acme.state, b'{"exit":0}', "job-result")
    start_run(acme.state, {"make": []}, git={"commit": "d" * 40}).finish("make", resultDigest=result, jobInputHash="x")
    Job.objects.update(finished_at=F("finished_at") - timedelta(seconds=1))
    run = start_run(acme.state, {"make": []}, git={"commit": "a" * 40, "ref": "refs/heads/main"})
    run.finish("make", resultDigest=result, jobInputHash="inputs")
    later = start_run(acme.state, {"use": []}, git={"commit": "b" * 40})
    assert later.claim("use", hermetic=True, jobInputHash="inputs")["cached"]
    return Job.objects.get(name="use"), Job.objects.get(run__ulid=run.id)


COMMIT = f"https://github.com/acme/bakery/commit/{'a' * 40}"


def leads_to(page, maker):
    return url_of(maker.run) in page.links, url_of(maker) in page.links, COMMIT in page.source


def test_a_result_links_to_the_run_commit_and_log_that_made_it(acme, owner, hit):
    job, maker = hit
    assert [leads_to(owner.get(url), maker) for url in (url_of(job), url_of(Memo))] == [(True, True, True)] * 2
    assert not any("download" in link for link in owner.get(url_of(job)).links)
    owner.post(url_of(job, "forget"))
    start_run(acme.state, {"make": []}).finish("make", resultDigest=job.result_digest, jobInputHash="inputs")
    assert leads_to(owner.get(url_of(job)), maker) == (True, True, True)


def test_the_maker_of_an_entry_from_the_last_release_is_found(owner, hit):
    job, maker = hit
    Job.objects.update(maker_key=None)
    Memo.objects.update(maker_key=None, git_commit=None)
    assert leads_to(owner.get(url_of(job)), maker) == (True, True, True)


def test_the_commit_outlives_the_run(owner, hit):
    job, maker = hit
    Run.objects.filter(pk=maker.run_id).update(retired=True)
    for page in map(owner.get, (url_of(job), url_of(Memo))):
        assert (leads_to(page, maker), "removed, after its retention" in page.text) == ((False, False, True), True)
