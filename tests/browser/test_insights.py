import pytest
from playwright.sync_api import expect

from tests.insights.helpers import outcomes
from tests.runs.helpers import start_run
from tests.support.programs import eventually

pytestmark = [pytest.mark.one_database, pytest.mark.slow]

DRAWN = "[...document.querySelectorAll('canvas')].map((canvas) => Chart.getChart(canvas)?.data.labels.length)"


def test_the_charts_are_drawn_and_the_period_is_chosen_by_keyboard(page, live):
    run = start_run(live.state, {"api.production.ship": []})
    run.finish("api.production.ship", "failed")
    run.finish("api.production.ship")
    eventually(lambda: outcomes() == (1, 0, 0), what="the server's own count")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/admin/insights/day/")
    page.get_by_role("link", name="30 days").press("Enter")
    expect(page.get_by_role("link", name="30 days")).to_have_attribute("aria-current", "page")
    page.get_by_text("Show the charts' figures").press("Enter")
    expect(page.locator("#section-day-by-day tbody tr").first).to_contain_text("100%")
    page.wait_for_function(f"() => {DRAWN}.every(Boolean)")
    assert page.evaluate(DRAWN) == [30] * 6
    assert page.evaluate("document.documentElement.scrollWidth") == 390
