"""A log looks as it would in a terminal, and can be read."""

import re

import pytest
from playwright.sync_api import expect

from state.runs.log_windows import WINDOW_BYTES
from state.runs.models import Job
from tests.console.helpers import url_of
from tests.runs.helpers import start_run

pytestmark = pytest.mark.one_database

SHOWN = {
    "".join(f"\rfetching {percent}%" for percent in range(101)) + "\n": "fetching 100%\n",
    "windows\r\nlines\r\r\n": "windows\nlines\n",
    "longer text\rshort\n": "shortr text\n",
    "longer text\r\x1b[Kshort\n": "short\n",
    "longer text\x1b[2K\x1b[1Gshort\n": "short\n",
    "abcd\b\b\x1b[1K\n": "   d\n",
    "spin |\b/\b-\bdone\n": "spin done\n",
    "a: 0\nb: 0\n\x1b[2Aa: 1\nb: 1\n": "a: 1\nb: 1\n",
    "\x1b[32m🍞 10%\r🍞 99\x1b[0m\n": "🍞 99%\n",
    "see \x1b]8;;https://example.test\x1b\\the \x1b[1mdöcs\x1b[0m\x1b]8;;\x1b\\ now\n": "see the döcs now\n",
    "\x1b]8;id=1;file:///x\x07a file\x1b]8;;\x07\n": "a file\n",
    "\x1b]0;a title\x07\x1b]2;another\x1b\\\x1b[?25l\x1b(B\x1b7\x07plain\tend\n": "plain\tend\n",
    "\x1b]0;never ended\n\x1b[38:5:196m<b>next</b>\x1b[4:0m\x1b[m\n": "\n<b>next</b>\n",
}
LOWEST_CONTRAST = """box => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const light = (...layers) => {
        for (const [colour, opacity] of layers) {
            Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
        }
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((each) => each / 255)
            .map((each) => (each <= 0.04045 ? each / 12.92 : ((each + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const texts = document.createTreeWalker(box, NodeFilter.SHOW_TEXT), ratios = [];
    while (texts.nextNode()) {
        const style = getComputedStyle(texts.currentNode.parentElement);
        const behind = [[getComputedStyle(box).backgroundColor, 1], [style.backgroundColor, 1]];
        const pair = [light(...behind), light(...behind, [style.color, Number(style.opacity)])];
        ratios.push(Math.max(...pair) / Math.min(...pair));
    }
    return Math.min(...ratios);
}"""


@pytest.fixture
def run(live):
    run = start_run(live.state, {"build": []})
    run.claim("build")
    return run


def opened(page, fragment="", **query):
    page.goto(url_of(Job.objects.get(), **query) + fragment)
    return page.get_by_role("log")


def test_control_sequences_act_wherever_the_text_is_split(page, run):
    written, shown = "".join(SHOWN), "".join(SHOWN.values())
    run.append("build", f"{written}the end")
    lines = opened(page).locator("pre")
    expect(lines).to_contain_text("the end")
    assert lines.text_content() == f"{shown}the end"
    letter_by_letter = """async (text) => {
        const { Terminal, textOf } = await import("/static/console/log/terminal.js");
        const terminal = new Terminal(1);
        return [...text].flatMap((letter) => terminal.write(letter)).map((row) => `${textOf(row)}\\n`).join("");
    }"""
    assert page.evaluate(letter_by_letter, written) == shown


def test_a_line_goes_on_across_windows_and_while_following(page, run):
    run.append("build", "start\n\x1b[31mfetching 0% of many")
    run.append("build", "\rfetching 1%" * (WINDOW_BYTES // 10))
    log = opened(page)
    expect(log.locator(".ansi-red-fg")).to_have_text("fetching 1% of many")
    run.append("build", "\rfetching 2%")
    expect(log.locator(".ansi-red-fg")).to_have_text("fetching 2% of many")
    expect(page.get_by_text("2 lines · Following…")).to_be_visible()
    run.complete("build", outcome="failed")
    run.claim("build", retry=True)
    log = opened(page, attempt=1)
    expect(log.locator("pre")).to_have_text("start fetching 2% of many")
    expect(page.get_by_text("2 lines", exact=True)).to_be_visible()


def test_every_colour_can_be_read_in_both_themes(page, run):
    named = [*range(30, 38), *range(90, 98)]
    codes = [f"{faint}{text};{behind + 10}" for faint in ("", "2;") for text in (39, *named) for behind in (39, *named)]
    codes += [f"{layer};5;{number}" for layer in (38, 48) for number in range(256)]
    codes += ["38;2;0;0;0", "48;2;255;255;255", "38;2;120;120;120;48;2;119;119;119", "31;48;5;9", "2;38;5;17"]
    run.append("build", "".join(f"\x1b[{code}mtext\x1b[0m " for code in codes) + "the end")
    log = opened(page)
    expect(log).to_contain_text("the end")
    for theme in ("light", "dark"):
        page.evaluate("theme => document.documentElement.className = theme", theme)
        assert log.evaluate(LOWEST_CONTRAST) >= 4.5, theme


def test_a_match_below_the_windows_edge_is_brought_into_view(page, run):
    run.append("build", "fine\n" * 60 + "timed out\n")
    run.complete("build", outcome="failed", errorText="exit status 1\n" * 4)
    page.set_viewport_size({"width": 1360, "height": 900})
    log = opened(page)
    expect(log).to_contain_text("timed out")
    page.get_by_label("Search the log").fill("timed out")
    expect(log.locator("mark")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Search the log")).to_be_in_viewport()
    expect(page).to_have_url(re.compile("#L61$"))
