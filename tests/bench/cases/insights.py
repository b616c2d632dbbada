"""How long the Insights page takes, and what its totals cost."""

import statistics

from tests.bench.calls import Run
from tests.bench.cases import year
from tests.bench.cases.console import MAX_MS
from tests.bench.cases.waiting import until_quiet
from tests.bench.insider import bulk, inside
from tests.bench.report import number
from tests.bench.wire import WrongReply, call_lanes
from tests.bench.workloads import spread
from tests.support.processes import CpuMeter

DAYS = (7, 30, 90)


def _milliseconds(target, browser, url):
    """Until it has answered, and of CPU."""
    meter, reply = CpuMeter(target.pids), browser.get(url)
    if reply.status_code != 200 or "Mean time" not in reply.text or "still being counted" in reply.text:
        raise WrongReply(f"{url} answered {reply.status_code}, and not with whole figures")
    return reply.elapsed.total_seconds() * 1000, meter.seconds() * 1000


def _judge(bench, case, target, browser):
    page, slowest = f"/admin/insights/day/?project={inside(target, 'totals', 'busiest_project')}", 0
    for days in DAYS:
        taken = [_milliseconds(target, browser, f"{page}&days={days}") for _ in range(bench.sizes.rounds + 1)]
        ms, cpu_ms = map(statistics.median, zip(*taken[1:], strict=True))  # the first may open a connection
        bench.report.add(case, ("Server", "Days", "ms", "CPU ms"), target.name, days, ms, cpu_ms)
        slowest = max(slowest, ms)
    bench.report.judge(case, f"Under {MAX_MS} ms", target.name, f"{number(slowest)} ms at worst", slowest < MAX_MS)


async def with_a_year(bench):
    for database in bench.databases:
        _, admin = await year._pair(bench, database)
        _judge(bench, f"Insights, with {bench.sizes.runs_a_year:,} runs in a year", admin, admin.browser)


async def with_a_large_plan(bench):
    jobs = bench.sizes.distinct_jobs
    for database in bench.databases:
        with bench.new_server(database) as target:
            run = await Run(jobs, jobs).start(target)
            lanes = [[verb(job) for job in its for verb in (run.claim, run.complete)] for its in spread(range(jobs))]
            await call_lanes(target, lanes)
            inside(target, "totals", "catch_up")
            cost = inside(target, "totals", "cost_of_counting", target.database_pids)
            bench.report.add("Counting for insights", ("Server", "CPU µs a job"), target.name, cost)
            inside(target, "totals", "repeat_daily")
            await until_quiet(target)
            browser = target.server.api()
            browser.cookies.update(bulk(target, "operators_cookies"))
            _judge(bench, f"Insights, with {jobs:,} job ids that ran on every day", target, browser)
