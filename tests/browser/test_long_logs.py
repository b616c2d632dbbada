"""Finding one's way in a log that is too long to draw."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_logs import opened
from tests.runs.helpers import start_run

pytestmark = pytest.mark.one_database

LINES = 30_000
# The rows that are in sight, each as its number and its text.
SEEN = """box => {
    const edge = (element) => element.getBoundingClientRect();
    const isSeen = (row) => edge(row).bottom > edge(box).top + 1 && edge(row).top < edge(box).bottom - 1;
    const rows = [...box.querySelectorAll("pre > span")].filter(isSeen);
    return rows.map((row) => [Number(row.firstChild.dataset?.line), row.textContent]);
}"""
# Scrolls in steps as fast as rows come, and gives the number of the top row after each.
SCROLL = """async (box, [pixels, times]) => {
    const [rows, tops] = [box.querySelector("pre"), []];
    const edge = (element) => element.getBoundingClientRect();
    for (let i = 0; i < times; i++) {
        box.scrollBy(0, pixels);
        do await new Promise(requestAnimationFrame);
        while (edge(rows).top > edge(box).top + 1 || edge(rows).bottom < edge(box).bottom - 1);
        const top = [...rows.children].find((row) => edge(row).bottom > edge(box).top + 5);
        tops.push(Number(top.firstChild.dataset.line));
    }
    return tops;
}"""


def numbered(first, last):
    return "".join(f"line {number}.\n" for number in range(first, last + 1))


@pytest.fixture
def run(live):
    run = start_run(live.state, {"build": []})
    run.claim("build")
    return run


@pytest.fixture
def long(run):
    """Three steps, in which each line says its number."""
    for name, first, last in [("fetch", 1, 10), ("test", 11, LINES - 100), ("report", LINES - 99, LINES)]:
        text = f"=== {name} ===\n{numbered(first + 1, last)}"
        for start in range(0, len(text), 140_001):
            run.append("build", text[start : start + 140_001])
    return run


def row(log, number):
    return log.locator("pre > span").filter(has=log.page.get_by_label(f"Line {number}", exact=True))


def expect_seen(log, number):
    log.scroll_into_view_if_needed()
    expect(row(log, number)).to_have_text(f"line {number}.")
    expect(row(log, number)).to_be_in_viewport()


def copied(page):
    page.context.grant_permissions(["clipboard-read"])
    page.keyboard.press("Control+c")
    return page.evaluate("navigator.clipboard.readText()")


def test_steps_fold_and_links_lead_to_lines(page, long):
    log = opened(page)
    expect_seen(log, LINES)
    log.press("Home")
    steps = log.get_by_role("button")
    expect(steps).to_have_text(["fetch", "test", "report"])
    assert [each.get_attribute("aria-expanded") for each in steps.all()] == ["false", "false", "true"]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect_seen(log, 10)
    expect(steps.first).to_be_focused()
    page.keyboard.press("Enter")
    expect(row(log, 10)).to_have_count(0)

    row(log, LINES - 97).get_by_role("link").click()
    row(log, LINES - 95).get_by_role("link").click(modifiers=["Shift"])
    expect(page).to_have_url(re.compile(rf"\?attempt=1#L{LINES - 97}-L{LINES - 95}$"))
    page.reload()
    expect(log.locator(".chosen")).to_have_text([f"line {LINES - back}." for back in (97, 96, 95)])
    opened(page, "#L15000", attempt=1)
    expect_seen(log, 15_000)
    expect(page.get_by_text("In test")).to_be_visible()
    assert log.locator("pre > span").count() < 200
    opened(page, "#L99999", attempt=1)
    expect(page.get_by_text("This log has no line 99999.")).to_be_visible()
    expect_seen(log, LINES)
    page.get_by_role("button", name="Start").click()
    expect(steps.first).to_be_in_viewport()
    opened(page, "#end", attempt=1)
    expect_seen(log, LINES)
    page.get_by_role("button", name="Fold all", exact=True).click()
    expect(log.get_by_role("button", expanded=False)).to_have_count(3)
    page.get_by_role("button", name="Unfold all").click()
    expect_seen(log, 10)


def test_a_search_covers_folded_steps_and_what_arrives_later(page, long):
    log = opened(page)
    expect_seen(log, LINES)
    log.press("Control+f")
    page.keyboard.type("2345.")
    count = page.locator("output")
    expect(count).to_have_text("1 of 3")
    expect_seen(log, 2345)
    for key, number in [("Enter", 12_345), ("Shift+Enter", 2345), ("Shift+Enter", 22_345)]:
        page.keyboard.press(key)
        expect_seen(log, number)
        expect(log.locator(".chosen mark")).to_have_text("2345.")
    long.append("build", "<i>\x1b[31m23\x1b[0m45.</i>\n")
    expect(count).to_have_text("3 of 4")
    expect_seen(log, 22_345)
    page.get_by_role("button", name="Next match").click()
    expect(log.locator(".chosen")).to_have_text("<i>2345.</i>")
    expect(log.locator(".chosen mark")).to_have_text(["23", "45."])
    page.get_by_label("Search the log").fill("LINE")
    expect(count).to_have_text("1 of 10,000+")
    page.get_by_label("Search the log").fill("(nothing")
    expect(count).to_have_text("No match")


@pytest.mark.slow
def test_it_follows_only_at_the_end_and_scrolls_evenly_across_blocks(page, long):
    log = opened(page)
    expect_seen(log, LINES)
    long.append("build", numbered(LINES + 1, LINES + 500))
    expect_seen(log, LINES + 500)
    log.evaluate(SCROLL, [-400, 1])
    before = log.evaluate(SEEN)
    long.append("build", numbered(LINES + 501, LINES + 510))
    expect(page.get_by_text("30,510 lines")).to_be_visible()
    assert log.evaluate(SEEN) == before
    # The second append of the step "test" begins inside line 12,603.
    opened(page, "#L12900")
    expect_seen(log, 12_900)
    for pixels in (-400, 400):
        tops = log.evaluate(SCROLL, [pixels, 30])
        assert tops == list(range(tops[0], tops[0] + 30 * pixels // 20, pixels // 20))
        assert all(text == f"line {number}.\n" for number, text in log.evaluate(SEEN))
    opened(page, "#L12603")
    expect_seen(log, 12_603)


@pytest.mark.slow
def test_what_is_copied_is_the_text_alone(page, run):
    text = f"first\n\n\tindented\n{'x' * 45_000}\n{numbered(5, 400)}"
    run.append("build", text)
    log = opened(page)
    expect_seen(log, 400)
    log.press("Control+a")
    expect(log).to_contain_text("indented")
    assert copied(page) == text
    log.press("End")
    page.evaluate("getSelection().removeAllRanges()")
    row(log, 399).select_text()
    log.evaluate(SCROLL, [-400, 10])
    run.append("build", numbered(401, 6000))
    expect(page.get_by_text("6,000 lines")).to_be_visible()
    assert copied(page) == "line 399.\n"
    log.press("Control+a")
    expect(page.get_by_text("This log is too long to select.")).to_be_visible()


@pytest.mark.slow
def test_the_scroll_bar_spans_more_lines_than_a_browser_has_pixels_for(page, run):
    for _ in range(8):
        run.append("build", "x\n" * 500_000)
    page.set_viewport_size({"width": 390, "height": 700})
    log = opened(page)
    expect(row(log, 4_000_000)).to_be_attached()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for share in (0.5, 0.1, 0, 0.9, 1):
        log.evaluate("(box, share) => box.scrollTo(0, share * box.scrollHeight)", share)
        (top,) = log.evaluate(SCROLL, [0, 1])
        assert abs(top - share * 4_000_000) < 40_000
    expect(row(log, 4_000_000)).to_be_attached()


@pytest.mark.slow
def test_a_line_of_megabytes_is_searched_and_drawn_in_part(page, run):
    for number in range(6):
        run.append("build", "x" * 450_000 + "the needle" * (number == 2) + "y" * 450_000)
    run.append("build", "the end\n")
    log = opened(page)
    expect(log).to_contain_text("the end")
    page.get_by_label("Search the log").fill("needle")
    expect(log.locator("mark")).to_be_in_viewport()
    assert len(log.text_content()) <= 60_000


@pytest.mark.slow
def test_it_goes_on_when_the_server_answers_again(page, long):
    log = opened(page)
    expect_seen(log, LINES)
    page.route("**/text/**", lambda route: route.fulfill(body="not JSON"))
    opened(page, "#L15000")
    expect(page.get_by_text("The log has stopped updating.")).to_be_visible()
    page.unroute("**/text/**")
    expect_seen(log, 15_000)
    expect(page.get_by_text("Following…")).to_be_visible()


@pytest.mark.slow
def test_a_viewer_that_the_page_has_replaced_stops_reading(page, long):
    log, held = opened(page), []
    expect_seen(log, LINES)
    page.route("**/text/**", lambda route: held.append(route))
    with page.expect_request("**/text/**"):
        opened(page, "#L15000")
    old = log.element_handle()
    long.complete("build", outcome="failed")
    long.claim("build", retry=True)
    expect(page.get_by_role("heading", name="Log of attempt 2")).to_be_visible()
    before = old.text_content()
    with page.expect_event("requestfinished", lambda request: "/text/" in request.url):
        held[0].continue_()
    page.wait_for_timeout(500)
    assert (len(held), old.text_content()) == (1, before)
