import pytest

from orunbase.accounts import projects
from state.insights.models import Day
from state.runs import reporting
from state.runs.models import Run
from tests.accounts.helpers import restrict
from tests.console.helpers import Person, url_of
from tests.insights.helpers import count
from tests.runs.helpers import start_run

pytestmark = pytest.mark.slow_on_postgres


def test_it_opens_on_the_project_that_ran_last_and_says_when_it_is_behind(acme, time):
    viewer = Person(acme.member("viewer"))
    acme.enter(projects.create(acme.access, name="shop"))
    assert "No run has been counted in these 7 days" in viewer.get(url_of(Day)).text
    time.work(start_run(acme.state, {"test": []}), "test", 5)
    reporting.report_quiet_runs()
    time.wait(minutes=2)
    assert "Insights of acme/shop" in (text := viewer.get(url_of(Day)).text)
    assert "still being counted" in text
    count()
    assert "still being counted" not in viewer.get(url_of(Day)).text


def test_a_project_out_of_reach_and_an_unknown_period_are_not_found(acme, rival):
    viewer = Person(acme.member("viewer"))
    viewer.get(url_of(Day, project=rival.project.id), 404)
    viewer.get(url_of(Day, days=8), 404)
    viewer.get(url_of(Day, project=acme.project.id, days=90))
    restrict(acme)
    viewer.get(url_of(Day, project=acme.project.id), 404)
    assert "bakery" not in viewer.get(url_of(Day)).text


def test_job_ids_stay_text_and_production_is_listed_among_many_environments(acme, time, insights):
    odd = '<b>"it\'s" 100% \\ é'
    jobs = [f"api.{name}.ship" for name in (*(f"pr-{number}" for number in range(11)), "production")]
    run = start_run(acme.state, dict.fromkeys([odd, *jobs], ()))
    time.work(run, odd, 9)
    for job in jobs:
        time.work(run, job, 1)
    count()
    page = insights()
    assert page.table("slowest-jobs")[0][0] == odd
    assert "<b>" not in page.page.source
    assert page.table("environments")[0][0] == "production"
    assert "These are 10 of the 12 that were deployed." in page.page.text


def test_a_failed_run_says_how_often_its_job_has_flaked(acme, rival, time):
    def ran(tenant, job, commit, *outcomes):
        for outcome in outcomes:
            run = start_run(tenant.state, {job: []}, git={"commit": commit * 40})
            time.work(run, job, 5, outcome)
        count()
        return url_of(Run.objects.get(ulid=run.id))

    time.go_to(30)
    ran(acme, "test", "a", "failed", "succeeded")
    time.go_to(0, hour=0)
    viewer = Person(acme.member("viewer"))
    ran(acme, "lint", "b", "failed", "succeeded")
    ran(rival, "test", "b", "failed", "succeeded")
    assert "Lately" not in viewer.get(ran(acme, "test", "c", "failed")).text
    ran(acme, "test", "d", "failed", "succeeded")
    ran(acme, "test", "e", "succeeded", "failed")
    page = viewer.get(ran(acme, "test", "f", "failed"))
    assert "Lately It has flaked 2 times in the last 30 days" in page.text
    assert url_of(Day, project=acme.project.id, days=30) in page.links
