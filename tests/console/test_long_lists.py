"""A page must read no more rows when there is more history, and must still lead to all of it."""

import copy
import re
from datetime import timedelta
from html import unescape
from urllib.parse import urljoin

import pytest
from django.db import connection
from django.utils.module_loading import autodiscover_modules

from orunbase.accounts.models import AuditEntry, Organization
from orunbase.console.admin import organizations
from orunbase.core import duties, sql
from orunbase.core.ids import new_id
from orunbase.core.run_ids import run_id_for
from orunbase.ui import lists
from state.deployments.models import Deployment, Part
from state.gc.models import Storage
from state.policies.models import Decision
from state.runs.models import Job, Run, RunEnvironment
from state.usage import totals
from tests.console.helpers import Person, url_of
from tests.environments.helpers import deploy
from tests.support.http import data

AT_ONCE, IN_A_PART, OLDER = 10, 40, 400


def like(row, **changes):
    row = copy.copy(row)
    vars(row).update(changes)
    return row


class History:
    """Each run is a day older than the last, with its deployment and an audit entry."""

    def __init__(self, tenant):
        deploy(tenant.state, git={"commit": "c" * 40, "ref": "refs/heads/main"})
        self.admin, self.days = Person(tenant.member("admin")), 0
        self.deployment, self.run = Deployment.objects.get(), Run.objects.get()
        self.entry = AuditEntry(organization=tenant.organization, actor_id="usr_1", action=Decision.SERVED)
        self.admin.get(url_of(Deployment))

    def add(self, count, branch="main", commit="c" * 40, component="api"):
        """Returns the last run's id."""
        runs, deployments, entries, parts, environments = rows = [], [], [], [], []
        for day in range(self.days + 1, self.days + count + 1):
            ulid, key = run_id_for(f"day-{day}"), new_id("dep")
            same = {"created_at": self.run.created_at - timedelta(days=day), "git_commit": commit, "git_ref": branch}
            runs.append(like(self.run, id=-day, ulid=ulid, branch=branch, unreported=False, log_chunks=1, **same))
            deployments.append(like(self.deployment, id=key, run_key=-day, run_id=ulid, **same))
            entries.append(like(self.entry, id=-day, target=branch))
            parts.append(Part(deployment_id=key, component=component))
            environments.append(RunEnvironment(run_id=-day, name="production"))
        for each in rows:
            type(each[0])._base_manager.bulk_create(each)
        self.days += count
        return ulid

    def follow(self, page, label):
        (query,) = re.findall(f'href="([^"]*)">{label}<', page.source)
        return self.admin.get(urljoin(page.url, unescape(query)))


@pytest.fixture
def history(acme, monkeypatch):
    monkeypatch.setattr(lists, "SEARCHED_AT_ONCE", AT_ONCE)
    monkeypatch.setattr(lists, "SEARCHED_IN_A_PART", IN_A_PART)
    return History(acme)


def _rows_in(plan):
    read = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return read + sum(map(_rows_in, plan.get("Plans", ())))


def work_of(action):
    """SQLite's steps, or the rows that PostgreSQL's plans pass along or discard."""
    if not sql.POSTGRES:
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        try:
            action()
        finally:
            connection.connection.set_progress_handler(None, 0)
        return len(steps)
    sql.execute("ANALYZE runs_run, runs_job, runs_runenvironment, deployments_deployment, deployments_part")
    sql.execute("ANALYZE accounts_auditentry")
    sql.execute("SET LOCAL enable_seqscan = off")  # tables as small as these are not worth an index
    plans = []

    def explain(execute, statement, params, *rest):
        if statement.startswith("SELECT"):
            plans.append(sql.row(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", *params)[0][0]["Plan"])
        return execute(statement, params, *rest)

    with connection.execute_wrapper(explain):
        action()
    return sum(map(_rows_in, plans))


def test_searches_and_the_delete_page_read_no_more_of_a_longer_history(acme, history, monkeypatch):
    monkeypatch.setattr(organizations, "MANY", AT_ONCE)
    monkeypatch.setattr(totals, "MANY_CHUNKS", 1)
    history.add(2 * AT_ONCE)
    history.add(1, branch="rare", commit="abcdef1" + "0" * 33, component="rare")
    urls = [
        *(url_of(model, q="nothing") for model in (Run, Deployment, AuditEntry, Decision)),
        *(url_of(model, q=term) for model in (Run, Deployment) for term in ("abcdef1", "day-21", "rare")),
        *(url_of(Run, **{box: text}) for box in ("branch", "environment") for text in ("nothing", "rare")),
        *(url_of(Deployment, component=text) for text in ("nothing", "rare")),
        url_of(Deployment, environment="nothing"),
        *(url_of(Run, person=person) for person in ("@me", "nobody")),
        url_of(Run, q="#12"),
        url_of(Run, q="nothing", project=acme.project.id),
        url_of(Storage),
        url_of(Storage.objects.get(pk=acme.project.pk)),
        url_of(acme.organization, "delete"),
    ]
    owner = Person(acme.member("owner"))
    owner.get(urls[-1])

    def work():
        return {url: work_of(lambda url=url: owner.get(url)) for url in urls}

    history.add(OLDER)
    before = work()
    history.add(OLDER)
    assert {url: more for url, now in work().items() if (more := now - before[url]) >= OLDER / 2} == {}
    assert f"Runs More than {AT_ONCE} Deployments More than {AT_ONCE}" in owner.get(urls[-1]).text


@pytest.mark.skipif(sql.POSTGRES, reason="PostgreSQL picks its plans by statistics")
def test_no_duty_reads_more_of_a_longer_history(acme, history):
    autodiscover_modules("duties")
    Organization.objects.update(run_retention_days=3 * OLDER)

    def work():
        return {duty.name: work_of(duty.work) for duty in duties.registered}

    history.add(OLDER)
    work()
    before = work()
    history.add(OLDER)
    assert {name: more for name, now in work().items() if (more := now - before[name]) >= OLDER / 2} == {}


@pytest.mark.parametrize("model", [Run, Deployment, AuditEntry, Decision])
def test_a_search_says_where_it_stopped_and_leads_to_every_match_once(history, model):
    history.add(3 * AT_ONCE, branch="fix-oven")
    history.add(2 * AT_ONCE)
    history.add(1, branch="old-stove")

    def matches(page):
        return page.source.count("<tr>") - page.source.count("<thead>")

    pages = [history.admin.get(url_of(model, q="OVEN"))]
    while "Search further back" in pages[-1].text:
        assert f"This page searched {AT_ONCE} rows. Older ones may match too." in pages[-1].text
        pages.append(history.follow(pages[-1], "Search further back"))
    assert max(map(matches, pages)) == AT_ONCE
    assert sum(map(matches, pages)) == 3 * AT_ONCE

    first = history.admin.get(url_of(model, q="stove"))
    assert "No match so far." in first.text
    part = history.follow(first, "Search all")
    assert f"This page searched {IN_A_PART} rows." in part.text
    last = history.follow(part, "Search further back")
    assert (matches(part), matches(last), "may match" in last.text) == (0, 1, False)


def test_ids_commits_branches_and_components_are_found_at_any_age(history):
    history.add(2 * AT_ONCE)
    ulid = history.add(1, branch="refs/tags/v1", commit="abcdef1" + "0" * 33, component="oven")
    history.add(1, branch="v10", commit="1234567" + "0" * 33)
    terms = ulid, ulid[:8].lower(), "day-21", "ABCDEF1", "v1"
    urls = [*(url_of(Run, q=term) for term in terms), url_of(Run, branch="v1"), url_of(Deployment, component="oven")]
    for url in [*urls, *(url_of(Deployment, q=term) for term in terms if term != terms[1])]:
        assert "abcdef1" in history.admin.get(url).text.replace(url.partition("=")[2], ""), url
    assert "1234567" not in history.admin.get(url_of(Run, branch="v1", all="")).text


def test_a_garbage_report_reads_no_job_without_a_result(acme, history):
    def report():
        assert data(acme.state.get("/gc/report"))["report"]["reachableObjects"] == 1

    before, job = work_of(report), Job.objects.get()
    Job.objects.bulk_create(like(job, id=None, name=f"job-{number}") for number in range(OLDER))
    assert work_of(report) < before + OLDER / 2
