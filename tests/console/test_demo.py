import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from orunbase.accounts.models import Token
from state.deployments.models import Component, Deployment
from state.runs.models import Job, Run
from tests.console.helpers import Person, url_of
from tests.support.programs import free_port


@pytest.mark.slow_on_postgres
@pytest.mark.parametrize("with_token", [False, True])
def test_the_demo_runs_a_plan_with_several_runners(server, live, on_test_database, with_token):
    installation = on_test_database()
    if with_token:
        installation.env |= {"ORUN_TOKEN": live.key(), "ORUN_PROJECT": "bakery"}
    printed = installation.run("demo", "--url", server.url, "--org", "acme", "--step", "0.02", "--weeks", "0").stdout
    run = Run.objects.get(project__slug="bakery" if with_token else "demo")
    assert (run.status, run.succeeded) == ("succeeded", 8)
    assert len({job.runner_id for job in run.jobs.all()}) > 1
    assert run.ulid in printed
    assert not Token.objects.filter(name__startswith="demo", revoked_at=None).exists()


@pytest.mark.parametrize(
    ("verb", "ending"),
    [
        pytest.param("approve", "succeeded", marks=pytest.mark.slow_on_postgres),
        pytest.param("reject", "failed", marks=pytest.mark.slow_on_sqlite),
    ],
)
def test_the_gated_demo_waits_for_a_decision(server, live, on_test_database, verb, ending):
    admin, held = Person(live.member("admin")), Job.objects.filter(held_until__isnull=False)
    with ThreadPoolExecutor() as pool:
        demo = pool.submit(
            on_test_database().run,
            "demo",
            "--gated",
            "--url",
            server.url,
            "--org",
            "acme",
            "--step",
            "0",
            "--weeks",
            "0",
        )
        while not (held.exists() or demo.done()):
            time.sleep(0.1)
        deployment = Deployment.objects.filter(environment="production").latest("run_key")
        overview = admin.get(url_of(Component)).text
        admin.post(url_of(deployment, verb), comment="As I said")
    assert all(mark in overview for mark in ("staging is ahead", "a later deploy failed", "1 to approve"))
    printed = demo.result().stdout
    assert f"{server.url}{url_of(deployment)}" in printed
    assert printed.endswith(f"the deployment: As I said\nThe run {ending}.\n")


@pytest.mark.one_database
def test_the_gated_demo_leaves_a_real_project_alone(server, live, on_test_database):
    installation = on_test_database()
    installation.env |= {"ORUN_TOKEN": live.admin_key, "ORUN_PROJECT": "bakery"}
    result = installation.run("demo", "--gated", "--url", server.url, "--org", "acme", check=False)
    assert (result.returncode, "runs only in 'demo'" in result.stderr) == (1, True)
    assert (Run.objects.count(), live.project.protections.count()) == (0, 0)


@pytest.mark.one_database
def test_without_a_server_it_says_so_and_leaves_nothing(new_installation):
    installation = new_installation()
    result = installation.run("demo", "--url", f"http://127.0.0.1:{free_port()}", check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "orunbase serve" in result.stderr
    assert not installation.data_dir.exists()
