"""Why a run failed, and what polling cost it."""

import re
from datetime import timedelta
from html import unescape

import pytest

from orunbase.accounts import projects
from orunbase.accounts.models import AuditEntry, Project
from orunbase.core import clock
from orunbase.core.run_ids import run_id_for
from state.insights import counting
from state.insights.models import Day
from state.runs.models import Job, Run
from tests.console.helpers import Page, Person, url_of
from tests.environments.helpers import pipeline, protect
from tests.runs.helpers import bare, start_run
from tests.support.tenant import Tenant

pytestmark = pytest.mark.slow_on_postgres


def row(run):
    return Run.objects.get(ulid=run.id)


def ran(api, outcome, commit="a", branch="fix", dirty=False, **fields):
    run = start_run(
        api, {"test": []}, git={"commit": commit * 40, "ref": f"refs/heads/{branch}", "dirty": dirty}, **fields
    )
    run.finish("test", outcome)
    return run


def cause(person, run):
    """The page with only that section, which must be its first."""
    page = person.get(url_of(row(run)))
    first = re.search("<section .*?</section>", page.source, re.DOTALL)[0]
    assert "Why it failed" in first
    page.response.content = first
    return Page(page.url, page.response)


def cited(page):
    return [Run.objects.get(pk=found[1]).ulid for link in page.links if (found := re.search("/run/([0-9]+)/", link))]


def test_it_opens_on_the_first_failure_with_the_end_of_its_last_attempts_log(acme, owner):
    run = start_run(acme.state, {"a": [], "z": []})
    run.claim("z")
    run.append("z", "from the first attempt\n")
    bare(run.complete("z", outcome="failed"))
    run.claim("z", retry=True)
    run.append("z", "10%\r100%\r\n\x1b]0;title\x07\x1bkwindow\x1b\\\x1b[31m<b>no\x00 oven</b>")
    run.append("z", "\x1b[0m \ud800\n")
    bare(run.complete("z", 2, "failed", errorText="step bake: exit status 3"))
    run.finish("a", "failed", errorText="a later error")
    Job.objects.filter(name="a").update(finished_at=clock.now() + timedelta(seconds=1))
    page = cause(owner, run)
    assert re.search(
        r"z ✕ failed after .* on runner-1, at attempt 2 step bake: exit status 3 .* Also failed a$", page.text
    )
    assert unescape(re.search('its log">(.*?)</pre>', page.source, re.DOTALL)[1]) == "100%\n<b>no oven</b> ?"
    assert f"{url_of(Job.objects.get(name='z'))}#end" in page.links
    for name in "az":
        run.finish(name)
    assert "Why it failed" not in owner.get(url_of(row(run))).text


def test_a_long_log_and_a_long_error_are_cut(acme, owner):
    run = start_run(acme.state, {"a": []})
    run.claim("a")
    run.append("a", "".join(f"line-{number}\n" for number in range(50_000)))
    run.append("a", "x" * 5000)
    bare(run.complete("a", outcome="failed", errorText="e" * 4000))
    page = cause(owner, run)
    assert re.findall("line-([0-9]+)", page.text) == [str(number) for number in range(49_986, 50_000)]
    assert len(page.text) < 3000


def test_it_says_whether_the_job_passed_on_the_same_commit(acme, owner):
    ran(acme.state, "succeeded", commit="b")
    ran(acme.state, "succeeded", dirty=True)
    ran(acme.state, "succeeded", labels={"dryRun": "true"})
    ran(Tenant("other", "shop").state, "succeeded")
    ran(pipeline(acme, "refs/heads/fix", sha="c" * 40), "succeeded")
    first = ran(acme.state, "failed")
    assert "On this commit No other run ran this job to its end." in cause(owner, first).text
    second = ran(acme.state, "failed")
    assert ("and also failed" in cause(owner, second).text, cited(cause(owner, second))) == (True, [first.id])
    passed = ran(acme.state, "succeeded")
    assert ("may be flaky" in cause(owner, second).text, cited(cause(owner, second))) == (True, [passed.id])
    assert "but this run had uncommitted changes" in cause(owner, ran(acme.state, "failed", dirty=True)).text


@pytest.mark.parametrize("default", ["main", "master"])
def test_it_says_when_the_job_last_passed_on_the_default_branch(acme, owner, default):
    run = ran(acme.state, "failed")
    ran(acme.state, "succeeded", "b", "develop")
    broken = ran(acme.state, "failed", "c", default)
    assert f"On {default} It has not passed in any recent run. It also failed there" in cause(owner, run).text
    ran(acme.state, "succeeded", "d", default)
    last = ran(acme.state, "succeeded", "e", default)
    assert cited(cause(owner, run)) == [last.id]
    broken = ran(acme.state, "failed", "f", default)
    assert cited(cause(owner, run)) == [last.id, broken.id]
    assert re.search(f"On {default} It last passed .* ago ?, in {default} · eeeeeee", cause(owner, run).text)


def test_a_failed_run_offers_to_cancel_only_what_is_left(acme, owner):
    run = start_run(acme.state, {"a": [], "b": ["a"]})
    assert "Cancel the run" in owner.get(url_of(row(run))).text
    run.finish("a", "failed")
    assert "Cancel what is left" in owner.get(url_of(row(run))).text


def timed(api, **jobs):
    """A finished run. Each job has its dependencies, its runner, and the seconds at which it started and ended."""
    run = start_run(api, {name: job[0] for name, job in jobs.items()})
    for name in jobs:
        run.finish(name)
    created = row(run).created_at
    for name, (_, runner, *span) in jobs.items():
        started_at, finished_at = (created + timedelta(seconds=each) for each in span)
        row(run).jobs.filter(name=name).update(runner_id=runner, started_at=started_at, finished_at=finished_at)
    return run


def lost(person, run):
    found = re.search(
        r"lost about (.*?) to polling\. On its critical path, (\d+) job", person.get(url_of(row(run))).text
    )
    return found and found.groups()


def test_polling_counts_only_sleeps_on_the_critical_path(acme, owner):
    run = timed(
        acme.state,
        root=([], "1", 5, 10),
        slept=(["root"], "2", 14, 20),  # 4 s
        aside=(["root"], "3", 19, 21),
        came_late=(["slept"], "4", 80, 90),
        other_work=([], "5", 0, 95),
        was_busy=(["came_late"], "5", 95.8, 100),
        at_once=(["was_busy"], "6", 100.05, 110),
        slept_long=(["at_once"], "7", 125, 130),  # 15 s
    )
    assert lost(owner, run) == ("19 s", "2")
    Job.objects.filter(name="slept_long").update(attempt=2)
    assert lost(owner, run) == ("4.0 s", "1")
    assert lost(owner, timed(acme.state, a=([], "1", 0, 1), b=(["a"], "2", 2, 3))) is None


def test_insights_adds_up_what_the_last_runs_lost(acme, owner):
    for slept in (4, 0, 15):
        run = row(timed(acme.state, a=([], "1", 0, 1), b=(["a"], "2", 1 + slept, 20)))
    counting.count_afresh(acme.project)
    page = owner.get(url_of(Day))
    assert "2 of the last 3 runs lost time to polling, about 19 s in all" in page.text
    assert url_of(run, "claim_wait") in page.links
    assert url_of(run, "claim_wait") not in Person(acme.member("builder")).get(url_of(Day)).links
    owner.post(url_of(run, "claim_wait"))
    assert "to polling" not in owner.get(url_of(Day)).text


def test_an_admin_is_offered_claim_wait(acme, owner):
    jobs = {"a": ([], "1", 0, 1), "b": (["a"], "2", 9, 10)}
    run, builder = row(timed(acme.state, **jobs)), Person(acme.member("builder"))
    url, page = url_of(run, "claim_wait"), builder.get(url_of(run))
    assert ("An admin can end that" in page.text, url in page.links, builder.post(url).status) == (True, False, 403)
    assert Person(Tenant("other", "shop").member("owner")).post(url).status == 404
    assert url in owner.get(url_of(run)).links
    assert re.search("What you gain .* What you risk .* 30 minutes", owner.get(url).text)
    page = owner.post(url)
    assert ("Claim wait is on now" in page.text, url in page.links) == (True, False)
    assert Project.objects.get(pk=acme.project.pk).claim_wait_seconds == 1800
    assert AuditEntry.objects.filter(action="project.claim_wait_set", actor_id=owner.user.id).count() == 1
    projects.set_claim_wait(acme.access, acme.project, 60)
    owner.post(url)
    assert Project.objects.get(pk=acme.project.pk).claim_wait_seconds == 60
    assert lost(owner, timed(acme.state, **jobs)) is None


def test_a_wait_at_the_gate_is_not_polling(acme, owner):
    protect(acme)
    jobs = {"api.production.a": ([], "1", 0, 1), "api.production.b": (["api.production.a"], "2", 9, 10)}
    assert lost(owner, timed(pipeline(acme), **jobs)) is None


@pytest.mark.parametrize(("name", "shown"), [("gha_42_3", "gha_42_3"), ("42", "42"), ("nightly-42", "NAME")])
def test_a_retry_command_has_the_name_that_a_pipeline_usually_gives_its_run(acme, owner, name, shown):
    run = ran(pipeline(acme, run_id="42"), "failed", runId=run_id_for(name))
    for page in (row(run), Job.objects.get()):
        assert f"--exec-id {shown} --job test --retry" in owner.get(url_of(page)).text
