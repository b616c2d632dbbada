import pytest
from playwright.sync_api import expect

from state.runs.models import Job
from tests.console.helpers import url_of
from tests.login.helpers import Attempt, works
from tests.runs.helpers import start_run
from tests.support.http import data
from tests.tfstate.backend import Backend, document, ok

pytestmark = pytest.mark.one_database


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name, exact=True).first.click()


def test_making_a_token_and_using_it(page, live):
    follow(page, "Tokens", "Create an API key")
    page.get_by_label("Name", exact=True).fill("deploys")
    page.get_by_label("Records that it may read").fill("claims//shop")
    expect(page.locator("#id_read_scopes_error")).to_contain_text("claims/")
    page.get_by_label("Records that it may read").fill("heartbeats")
    expect(page.locator("#id_read_scopes_error")).to_be_empty()
    page.get_by_role("button", name="Create an API key").click()
    secret = page.locator("pre").first.inner_text()
    assert data(live.state_as(secret).get("/runs"))["runs"] == []
    follow(page, "Done")
    expect(page.get_by_role("row", name="deploys")).to_contain_text("reads heartbeats")
    assert secret not in page.content()


def test_linking_a_repository(page, live):
    follow(page, "Links", "Link a repository")
    page.get_by_label("Remote").fill("git@github.com:acme/shop.git")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="github.com/acme/shop")).to_be_visible()
    assert "github.com/acme/shop" in live.api.get(f"{live.org_path}/cli/links").text


def test_a_run_appears_and_finishes_without_reloading(page, live):
    follow(page, "Activity")
    run = start_run(live.state, {"build": [], "ship": ["build"]}, git={"ref": "fix-oven"})
    follow(page, "fix-oven")
    expect(page.locator(".ob-graph a", has_text="ship")).to_contain_text("queued")
    page.evaluate("window.neverReloaded = true")
    run.finish("build")
    run.finish("ship")
    expect(page.locator(".ob-graph a", has_text="ship")).to_contain_text("succeeded")
    expect(page.locator(".ob-facts .ob-status")).to_contain_text("succeeded")
    expect(page.get_by_role("img", name="On the critical path")).to_have_count(2)
    assert page.evaluate("window.neverReloaded")
    follow(page, "Home")
    expect(page.get_by_role("img", name="1 succeeded")).to_be_visible()


def test_a_log_follows_in_colour_and_markup_stays_text(page, live):
    run = start_run(live.state, {"build": []})
    run.claim("build")
    run.append("build", "\x1b[31mred\x1b[0m <img src=x onerror=alert(1)>\n")
    page.goto(url_of(Job.objects.get()))
    log = page.get_by_role("log")
    expect(log.locator(".ansi-red-fg")).to_have_text("red")
    run.append("build", "a later line\n")
    expect(log).to_contain_text("<img src=x onerror=alert(1)>\na later line")
    with page.expect_download() as saved:
        follow(page, "Download")
    assert saved.value.path().read_text() == run.job_log("build")["content"]


def test_canceling_a_run_by_keyboard_alone(page, live):
    run = start_run(live.state, {"build": []}, git={"ref": "fix-oven"})
    for role, name in [
        ("link", "Activity"),
        ("link", "fix-oven"),
        ("link", "Cancel the run"),
        ("button", "Cancel the run"),
    ]:
        control = page.get_by_role(role, name=name)
        control.wait_for()
        for _ in range(60):
            page.keyboard.press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                break
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.get_by_text("The run is canceled.")).to_be_visible()
    assert run.summary()["status"] == "canceled"


def test_force_unlocking_a_state(page, live):
    backend = Backend(live, name="network/staging")
    ok(backend.post(document(1)))
    ok(backend.lock("stuck", Who="ci@runner-7"))
    follow(page, "network/staging", "Force-unlock")
    expect(page.get_by_text("ci@runner-7")).to_be_visible()
    page.get_by_role("button", name="Force-unlock").click()
    expect(page.get_by_text("network/staging is unlocked.")).to_be_visible()
    ok(backend.lock("next"))


@pytest.mark.parametrize("flow", ["browser", "device"])
def test_approving_a_cli_login(page, server, flow):
    attempt = Attempt(server.api(), flow)
    page.goto(attempt.url)
    if flow == "device":
        page.get_by_role("textbox").fill(attempt.started["userCode"].lower())
        page.keyboard.press("Enter")
    with page.expect_navigation():
        page.get_by_role("button", name="Approve").click()
    assert works(server.api(), attempt.session())


@pytest.mark.slow
def test_the_api_reference_opens_offline(page):
    follow(page, "API reference")
    page.get_by_text("Renew a lease").first.click()
    expect(page.get_by_text("heartbeatIntervalSeconds").first).to_be_visible()
