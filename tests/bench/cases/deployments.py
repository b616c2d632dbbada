"""Whether deployments cost more as their history grows, or their run does."""

import re
import time
from functools import partial
from html import unescape
from itertools import count

from orunbase.core.run_ids import run_id_for
from tests.bench.calls import ORGANIZATION
from tests.bench.cases.growth import MAX_RATIO
from tests.bench.insider import bulk
from tests.bench.production import PROJECT, Deploy, protected
from tests.bench.report import number
from tests.bench.rounds import Round, interleave, over_http
from tests.bench.wire import Request, WrongReply, call
from tests.support.processes import CpuMeter

REQUESTS = 4  # in a round
MAX_REPORT_MS = 100
LISTS = {
    "A project's deployments": (f"{PROJECT}/deployments?", 10),
    "An organization's": (f"{ORGANIZATION}/deployments?", 10),
    "By environment": (f"{PROJECT}/deployments?environment=staging&", 10),
    "By status": (f"{PROJECT}/deployments?status=succeeded&", 10),
    "By a status that none has": (f"{PROJECT}/deployments?status=rejected&", 0),
    "By run": (f"{PROJECT}/deployments?runId={run_id_for('50')}&", 1),
    "By component": (f"{PROJECT}/deployments?component=service-00003&", 4),
    "By a component last deployed a year ago": (f"{PROJECT}/deployments?component=rare&", 1),
}


async def _with_history(target, size):
    admin = await protected(target, approvals=0)
    run = await Deploy().start(admin)
    await call(admin, run.claim(0), run.complete(0), run.deployment("succeeded"))
    bulk(target, "deployments", size - 1, run.id)
    admin.browser = target.server.api()
    admin.browser.cookies.update(bulk(target, "operators_cookies"))
    return admin


async def _list(path, rows, admin, key="deployments"):
    request = Request("GET", f"{path}limit={rows or 10}", lambda reply: len(reply["data"][key]) == rows)
    return await over_http(admin, [[request] * REQUESTS])


async def _claims(admin):
    runs = [await Deploy().start(admin) for _ in range(REQUESTS)]
    return await over_http(admin, [[verb(0) for run in runs for verb in (run.claim, run.complete)]])


def _page(browser, url):
    if (reply := browser.get(url)).status_code != 200:
        raise WrongReply(f"{url} answered {reply.status_code}")
    return reply


def _link(browser, url, text):
    for target, words in re.findall(r'<a\s[^>]*href="([^"]+)"[^>]*>(.*?)</a>', _page(browser, url).text, re.DOTALL):
        if text in map(str.strip, re.split("<[^>]*>", words)):
            return unescape(target)
    raise WrongReply(f"{url} has no link to {text}")


async def _console(links, admin):
    """The page that these links lead to from Home."""
    url = "/admin/"
    for text in links:
        url = _link(admin.browser, url, text)
    meter, started = CpuMeter(admin.pids), time.perf_counter()
    latencies = [_page(admin.browser, url).elapsed.total_seconds() for _ in range(REQUESTS)]
    return Round(latencies, time.perf_counter() - started, meter.seconds())


WORK = {
    "The Environments page": partial(_console, ["Environments"]),
    "An environment's page": partial(_console, ["Environments", "production"]),
    **{name: partial(_list, *case) for name, case in LISTS.items()},
    "What is live": partial(_list, f"{PROJECT}/environments/production/components?", 10, key="components"),
    "A gated claim and its completion": _claims,
}


async def history(bench):
    """Each history is in an installation of its own, or a scan of a whole table would cost both the same."""
    sizes = bench.sizes
    columns = ("Server", "Case", f"{sizes.few_deployments:,} deployments", f"{sizes.deployments:,}", "Times")
    for database in bench.databases:
        with bench.new_server(database) as small, bench.new_server(database) as large:
            pair = await _with_history(small, sizes.few_deployments), await _with_history(large, sizes.deployments)
            ratios = []
            for name, work in WORK.items():
                results = await interleave({admin: partial(work, admin) for admin in pair}, sizes)
                few, many = (figures.cpu_ms for figures in results.values())
                ratios.append(many / few)
                bench.report.add("CPU ms a request, as history grows", columns, large.name, name, few, many, many / few)
        case, goal = (
            f"{sizes.deployments:,} deployments against {sizes.few_deployments:,}",
            f"Within {MAX_RATIO} times the CPU",
        )
        bench.report.judge(case, goal, large.name, f"{number(max(ratios))} times at worst", max(ratios) <= MAX_RATIO)


async def _read(admin):
    path = f"{PROJECT}/environments/production/components?limit=1"
    return await over_http(admin, [[Request("GET", path, lambda reply: reply["data"]["components"])]])


async def _read_after_a_job(admin, run, jobs):
    await call(admin, run.claim(job := next(jobs)), run.complete(job))
    return await _read(admin)


async def reporting(bench):
    """Each job is a component of its own. One stays leased, so that the duty leaves the reports to these reads."""
    sizes, title, columns = bench.sizes, "A read that must first report a run", ("Server", "Case", "ms", "CPU ms")
    for target in bench.ours:
        admin = await protected(target, approvals=0)
        for size in (sizes.small_plan, sizes.large_plan):
            await call(admin, (run := await Deploy(size).start(admin)).claim(0))
            (figures,) = (await interleave({size: partial(_read_after_a_job, admin, run, count(1))}, sizes)).values()
            bench.report.add(
                title, columns, target.name, f"1 of {size:,} jobs ended", figures.latency_ms(0.5), figures.cpu_ms
            )
            if size == sizes.large_plan:
                bulk(target, "succeed", run.id)
                worst = await _read(admin)
                bench.report.add(
                    title, columns, target.name, "All the rest ended", worst.seconds * 1000, worst.cpu_seconds * 1000
                )
            await call(admin, run.cancel())
        case, goal = f"Reporting a run of {sizes.large_plan:,} jobs", f"Under {MAX_REPORT_MS} ms of CPU"
        bench.report.judge(case, goal, target.name, f"{number(figures.cpu_ms)} ms", figures.cpu_ms < MAX_REPORT_MS)
