from datetime import timedelta

import pytest

from links.models import Link, TrustRule
from orunbase.accounts import projects
from orunbase.accounts.models import AuditEntry, Token, User
from orunbase.console.demo import history
from orunbase.console.management.commands.demo import MAX_WEEKS
from orunbase.core import clock
from orunbase.server.backups import verifying
from state.deployments.models import Deployment
from state.insights.models import Day
from state.runs import reporting
from state.runs.models import Job, Run
from state.tfstate import dead_locks
from state.tfstate.models import Version
from state.usage import quotas
from tests.catalog.helpers import names
from tests.records.helpers import Agent, ok
from tests.secrets.helpers import Vault
from tests.support.routes import everything_stored

pytestmark = pytest.mark.slow_on_postgres


@pytest.fixture
def demo(acme):
    return projects.create(acme.access, name="demo")


@pytest.mark.django_db(transaction=True)
def test_a_week_of_history_is_sound_and_harmless(acme, demo):
    began, unsent = clock.now(), AuditEntry.objects.filter(unsent=True)
    to_send = set(unsent)
    said = history.make(demo, 1)

    assert said == f"It has {demo.runs.count()} runs."
    assert [problem for finding in verifying.verify() for problem in finding.problems] == []
    assert began - timedelta(days=8) < demo.runs.earliest("created_at").created_at < began - timedelta(days=6)
    assert demo.runs.filter(finished_at__lt=began).count() == Run.objects.count()
    assert set(demo.runs.values_list("status", flat=True)) == {"succeeded", "failed", "canceled"}
    assert Job.objects.filter(memoized=True).exists()
    assert Job.objects.filter(attempt=2, status="succeeded").exists()
    assert {each.pipeline["event"] for each in Deployment.objects.all()} == {"push", "pull_request", "schedule"}
    assert Version.objects.exists()
    assert not Version.objects.filter(job_id="").exists()
    assert AuditEntry.objects.filter(action="secret.served").exists()
    assert demo.runs.count() > 20
    assert not demo.runs.filter(ci_login=None).exists()
    assert sum(day.passed + day.failed + day.stopped for day in Day.objects.all()) == demo.runs.count()

    reporting.report_news(), reporting.report_quiet_runs(), dead_locks.announce()
    assert set(unsent.all()) == to_send
    assert (Token.objects.count(), User.objects.count(), TrustRule.objects.count()) == (0, 0, 0)
    assert list(Link.objects.values_list("remote_url", "provider_repo_id")) == [("git.example.com/demo/shop", "")]
    assert not AuditEntry.objects.filter(created_at__lt=began - timedelta(minutes=1)).exclude(project=demo).exists()
    assert len(names(acme)) == 6
    assert acme.organization.records.count() == 8
    assert clock.now() >= began


def test_a_quota_stops_the_history_and_says_so(acme, demo):
    quotas.change(acme.access, {quotas.RUNS_PER_DAY: 1})
    said = history.make(demo, 1)
    assert said.startswith("The history stops after 1 run, on ")
    assert "1 of 1 runs today" in said
    assert demo.runs.get().status == "succeeded"
    assert quotas.used(acme.organization, quotas.RUNS_PER_DAY) == 0


def test_a_history_that_cannot_begin_leaves_the_project_empty(acme, demo):
    quotas.change(acme.access, {quotas.STORED_BYTES: 1})
    assert "has no room for this" in history.make(demo, 1)
    assert history.is_empty(demo)


def test_a_real_board_gets_no_agents(acme):
    ok(Agent(acme).put("heartbeats/real.json"), 201)
    before = everything_stored()
    history.agents.add(acme.organization)
    assert everything_stored() == before


@pytest.mark.slow
@pytest.mark.one_database  # in a test's one transaction, PostgreSQL never gathers statistics or clears old rows
def test_the_longest_history_goes_through(demo):
    assert history.make(demo, MAX_WEEKS) == f"It has {demo.runs.count()} runs."
    assert demo.terraform_states.locked().count() == 1


@pytest.mark.slow
def test_the_command_gives_history_once_and_only_to_an_empty_project(server, live, on_test_database):
    def run_demo(org, **variables):
        installation = on_test_database()
        installation.env |= variables
        return installation.run("demo", "--url", server.url, "--org", org, "--step", "0", "--weeks", "1", check=False)

    assert "Giving demo 1 week of history…\nIt has " in run_demo("acme").stdout
    count = Run.objects.count()
    assert "demo is in use already" in run_demo("acme").stdout
    assert Run.objects.count() == count + 1
    assert "--weeks needs the database" in run_demo("acme", ORUN_TOKEN=live.key()).stderr
    assert "All is sound" in on_test_database().run("verify").stdout


def test_a_project_with_a_secret_of_its_own_is_not_empty(acme, demo):
    acme.enter(demo)
    assert history.is_empty(demo)
    Vault(acme, "staging").set("REAL", "value")
    assert not history.is_empty(demo)
