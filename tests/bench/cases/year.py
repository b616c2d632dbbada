"""Whether anything slows with age: a year of a busy team's runs, against a week's in an installation of its own."""

import re
import shutil
import socket
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from html import unescape
from urllib.parse import parse_qsl

from tests.bench import team
from tests.bench.calls import ORGANIZATION, digest_of, put_plan
from tests.bench.cases.console import MAX_MS
from tests.bench.cases.growth import MAX_RATIO
from tests.bench.cases.waiting import until_quiet
from tests.bench.insider import bulk, inside
from tests.bench.production import PROJECT
from tests.bench.report import number
from tests.bench.wire import WrongReply, call, connections
from tests.support.processes import CpuMeter

DAYS = (7, 365)
DISK_BYTES_A_RUN = 90_000
RETAKES = 4  # times the rounds, for what first seems to miss
LISTED = 4
LEFT_OUT = re.compile("/download/|^/admin/factors/")  # the second needs a sign-in of the last few minutes
RUN_FILTERS = ("status=failed", "status=running", "branch=main", "branch=none", "source=cli", "environment=none")
DEPLOYMENT_FILTERS = ("status=failed", "status=rejected", "environment=staging", "component=service-00003")
QUERIES = [
    *(f"{base}/state/runs?limit=5&{query}" for base in (ORGANIZATION, PROJECT) for query in RUN_FILTERS),
    *(f"{base}/deployments?limit=5&{query}" for base in (ORGANIZATION, PROJECT) for query in DEPLOYMENT_FILTERS),
]
SEARCHES = [
    *(f"/admin/runs/run/?q={words}" for words in ("abcdef1", "main", "nothing")),
    *(f"/admin/runs/run/?{name}=none" for name in ("branch", "environment", "person")),
    *(f"/admin/runs/run/?branch=main&{more}" for more in ("status=canceled", "status=idle&source=cli")),
    *(f"/admin/accounts/auditentry/?q=nothing{search_all}" for search_all in ("", "&all=")),
    "/admin/runs/run/?q=nothing&all=",
    "/admin/deployments/deployment/?q=nothing",
    *(f"/admin/search/?q={words}" for words in ("abcdef1", "main", "service-00003", "production", "e", "nothing")),
]


async def _aged(bench, database, days):
    sizes, target = bench.sizes, bench.enter_context(bench.new_server(database))
    admin, started = await team.set_up(target), time.monotonic()
    models = [[team.TeamRun(n, team.MARK) for n in range(sizes.model_runs)] for _ in range(2)]
    # What the first batch alone makes, such as environments and plans, does not grow with each run.
    await team.play(admin, models[0])
    counts = inside(target, "aging", "row_counts")
    await team.play(admin, models[1])
    target.server.stop()
    copies = round(sizes.runs_a_year * days / DAYS[-1] / (2 * sizes.model_runs)) - 1
    with socket.create_server(target.address):  # or another program may take its port meanwhile
        admin.rows = inside(target, "aging", "fill", counts, max(0, copies), days)
    target.server.start()
    target.server.wait_until_up()
    target.pids[0] = target.server.process.pid
    newest = [team.unmarked(n) for n in range(min(sizes.model_runs, len(team.ENVIRONMENTS)))]
    await team.play(admin, newest)
    inside(target, "totals", "catch_up")
    await until_quiet(target)
    admin.run, admin.browser, admin.api = newest[0], target.server.api(), target.server.api(admin.token)
    admin.browser.cookies.update(bulk(target, "operators_cookies"))
    print(f"        {target.name}, {days} days: filled in {time.monotonic() - started:.0f} s", file=sys.stderr)
    return admin


async def _pair(bench, database):
    if database not in bench.aged:
        if (needed := bench.sizes.runs_a_year * DISK_BYTES_A_RUN) > shutil.disk_usage(tempfile.gettempdir()).free:
            sys.exit(f"A year of data needs {needed / 1e9:.0f} GB in {tempfile.gettempdir()}. Try fewer --runs-a-year.")
        week, year = bench.aged[database] = [await _aged(bench, database, days) for days in DAYS]
        for table, count in year.rows.items():
            row = table, f"{week.rows.get(table, 0):,}", f"{count:,}"
            bench.report.add("Rows that grow with runs", ("Server", "Table", "A week", "A year"), year.name, *row)
    return bench.aged[database]


def _pages(admin):
    """The first page of each kind that links lead to. Each filter, and each later page of a list, is a kind."""
    found, queue = {}, ["/admin/", "/admin/runs/run/", *SEARCHES]
    for url in queue:
        path, _, query = url.partition("?")
        kind = re.sub(r"^((?:/\w+){3})/[^/]+(/\w+/)$", r"\1/…\2", path)
        names = [name for name, _ in parse_qsl(query, keep_blank_values=True)]
        kind = url if url in SEARCHES else f"{kind}?{'&'.join(names)}".rstrip("?")
        if kind not in found and (len(names) <= 1 or url in SEARCHES) and not LEFT_OUT.search(url):
            found[kind], text = url, _get(admin.browser, url).text
            queue += (
                path + link if link.startswith("?") else link
                for link in map(unescape, re.findall(r'(?:href|data-url)="((?:/admin/|\?)[^"]*)"', text))
            )
    return {kind: (admin.browser, url) for kind, url in found.items()}


def _reads(admin):
    """Every GET of the OpenAPI document that has an answer here, and the lists' filters."""
    run = admin.run
    deployment = admin.api.get(f"{PROJECT}/deployments?runId={run.id}").json()["data"]["deployments"][0]
    known = {"org": "default", "project": "gated", "environment": "production", "digest": digest_of(run.plan)}
    known |= {"run_id": run.id, "job_id": run.job_id(0), "deployment_id": deployment["id"]}
    routes = [path for path, methods in admin.api.get("/v1/openapi.json").json()["paths"].items() if "get" in methods]
    urls = {path: path.format(**known) for path in routes if set(re.findall(r"{(\w+)}", path)) <= set(known)}
    urls = {kind: url for kind, url in urls.items() if admin.api.get(url).status_code == 200}
    return {f"GET {kind}": (admin.api, url) for kind, url in (urls | {url: url for url in QUERIES}).items()}


def _get(client, url):
    if (reply := client.get(url)).status_code != 200:
        raise WrongReply(f"{url} answered {reply.status_code}")
    return reply


async def _read_once(kind, admin):
    meter = CpuMeter(admin.pids)
    admin.waits[kind].append(_get(*admin.urls[kind]).elapsed.total_seconds() * 1000)
    return {kind: meter.seconds() * 1000}


async def _verbs_once(admin):
    """The CPU ms of each verb, in a run to production and in one that meets no gate."""
    used = {}
    async with connections(admin, 1) as [connection]:

        async def spend(kind, request):
            meter = CpuMeter(admin.pids)
            await connection.call(request)
            used[f"{request.method} {kind}, {run.environment}"] = meter.seconds() * 1000

        for run in map(team.unmarked, (0, 2)):
            await spend("a plan", put_plan(run.plan, run.state))
            await spend("a run", run.create())
            if run.environment == "production":
                await spend("an approval", await run.approval(admin))
            await spend("a claim", run.claim(0))
            await spend("a resolve", run.resolve(0))
            await spend("a heartbeat", run.heartbeat(0))
            await spend("a log append", run.append(0, team.OUTPUT))
            await spend("a completion", run.complete(0))
            await spend("a cancel", run.cancel())
    await call(admin, run.deployment("canceled"))
    return used


async def _medians(pair, once, rounds):
    """By kind, the week's CPU ms and the year's. They take turns, after a round that is dropped."""
    taken = [[await once(admin) for admin in pair] for _ in range(rounds + 1)][1:]
    return {kind: [statistics.median(each[side][kind] for each in taken) for side in (0, 1)] for kind in taken[0][0]}


def _judge(bench, server, what, costs):
    ratios = {kind: year / week for kind, (week, year) in costs.items()}
    worst = sorted(ratios, key=ratios.get, reverse=True)
    missed = sum(ratio > MAX_RATIO for ratio in ratios.values())
    for kind in worst[: max(missed, LISTED)]:
        columns = ("Server", "The worst", "A week", "A year", "Times")
        bench.report.add("CPU ms, with age", columns, server, kind, *costs[kind], ratios[kind])
    case, goal = f"{what}, with {bench.sizes.runs_a_year:,} runs against a week's", f"Within {MAX_RATIO} times the CPU"
    figure = f"{number(ratios[worst[0]])} times at worst; {missed} of {len(costs)} over"
    bench.report.judge(case, goal, server, figure, not missed)
    bench.report.print_news()


def _judge_waits(bench, year):
    waits = {kind: statistics.median(times[1:]) for kind, times in year.waits.items()}
    slowest, missed = sorted(waits, key=waits.get, reverse=True), sum(ms >= MAX_MS for ms in waits.values())
    for kind in slowest[: missed + LISTED]:
        bench.report.add(
            "The slowest pages, with a year", ("Server", "Page", "Median ms"), year.name, kind, waits[kind]
        )
    figure = f"{number(waits[slowest[0]])} ms at worst; {missed} of {len(waits)} over"
    case = f"Console pages, with {bench.sizes.runs_a_year:,} runs"
    bench.report.judge(case, f"Under {MAX_MS} ms", year.name, figure, not missed)


async def requests(bench):
    rounds = bench.sizes.rounds
    for database in bench.databases:
        week, year = pair = await _pair(bench, database)
        for what, find in {"Console pages": _pages, "Reads": _reads}.items():
            week.urls, year.urls, costs = find(week), find(year), {}
            week.waits, year.waits = defaultdict(list), defaultdict(list)
            for kind in week.urls.keys() & year.urls.keys():
                costs |= await _medians(pair, partial(_read_once, kind), rounds)
                if costs[kind][1] > MAX_RATIO * costs[kind][0] and costs[kind][1] < 3 * costs[kind][0]:
                    costs |= await _medians(pair, partial(_read_once, kind), RETAKES * rounds)
            _judge(bench, year.name, what, costs)
            if find is _pages:
                _judge_waits(bench, year)
        _judge(bench, year.name, "Verbs", await _medians(pair, _verbs_once, RETAKES * rounds))
        duties = [inside(admin, "upkeep", "idle_duties", admin.database_pids, RETAKES * rounds + 1) for admin in pair]
        for name in sorted(duties[1], key=duties[1].get, reverse=True)[:3]:
            columns = ("Server", "Duty", "A week", "A year")
            bench.report.add(
                "CPU ms of the dearest idle duties", columns, year.name, name, *(each[name] for each in duties)
            )


async def upkeep(bench):
    """It stops the servers, whose own duties would otherwise take part in the retention."""
    columns = ("Server", "Work", "Days", "Rows", "Seconds", "CPU µs a row", "Peak MB")
    most = bench.sizes.verified_runs
    verify = "`verify`" if most > bench.sizes.runs_a_year else f"`verify`, calculated from {most:,} runs"
    for database in bench.databases:
        pair = await _pair(bench, database)
        for admin in pair:
            admin.server.close_clients()
            admin.server.stop()
        for work, name in {"Retention": "remove_oldest", "Backup": "backup", verify: "verify"}.items():
            costs = []
            for admin, days in zip(pair, DAYS, strict=True):
                limit = {"remove_oldest": [days], "backup": [], "verify": [most]}[name]
                rows, seconds, cpu_seconds, megabytes = inside(admin, "upkeep", name, admin.database_pids, *limit)
                costs.append((cpu_seconds / rows * 1e6, megabytes))
                bench.report.add("Upkeep", columns, admin.name, work, days, f"{rows:,}", seconds, *costs[-1])
            cpu, memory = (year / week for week, year in zip(*costs, strict=True))
            case, goal = (
                f"{work}, with {bench.sizes.runs_a_year:,} runs against a week's",
                f"Within {MAX_RATIO} times the CPU a row, and the memory",
            )
            figure = f"{number(cpu)} and {number(memory)} times"
            bench.report.judge(case, goal, admin.name, figure, max(cpu, memory) <= MAX_RATIO)
            bench.report.print_news()
