"""What a long log costs the browser that shows it, and the server that is asked for it."""

import shutil
import time
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

from tests.bench.calls import Run
from tests.bench.report import number
from tests.bench.targets import baseline_of, orunbase
from tests.bench.wire import call
from tests.support.processes import CpuMeter

MAX_CPU_SECONDS = 2
MAX_MS = 300
ROW_PIXELS = 20
APPEND_BYTES = 900 * 1024  # as the CLI sends
EMAIL, PASSWORD = "bench@example.com", "correct horse battery"
JOB_PAGE = "/admin/runs/job/1/change/"
LINE = "\x1b[32m✓\x1b[0m {:08} compiling the oven's firmware, \x1b[1mstep by step\x1b[0m\n"
LINES_IN_AN_APPEND = APPEND_BYTES // len(LINE.format(0).encode())
ARRIVING, OPENING = "It arrives while the page is open", "Opening the page"
PAGING, JUMPING, SEARCHING = "Paging back through a fortieth", "Going to a line a tenth back", "Searching it all"

# These work on 0.1.0's viewer too, which has a button where the text that it has read ends.
IS_DRAWN = "line => document.querySelector('[role=log] pre')?.textContent.includes(String(line).padStart(8, 0))"
PAGE_BACK = """async (pixels) => {
    const box = document.querySelector("[role=log]"), rows = box.querySelector("pre");
    while (pixels > 0) {
        const isAtTop = rows.getBoundingClientRect().top > box.getBoundingClientRect().top + 1;
        if (isAtTop) box.querySelector(":scope > button")?.click();
        else { box.scrollBy(0, -500); pixels -= 500; }
        await new Promise(requestAnimationFrame);
    }
}"""
GO_TO = f"""async (line) => {{
    location.hash = `#L${{line}}`;
    while (!({IS_DRAWN})(line)) {{
        document.querySelector("[role=log] > button")?.click();
        await new Promise((done) => setTimeout(done, 20));
    }}
}}"""


@asynccontextmanager
async def _signed_in(target):
    """A page, and the browser's first process."""
    target.server.installation.run("user", "create", EMAIL, "--operator", input=PASSWORD)
    async with async_playwright() as playwright:
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = await playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
        processes = await (await browser.new_browser_cdp_session()).send("SystemInfo.getProcessInfo")
        page = await browser.new_page(base_url=target.url)
        page.set_default_timeout(900_000)
        await page.goto("/admin/")
        await page.get_by_label("Email").fill(EMAIL)
        await page.get_by_label("Password").fill(PASSWORD)
        await page.keyboard.press("Enter")
        await page.get_by_role("heading", name="Home").wait_for()
        yield page, next(each["id"] for each in processes["processInfo"] if each["type"] == "browser")


async def _measure(target, megabytes):
    """The browser's CPU and the time that each task takes, and the milliseconds of each request for the log."""
    run, figures, requests = await Run(1, 1).start(target), {}, []
    firsts = range(1, megabytes * 1_000_000 * LINES_IN_AN_APPEND // APPEND_BYTES, LINES_IN_AN_APPEND)
    last = firsts[-1] + LINES_IN_AN_APPEND - 1
    texts = ("".join(map(LINE.format, range(first, first + LINES_IN_AN_APPEND))) for first in firsts)
    appends = [run.append(0, text) for text in texts]
    await call(target, run.claim(0))

    async with _signed_in(target) as (page, browser):

        @asynccontextmanager
        async def measuring(task):
            meter, started = CpuMeter([browser]), time.monotonic()
            yield
            figures[task] = meter.seconds(), time.monotonic() - started

        page.on("requestfinished", lambda sent: requests.extend([sent.timing["responseEnd"]] * ("after=" in sent.url)))
        await page.goto(JOB_PAGE)
        await page.get_by_text("Following…").wait_for()
        async with measuring(ARRIVING):
            await call(target, *appends)
            await page.wait_for_function(IS_DRAWN, arg=last, polling=200)
        async with measuring(OPENING):
            await page.reload()
            await page.wait_for_function(IS_DRAWN, arg=last, polling=20)
        async with measuring(PAGING):
            await page.evaluate(PAGE_BACK, last // 40 * ROW_PIXELS)
        await page.reload()
        await page.wait_for_function(IS_DRAWN, arg=last, polling=200)
        async with measuring(JUMPING):
            await page.evaluate(GO_TO, last * 9 // 10)
        if await page.get_by_label("Search the log").count():
            async with measuring(SEARCHING):
                await page.get_by_label("Search the log").fill(f"{last:08} compiling")
                await page.keyboard.press("Enter")
                await page.wait_for_function(IS_DRAWN, arg=last, polling=50)
    return figures, requests


async def viewing(bench):
    report, megabytes = bench.report, bench.sizes.log_megabytes
    case, columns = f"A log of {megabytes} MB in the browser", ("Server", "Task", "The browser's CPU s", "Seconds")
    measured = {}
    for database in bench.databases:
        # The browser's work is the same on any database, so one baseline will do.
        for release in (None, bench.baseline) if bench.baseline and not measured else (None,):
            # The job sends no heartbeat, and an expiry would make the page start its viewer again.
            with orunbase(database, release=release, LEASE_SECONDS=3600) as target:
                measured[target.name] = await _measure(target, megabytes)
            for task, figure in measured[target.name][0].items():
                report.add(case, columns, target.name, task, *figure)
    for name, (figures, requests) in measured.items():
        if name.endswith(baseline_of("")):
            continue
        cpu, slowest = figures[ARRIVING][0], max(requests)
        goal = f"It reaches its end in under {MAX_CPU_SECONDS} s of CPU"
        report.judge(case, goal, name, f"{number(cpu)} s", cpu < MAX_CPU_SECONDS)
        report.judge(case, f"Each request under {MAX_MS} ms", name, f"{number(slowest)} ms", slowest < MAX_MS)
        for task in (OPENING, PAGING, JUMPING) if baseline_of(name) in measured else ():
            ratio = figures[task][1] / measured[baseline_of(name)][0][task][1]
            report.judge(case, f"{task} is no slower", name, f"{number(ratio)} of the baseline's time", ratio <= 1)
