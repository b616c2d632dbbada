"""The package, installed in a clean environment outside the checkout. It needs a package index."""

import re
import subprocess
import sys
import venv

import pytest

from tests.support.installation import MANAGE

pytestmark = [pytest.mark.one_database, pytest.mark.lengthy]

CHECKOUT = MANAGE.parent


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], check=True)


def wheel(folder):
    pip("wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    (file,) = folder.glob("*.whl")
    return file


def install(source, folder):
    """Into a new virtualenv in the folder."""
    venv.create(folder / "venv", symlinks=True)
    into = ["--python", folder / "venv/bin/python", "install"]
    pip(*into, "--no-compile", wheel(folder) if source == "wheel" else f"git+file://{CHECKOUT}")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_server_runs_a_plan_and_serves_the_console(new_installation, tmp_path, source):
    install(source, tmp_path)
    installation = new_installation()
    installation.program, installation.folder = [str(tmp_path / "venv/bin/orunbase")], tmp_path
    installation.env.pop("PYTHONPATH", None)
    with installation.serve(workers=1) as server:
        assert (
            "The run succeeded." in installation.run("demo", "--url", server.url, "--step", "0", "--weeks", "0").stdout
        )
        browser, welcome = server.api(), (installation.data_dir / "first-start.txt").read_text()
        form = {"username": "operator@localhost", "password": re.search(r"Password: (\S+)", welcome)[1]}
        form["csrfmiddlewaretoken"] = browser.get("/admin/login/").cookies["csrftoken"]
        home = browser.post("/admin/login/?next=/admin/", data=form, follow_redirects=True).text
        assert "1 succeeded" in home
        assets = re.findall(r'"(/static/[^"]+)"', home + browser.get("/api").text)
        assert {"/static/console/frame.css", "/static/console/finding.css"} < set(assets)
        for path in [*assets, "/static/console/vendor/dagre.min.js", "/v1/openapi.json"]:
            assert browser.get(path).status_code == 200, path


def test_the_deployment_checks_pass_with_an_https_address(new_installation):
    installation = new_installation(PUBLIC_URL="https://state.example.com")
    assert "no issues" in installation.run("check", "--deploy", "--fail-level", "WARNING").stdout


def test_metrics_without_a_temporary_folder_get_one_line(new_installation, tmp_path):
    installation = new_installation(METRICS_TOKEN="scrape")
    installation.env["TMPDIR"] = str(tmp_path / "absent")
    (line,) = installation.run("serve", "--port", "0", check=False).stderr.splitlines()
    assert "set TMPDIR" in line
