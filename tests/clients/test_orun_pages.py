"""What the console makes of the real CLI's runs."""

import re

import pytest

from orunbase.core.run_ids import run_id_for
from state.runs.models import Job, Run
from tests.clients.orun import Orun, output_of
from tests.clients.test_orun_runs import IN_ORDER
from tests.console.helpers import Person, url_of
from tests.links import github

SHA = "abc1234" + "0" * 33


@pytest.fixture
def orun(tmp_path, request):
    cli = Orun(tmp_path, "")
    cli.env["ORUN_BACKEND_URL"] = request.getfixturevalue("live").api.root
    cli.plan("--env", "staging")
    return cli


def page_of(person, exec_id):
    return person.get(url_of(Run.objects.get(ulid=run_id_for(exec_id))))


def test_a_pull_requests_failure_and_its_memoized_job_are_explained(orun, live, issuer):
    github.link(live)
    admin = Person(live.member("admin"))
    orun(*orun.run_arguments("laptop"), ORUN_TOKEN=live.key())
    first = page_of(admin, "laptop")
    assert re.search(r"Branch main ↗ not verified Commit \w{7} ↗ not verified", first.text), first.text
    assert "to polling" not in first.text

    ref = "refs/pull/12/merge"
    claims = {"ref": ref, "sha": SHA, "event_name": "pull_request", "head_ref": "fix-oven", "actor": "baker"}
    orun.env |= issuer.job_variables(**claims) | {"GITHUB_SHA": SHA, "GITHUB_REF": ref}
    orun("run", "--remote-state", orun.plan_file, "--runner", "local", status=1, BAKERY_FAIL="shopfront")
    text = page_of(admin, "gha_7_1").text
    assert re.search(r"PR #12 fix-oven · abc1234 .*Why it failed .*shopfront.staging.ship ✕ failed", text), text
    assert re.search("step release: exit status 3 .* the oven is cold .* On main It last passed", text), text
    assert text.count("✓ verified") == 3
    made, used = Job.objects.filter(name="recipes.staging.ship").order_by("pk")
    assert {url_of(made), first.url} <= set(admin.get(url_of(used)).links)


@pytest.mark.slow
def test_a_matrix_that_polled_offers_claim_wait_which_ends_that(orun, live):
    orun.env["ORUN_TOKEN"], admin = live.key(), Person(live.member("admin"))

    def matrix(exec_id):
        slow = {"BAKERY_SLOW": "orders", "BAKERY_SECONDS": "3"}
        for lane in [orun.start(*orun.run_arguments(exec_id, job), **slow) for job in reversed(IN_ORDER)]:
            output_of(lane)
        return page_of(admin, exec_id)

    (switch,) = (link for link in matrix("polled").links if link.endswith("/claim_wait/"))
    assert "Claim wait is on now" in admin.post(switch).text
    assert "to polling" not in matrix("held").text
