"""The package, installed in a clean environment outside the checkout. It needs a package index."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.installation import MANAGE

pytestmark = [pytest.mark.one_database, pytest.mark.lengthy]

CHECKOUT = MANAGE.parent
SOURCES = os.environ.get("TEST_INSTALL_FROM", "wheel" if os.environ.get("CI") else "").split()


def pip(python, *arguments):
    subprocess.run([python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_server_runs_a_plan_and_serves_the_console(new_installation, tmp_path, source):
    if source not in SOURCES:
        pytest.skip(f"Installing takes a minute, so it runs only with TEST_INSTALL_FROM={source}")
    package = f"git+file://{CHECKOUT}"
    if source == "wheel":
        pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT)
        (package,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip(tmp_path / "venv/bin/python", "install", "--no-compile", package)
    installation = new_installation()
    installation.program, installation.folder = [str(tmp_path / "venv/bin/orunbase")], tmp_path
    installation.env.pop("PYTHONPATH", None)
    with installation.serve() as server:
        assert "The run succeeded." in installation.run("demo", "--url", server.url, "--step", "0").stdout
        browser, welcome = server.api(), (installation.data_dir / "first-start.txt").read_text()
        form = {"username": "operator@localhost", "password": re.search(r"Password: (\S+)", welcome)[1]}
        form["csrfmiddlewaretoken"] = browser.get("/admin/login/").cookies["csrftoken"]
        home = browser.post("/admin/login/?next=/admin/", data=form, follow_redirects=True).text
        assert "1 succeeded" in home
        assets = re.findall(r'"(/static/[^"]+)"', home + browser.get("/api").text)
        assert {"/static/console/frame.css", "/static/console/reference.js"} < set(assets)
        for path in [*assets, "/static/console/vendor/dagre.min.js", "/v1/openapi.json"]:
            assert browser.get(path).status_code == 200, path


def test_the_deployment_checks_pass_with_an_https_address(new_installation):
    installation = new_installation(PUBLIC_URL="https://state.example.com")
    assert "no issues" in installation.run("check", "--deploy", "--fail-level", "WARNING").stdout
