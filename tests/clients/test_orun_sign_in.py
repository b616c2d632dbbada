import json
import re
from datetime import timedelta
from pathlib import Path

import pytest

from links import ci_settings
from links.models import Link
from orunbase.accounts import project_roles, sign_in_settings
from orunbase.accounts.models import Login, RefreshToken
from orunbase.core import clock
from state.runs.models import Run
from tests.accounts.helpers import restrict
from tests.clients.orun import Orun, output_of
from tests.links import github
from tests.login.factors import Signer, with_password
from tests.login.helpers import Browser, works
from tests.secrets.helpers import Vault
from tests.support.tenant import Tenant


@pytest.fixture
def orun(tmp_path, request):
    """With no token, workspace or project in its environment."""
    cli = Orun(tmp_path, "", workspace=None, project=None)
    cli.env["ORUN_BACKEND_URL"] = request.getfixturevalue("server").url
    # Stands in for the desktop's browser, which the CLI would open.
    for name in ("xdg-open", "open"):
        (tmp_path / name).write_text("#!/bin/sh\n")
        (tmp_path / name).chmod(0o755)
    cli.env["PATH"] = f"{tmp_path}:{cli.env['PATH']}"
    return cli


def log_in(orun, person, *options, decision="approve", approve=None):
    process, printed = orun.start("auth", "login", *options), ""
    try:
        while not (url := re.search(r"http://\S+/cli/\S+", printed)):
            printed += (line := process.stdout.readline())
            assert line, printed
        code = re.search(r"Code: (\S+)", printed)
        send = approve or Browser(person).submit
        assert send(url[0], code=code[1] if code else "", decision=decision).status_code == 200
        return output_of(process, status=0 if decision == "approve" else 1)
    finally:
        process.kill()


def age_the_access_token(orun):
    file = next(Path(orun.env["HOME"]).rglob("credentials.json"))
    file.write_text(json.dumps(json.loads(file.read_text()) | {"accessTokenExpiry": "2020-01-01T00:00:00Z"}))


def test_browser_login_link_run_refresh_and_logout(orun, live):
    person = live.member()
    assert f"logged in as {person.email}" in log_in(orun, person, "--no-link")
    assert "acme/bakery" in orun("cloud", "link", "--workspace", "acme")
    assert Link.objects.get().creator_id == person.id
    first = orun("auth", "token").strip()

    age_the_access_token(orun)
    orun.plan("--env", "staging")
    assert "6 succeeded" in orun(*orun.run_arguments("day-1"))
    second = orun("auth", "token").strip()
    assert (second != first, RefreshToken.objects.count()) == (True, 2)

    assert "logged out" in orun("auth", "logout")
    assert not any(works(live.connect(), {"accessToken": token}) for token in (first, second))
    assert not Login.objects.live().exists()


def test_a_role_on_a_restricted_project_lets_a_viewer_link_and_run(orun, live):
    restrict(live)
    person, where = live.member("viewer"), {"ORUN_WORKSPACE": "acme", "ORUN_PROJECT": "bakery"}
    log_in(orun, person, "--no-link")
    orun.plan("--env", "staging")
    assert '"bakery" not found' in orun(*orun.run_arguments("outside"), status=1, **where)
    project_roles.give(live.access, live.project, person.email, "builder")
    assert "acme/bakery" in orun("cloud", "link", "--workspace", "acme")
    assert "6 succeeded" in orun(*orun.run_arguments("inside"))
    assert "set MINE" in orun("secrets", "set", "MINE", "--env", "staging", "--personal", input="my own", **where)
    project_roles.remove(live.access, live.project, person.email)
    assert "not linked" in orun(*orun.run_arguments("removed"), status=1)
    assert Run.objects.count() == 1


def test_device_login_links_the_repository_and_eight_commands_refresh_at_once(orun, live):
    assert "linked this repo → acme/bakery" in log_in(orun, live.member(), "--device", "--workspace", "acme")
    age_the_access_token(orun)
    for command in [orun.start("auth", "token") for _ in range(8)]:
        assert works(live.connect(), {"accessToken": output_of(command).strip()})
    assert Login.objects.live().count() == 1


def test_the_sign_in_rules_say_what_to_run_and_that_cures_it(orun, live):
    ada = Signer(with_password(live.member("admin")))
    Vault(live, "staging").set("KEY", "the-value")
    orun.env |= {"ORUN_WORKSPACE": "acme", "ORUN_PROJECT": "bakery"}
    reveal = ["secrets", "reveal", "KEY", "--env", "staging", "--break-glass", "--reason", "drill"]

    def log_in_again():
        log_in(orun, ada.user, "--no-link", approve=lambda url, **fields: ada.client.post(url, fields))

    log_in_again()
    sign_in_settings.change(live.access, requires_factor=True, recent_sign_in_minutes=5)
    assert re.search("requires a second factor.*orun auth login", orun(*reveal, status=1))
    ada.add_app()
    log_in_again()
    assert "the-value" in orun(*reveal)
    Login.objects.update(signed_in_at=clock.now() - timedelta(minutes=6))
    assert re.search("last 5 minutes.*orun auth login", orun(*reveal, status=1))


@pytest.mark.parametrize("options", [[], ["--device"]])
def test_a_denied_login_stops_the_cli(orun, live, options):
    assert "denied" in log_in(orun, live.member(), *options, decision="deny")
    assert not Login.objects.exists()


def test_a_workflow_runs_with_oidc_in_the_workspace_that_it_names_until_a_gate_is_set(orun, live, issuer):
    link = github.link(live)
    github.link(Tenant("rival", "bakery", live.connect))
    orun.plan("--env", "staging")
    orun.env |= issuer.job_variables()
    run = ["run", "--remote-state", orun.plan_file, "--runner", "local"]
    assert "execution.state.workspace" in orun(*run, status=1)
    with (orun.folder / "intent.yaml").open("a") as intent:
        intent.write("execution:\n  state:\n    workspace: acme\n")
    assert "6 succeeded" in orun(*run)
    assert Run.objects.get().jobs.filter(holder_id=link["id"]).count() == 6
    ci_settings.change_settings(live.access, live.project, allowed_ref_pattern="refs/tags/*")
    assert "refs/tags/*" in orun(*run, status=1)
