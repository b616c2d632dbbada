"""Copying, and pages that update themselves."""

import pytest
from playwright.sync_api import expect

from state.runs.models import Run
from state.secrets.models import Secret
from tests.console.helpers import url_of
from tests.runs.helpers import start_run
from tests.secrets.helpers import Vault

pytestmark = pytest.mark.one_database

AS_OVER_PLAIN_HTTP = "window.clipboard = navigator.clipboard; delete Navigator.prototype.clipboard"


def copy(page):
    page.get_by_role("button", name="Copy").last.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("(navigator.clipboard ?? clipboard).readText()")


def test_a_revealed_value_is_shown_and_copied_exactly(page, live):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    value = "\n\nfirst\r\nsecond\r <&#13;> \n"
    secret = Secret(pk=Vault(live, "staging").set("KEY", value))
    for preparation in ("", AS_OVER_PLAIN_HTTP):
        page.goto(url_of(secret, "reveal"))
        page.get_by_label("Reason").fill("a test")
        page.get_by_role("button", name="Reveal").click()
        assert page.locator("pre").text_content() == value
        page.wait_for_load_state()
        page.evaluate(f"async () => {{ await navigator.clipboard.writeText('other'); {preparation} }}")
        assert copy(page) == value
        assert page.evaluate("getSelection().isCollapsed")


def test_a_section_goes_on_updating_after_a_copy(page, live):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    run = start_run(live.state, {"a": [], "b": []})
    run.finish("a", "failed")
    page.goto(url_of(Run.objects.get()))
    assert copy(page).endswith("--job a --retry")
    run.finish("b", "failed")
    expect(page.locator(".ob-code")).to_contain_text("--job b --retry")


def test_a_slow_refresh_is_announced_and_does_not_delay_the_next(page, live):
    run, held = start_run(live.state, {"a": []}), []
    page.clock.install()
    page.goto(url_of(Run.objects.get()))
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 600)

    def run_until(condition):
        """The page's clock gets 4 s, in steps between which real time passes."""
        for _ in range(40):
            if condition():
                return
            page.clock.run_for(100)
            page.wait_for_timeout(100)
        pytest.fail("The page did not refresh.")

    page.route(page.url, lambda route: held.append(route))
    run_until(lambda: held)
    page.clock.run_for(8000)
    expect(page.get_by_role("status")).to_contain_text("slow")
    run.finish("a")
    held.pop().continue_()
    expect(page.locator(".ob-facts .ob-status")).to_contain_text("succeeded")
    expect(page.get_by_role("status")).to_be_hidden()
    run_until(lambda: held)
    held.pop().continue_()
