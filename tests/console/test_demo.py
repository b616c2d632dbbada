import pytest

from orunbase.accounts.models import Token
from state.runs.models import Run
from tests.support.programs import free_port


@pytest.mark.parametrize("with_token", [False, True])
def test_the_demo_runs_a_plan_with_several_runners(server, live, on_test_database, with_token):
    installation = on_test_database()
    if with_token:
        installation.env |= {"ORUN_TOKEN": live.key(), "ORUN_PROJECT": "bakery"}
    printed = installation.run("demo", "--url", server.url, "--org", "acme", "--step", "0.02").stdout
    run = Run.objects.get(project__slug="bakery" if with_token else "demo")
    assert (run.status, run.succeeded) == ("succeeded", 8)
    assert len({job.runner_id for job in run.jobs.all()}) > 1
    assert run.ulid in printed
    assert not Token.objects.filter(name__startswith="demo", revoked_at=None).exists()


@pytest.mark.one_database
def test_without_a_server_it_says_so_and_leaves_nothing(new_installation):
    installation = new_installation()
    result = installation.run("demo", "--url", f"http://127.0.0.1:{free_port()}", check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "orunbase serve" in result.stderr
    assert not installation.data_dir.exists()
