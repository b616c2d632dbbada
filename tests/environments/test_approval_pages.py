"""A deployment's page, Home, and what the gate changes on other pages."""

from datetime import timedelta

import pytest

from links.models import Link
from orunbase.core import clock
from state.deployments.models import Component, Deployment
from state.runs.models import Job, Run
from state.tfstate.models import State
from tests.console.helpers import Person, url_of
from tests.console.test_markup import MARKUP
from tests.environments.helpers import APPLY, PLAN, SHIP, Approver, deploy, deployment_of, outcome, pipeline, protect
from tests.links import github
from tests.tfstate import backend

pytestmark = pytest.mark.slow_on_postgres

OLD, NEW, TEST, WEB = "a" * 40, "b" * 40, "api.staging.test", "web.production.ship"


@pytest.fixture
def reviewer(acme):
    return Person(Approver(acme).user)


def page_of(run):
    return url_of(Deployment.objects.get(run_id=run.id, environment="production"))


def decisions_on(page):
    return [link.split("/")[-2] for link in page.links if link.endswith(("/approve/", "/reject/"))]


def waiting_run(acme, **rules):
    deploy(acme.state, git={"commit": OLD}).finish(SHIP)
    protect(acme, **{"approvals": 1, "planJobs": ["plan"], **rules})
    run = deploy(pipeline(acme, sha=NEW, run_id="4242"), {TEST: [], PLAN: [TEST], APPLY: [PLAN]})
    run.finish(TEST)
    run.claim(PLAN)
    run.append(PLAN, "1 to add")
    run.complete(PLAN)
    return run


def test_an_approver_sees_everything_and_approves(acme, reviewer):
    github.link(acme, projectSlug="bakery")
    run = waiting_run(acme)
    assert page_of(run) in reviewer.get("/admin/").links
    page = reviewer.get(page_of(run))
    assert Deployment.objects.get(run_id=run.id, environment="production").url.endswith(page.url)
    for said in (
        "Waits for 1 approval",
        "✓ verified",
        "baker in CI",
        "api aaaaaaa",
        f"{TEST} ✓ succeeded",
        "approve: you",
    ):
        assert said in page.text
    assert "https://github.com/acme/bakery/actions/runs/4242" in page.source
    assert "1 to add" in reviewer.get(next(link for link in page.links if "/text/" in link)).source
    assert (decisions_on(page), outcome(run, APPLY)) == (["approve", "reject"], "awaiting_approval")

    after = reviewer.submit(reviewer.get(page.url.replace("change", "approve")), comment="Looks right")
    assert ("Looks right" in after.text, outcome(run, APPLY)) == (True, "granted")
    assert decisions_on(reviewer.get(page.url)) == []
    assert "Waiting for your approval" not in reviewer.get("/admin/").text


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("github.com/acme/bakery", f"https://github.com/acme/bakery/compare/{OLD}...{NEW}"),
        ("gitlab.example.com/acme/food/bakery", f"https://gitlab.example.com/acme/food/bakery/-/compare/{OLD}...{NEW}"),
        ("bitbucket.org/acme/bakery", f"https://bitbucket.org/acme/bakery/branches/compare/{NEW}%0D{OLD}#diff"),
        ("git.example.com/acme/bakery", None),
    ],
)
def test_it_links_to_the_providers_comparison(acme, reviewer, remote, address):
    github.link(acme, f"https://{remote}.git", projectSlug="bakery")
    page = reviewer.get(page_of(waiting_run(acme)))
    assert {each["href"] for _, each in page.elements if "compare" in each.get("href", "")} == {address} - {None}


def test_a_commit_that_is_no_hash_makes_no_link(acme, reviewer):
    github.link(acme, projectSlug="bakery")
    deploy(acme.state, git={"commit": OLD}).finish(SHIP)
    page = reviewer.get(page_of(deploy(acme.state, git={"commit": "../../../other/repository"})))
    assert ("not verified" in page.text, "https://github.com" in page.source) == (True, False)


@pytest.mark.parametrize(
    ("role", "login", "offered", "why"),
    [
        ("builder", "someone", [], "is not an approver"),
        ("admin", "baker", ["reject"], "set this pipeline off"),
        ("admin", None, ["reject"], "No CI account is recorded"),
    ],
)
def test_whoever_may_not_approve_is_told_why(acme, role, login, offered, why):
    person, run = Person(Approver(acme, role, login).user), waiting_run(acme)
    page = person.get(page_of(run))
    assert (decisions_on(page), why in page.text) == (offered, True)
    assert "Waiting for your approval" not in person.get("/admin/").text
    refused = person.post(page.url.replace("change", "approve"))
    assert (refused.status, why in refused.text, outcome(run, APPLY)) == (403, True, "awaiting_approval")


def test_one_of_two_approvals_leaves_home_and_names_who_is_left(acme, reviewer):
    other, run = Approver(acme, login="other"), waiting_run(acme, approvals=2)
    page = reviewer.post(page_of(run).replace("change", "approve"))
    assert "You have approved it" in page.text
    assert f"1 of 2. Who can still approve: {other.user.name}" in page.text
    assert page_of(run) not in reviewer.get("/admin/").links
    assert page_of(run) in Person(other.user).get("/admin/").links
    assert other.user.name not in Person(acme.member("viewer")).get(page_of(run)).text


def test_a_rejected_job_has_no_retry_command(acme, reviewer):
    run = waiting_run(acme)
    page = reviewer.post(page_of(run).replace("change", "reject"), comment="Not today")
    assert ("rejected it: Not today" in page.text, decisions_on(page)) == (True, [])
    job = Job.objects.get(name=APPLY)
    for text in (reviewer.get(url_of(job)).text, reviewer.get(url_of(job.run)).text):
        assert ("Not today" in text, "--retry" in text) == (True, False)


def test_the_page_outlives_its_run(acme, reviewer):
    run = waiting_run(acme)
    url = page_of(run)
    Run.objects.all().delete()
    page = reviewer.get(url)
    assert ("after its retention" in page.text, "bbbbbbb" in page.text, decisions_on(page)) == (True, True, [])


def test_a_gated_job_says_what_it_waits_for_and_why_its_runner_left(acme, reviewer):
    run, jobs = waiting_run(acme), Job.objects.filter(name=APPLY)
    urls = [url_of(jobs.get()), url_of(jobs.get().run)]
    for page in map(reviewer.get, urls):
        assert "Waits for 1 approval, from admins and above" in page.text
        assert (page_of(run) in page.links, "already failed" in page.text) == (True, False)
    jobs.update(held_until=clock.now() - timedelta(minutes=1))
    for url in (*urls, page_of(run)):
        assert "already failed on another runner" in reviewer.get(url).text


def test_a_hold_that_a_failure_ended_is_not_blamed_on_the_gate(acme, reviewer):
    protect(acme)
    deploy(acme.state, {TEST: [], SHIP: [TEST]}).finish(TEST, "failed")
    Job.objects.filter(name=SHIP).update(held_until=clock.now() - timedelta(minutes=1))
    text = reviewer.get(url_of(Run.objects.get())).text
    assert ("Blocked until" in text, "stopped waiting" in text) == (True, False)


def test_markup_stays_text(acme, reviewer):
    github.link(acme, projectSlug="bakery")
    jobs = {f"{MARKUP}.production.plan": []}
    protect(acme, approvals=2, planJobs=["plan", MARKUP], allowedRefs=[f"refs/{MARKUP}"])
    run = deploy(pipeline(acme, f"refs/{MARKUP}", sha=MARKUP, actor=MARKUP, repository=MARKUP, run_id=MARKUP), jobs)
    run.claim(*jobs)
    Approver(acme, login="other").approve(run, comment=MARKUP)
    production = acme.project.environments.get(slug="production")
    reviewer.post(url_of(production, "freeze"), reason=MARKUP)
    for url in ("/admin/", page_of(run), url_of(production), url_of(Deployment)):
        page = reviewer.get(url)
        assert ("<blink" in page.text, "<blink" in page.source) == (True, False), url


def test_a_preview_is_marked_and_waits_for_nothing(acme, reviewer):
    protect(acme, approvals=1, others="preview")
    deploy(pipeline(acme, "refs/heads/feature"))
    text = reviewer.get(url_of(Run.objects.get())).text
    assert ("This run is a preview" in text, "Ready. No runner" in text) == (True, True)


def test_controls_that_a_protection_takes_from_a_builder_are_not_offered(acme, reviewer):
    github.link(acme, projectSlug="bakery")
    state = backend.Backend(acme, name="api/production")
    for serial in (1, 2):
        backend.ok(state.post(backend.document(serial)))
    backend.ok(state.lock("held"))
    deploy(pipeline(acme)).claim(SHIP)
    builder, guarded = Person(acme.member("builder")), {"cancel", "delete", "download", "restore", "unlock"}

    def offered(person):
        pages = (person.get(url_of(model.objects.get())) for model in (Run, Link, State))
        return {link.split("/")[-2] for page in pages for link in page.links} & guarded

    assert offered(builder) == guarded
    protect(acme)
    assert (offered(builder), offered(reviewer)) == (set(), guarded)
    for page in ("unlock", "restore"):
        assert "audited as a bypass" in reviewer.get(url_of(State.objects.get(), page)).text


def test_a_deployment_that_runs_a_job_does_not_wait_for_a_runner(acme, reviewer):
    protect(acme)
    run = deploy(pipeline(acme), {SHIP: [], WEB: []})
    assert "Waits for a runner" in reviewer.get(page_of(run)).text
    run.claim(SHIP)
    for url in (page_of(run), url_of(acme.project.environments.get(slug="production"))):
        assert "Waits for" not in reviewer.get(url).text


def test_an_approver_is_warned_of_what_a_later_run_has_taken(acme, reviewer):
    protect(acme, approvals=1)
    earlier, later = deploy(pipeline(acme, run_id="1"), {SHIP: [], WEB: []}), deploy(pipeline(acme, run_id="2"))
    Approver(acme, login="other").approve(later)
    later.claim(SHIP)
    text = reviewer.get(page_of(earlier)).text
    assert "A later run has begun to deploy api, so this one never will" in text
    assert "of this run failed" not in text


def test_a_freeze_is_told_once(acme, reviewer):
    run = waiting_run(acme)
    reviewer.post(url_of(acme.project.environments.get(slug="production"), "freeze"), reason="Stocktaking")
    assert reviewer.get(page_of(run)).text.count("Stocktaking") == 1
    assert reviewer.post(page_of(run).replace("change", "approve")).text.count("Stocktaking") == 1


def test_the_approval_form_names_every_component(acme, reviewer):
    protect(acme, approvals=1)
    run = deploy(pipeline(acme), {f"{name}.production.ship": [] for name in "abcde"})
    assert "a, b, c, d, e" in reviewer.get(page_of(run).replace("change", "approve")).text


def test_a_deployment_that_never_began_is_blocked_and_says_by_what(acme, reviewer):
    other = "docs.staging.test"
    run = deploy(acme.state, {TEST: [], other: [], SHIP: [TEST]})
    run.finish(other, "failed")
    run.finish(TEST, "failed")
    assert deployment_of(acme, run)["status"] == "failed"
    assert "blocked an earlier job failed production" in reviewer.get(url_of(Deployment, status="failed")).text
    assert "✕ failed staging" in reviewer.get(url_of(Deployment)).text
    assert "production ⊘ blocked" in reviewer.get(url_of(Run.objects.get())).text
    said = reviewer.get(page_of(run)).text
    assert f"⊘ blocked It never began. Blocked until {TEST} is retried and succeeds." in said
    run.finish(TEST)
    run.finish(SHIP, "failed")
    deployment_of(acme, run)
    assert f"✕ failed {SHIP} failed." in reviewer.get(page_of(run)).text


def test_a_component_that_is_live_from_a_failed_deployment_says_why(acme, reviewer):
    run = deploy(acme.state, {SHIP: [], WEB: []})
    run.finish(SHIP)
    run.finish(WEB, "failed")
    api, web = reviewer.get(url_of(Component, project=acme.project.id)).text.split(" web ")
    assert ("its own jobs passed, in a deployment that failed" in api, "own jobs" in web) == (True, False)
    assert "Live all the same: api. A component is live once all its own jobs" in reviewer.get(page_of(run)).text
