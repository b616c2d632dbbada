"""The search box and the API reference, by keyboard, on a phone and with no script."""

import pytest
from playwright.sync_api import expect

from orunbase.accounts.models import AuditEntry
from orunbase.ui.lists import SEARCHED_IN_A_PART
from tests.browser import accessibility
from tests.console.helpers import url_of
from tests.runs.helpers import start_run
from tests.secrets.helpers import Vault

pytestmark = pytest.mark.one_database

PHONE = {"width": 390, "height": 800}


def test_a_shortcut_reaches_the_box_but_a_slash_can_still_be_typed(page, live):
    Vault(live, "staging").set("ORDERS_TOKEN", "swordfish")
    page.goto("/admin/secrets/secret/")
    own = page.get_by_role("searchbox")
    own.press_sequentially("a/b")
    expect(own).to_have_value("a/b")
    page.keyboard.press("Control+k")
    page.keyboard.type("nothing\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing found for “nothing”")
    page.wait_for_load_state()
    page.keyboard.type("/orders\n")
    expect(page.get_by_role("link", name="ORDERS_TOKEN")).to_be_visible()


def test_hits_show_as_one_types_and_the_arrow_keys_reach_them(page, live):
    Vault(live, "staging").set("ORDERS_TOKEN", "swordfish")
    page.goto("/admin/")
    hits = page.locator(".ob-suggestions a")
    page.keyboard.type("/orders_")
    expect(hits).to_contain_text(["ORDERS_TOKEN", "All results"])
    page.keyboard.press("Escape")
    expect(hits).to_have_count(0)
    page.keyboard.type("x")
    expect(hits).to_contain_text(["Nothing found"])
    page.keyboard.press("Backspace")
    expect(hits).to_have_count(2)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("ORDERS_TOKEN")


@pytest.mark.slow
def test_search_all_gathers_the_matches_of_every_part(page, live):
    def add(target, count=1):
        fields = {"organization": live.organization, "actor_id": "usr_1", "action": "link.created", "target": target}
        AuditEntry.objects.bulk_create(AuditEntry(**fields) for _ in range(count))

    for target in ("stove-1", "stove-2"):
        add(target)
        add("other", SEARCHED_IN_A_PART)
    page.goto(url_of(AuditEntry, q="stove"))
    page.get_by_role("link", name="Search all").click()
    expect(page.locator("tbody tr")).to_contain_text(["stove-2", "stove-1"])
    expect(page.locator("#searched, .ob-pager a")).to_have_count(0)
    page.goto(url_of(AuditEntry, q="nothing", all=""))
    expect(page.locator("#rows")).to_have_text("Nothing matches.")


@pytest.mark.slow
def test_both_searches_work_with_no_script(page, chromium, server, live):
    Vault(live, "staging").set("ORDERS_TOKEN", "swordfish")
    options = {"storage_state": page.context.storage_state(), "java_script_enabled": False, "viewport": PHONE}
    with chromium.new_context(base_url=server.url, **options) as context:
        plain = context.new_page()
        plain.goto("/api")
        for box, text, found in (("Find a route", "cancel", "Cancel"), ("Find anything", "orders", "ORDERS_TOKEN")):
            plain.get_by_label(box).fill(text)
            plain.keyboard.press("Enter")
            plain.wait_for_url(f"**?q={text}")
            expect(plain.get_by_role("link", name=found).first).to_be_visible()


def test_the_reference_narrows_as_one_types_and_suits_a_dark_phone(page):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.goto("/api", wait_until="networkidle")
    page.get_by_label("Find a route").press_sequentially("failedSince")
    expect(page.locator("#count")).to_have_text("1 route")
    for _ in range(2):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("pre").first).to_contain_text("/environments/$ENVIRONMENT/components")
    expect(page.locator("html")).to_have_class("dark")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.slow
def test_the_pages_that_no_link_of_the_console_leads_to_suit_everyone(page, live):
    start_run(live.state, {"orders.staging.ship": []}, git={"ref": "refs/heads/orders"}).finish("orders.staging.ship")
    urls = ["/admin/search/?q=orders", "/admin/search/?q=nothing", "/api?q=secret", "/api?route=Runs_create"]
    assert [fault for url in urls for fault in accessibility.faults(page, url)] == []
