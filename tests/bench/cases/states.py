"""The pages of the largest Terraform state, and what indexing it costs."""

import statistics
import time
from functools import partial

import orjson

from orunbase.core.units import MIB
from tests.bench.calls import STATE
from tests.bench.cases.console import MAX_MS
from tests.bench.cases.large import _beside_a_runner
from tests.bench.insider import bulk
from tests.bench.report import number
from tests.bench.wire import WrongReply

PAGE = "/admin/tfstate/state/1"
INSTANCE_BYTES, PER_MODULE, MARKED_EVERY = 1260, 500, 20


def _instance(index, serial):
    attributes = {f"setting_{n}": f"value {n} of {index} in {serial}".ljust(40) for n in range(21)}
    marks = [[{"type": "get_attr", "value": "setting_0"}]] * (index % MARKED_EVERY == 0)
    return {"index_key": index, "attributes": attributes, "sensitive_attributes": marks}


def _state(modules, serial):
    blocks = [
        {"module": f"module.zone[{n}]", "type": "aws_route", "name": "main"}
        | {"instances": [_instance(n * PER_MODULE + each, serial) for each in range(PER_MODULE)]}
        for n in range(modules)
    ]
    return orjson.dumps({"version": 4, "serial": serial, "lineage": "bench", "resources": blocks})


def _until_indexed(browser):
    while "have not been read yet" in browser.get(f"{PAGE}/change/").text:
        time.sleep(0.2)


def _milliseconds(browser, url):
    replies = [browser.get(url) for _ in range(5)]
    if "aws_route" not in replies[0].text:
        raise WrongReply(f"{url} shows no resource")
    return statistics.median(reply.elapsed.total_seconds() for reply in replies) * 1000


async def pages(bench):
    modules = bench.sizes.state_mib * MIB // INSTANCE_BYTES // PER_MODULE
    last, count = f"module.zone[{modules - 1}]", modules * PER_MODULE
    urls = {
        "The state": f"{PAGE}/change/",
        "Its last module": f"{PAGE}/change/?module={last}",
        "A search in it": f"{PAGE}/change/?q=main[{count - 1}]",
        "The search box": f"/admin/search/?q=main[{count - 1}]",
        "A resource": f"{PAGE}/resource/?address={last}.aws_route.main[{count - 1}]",
    }
    for database in bench.databases:
        with bench.new_server(database) as target:
            api, browser = target.server.api(target.token, STATE), target.server.api()
            browser.cookies.update(bulk(target, "operators_cookies"))
            for serial, which in enumerate(("The first", "A later one")):
                api.post("/tfstate/network/staging", content=(content := _state(modules, serial))).raise_for_status()
                strain = await _beside_a_runner(target, partial(_until_indexed, browser))
                columns = ("Server", "Version", "Seconds until listed", "MB more", "Slowest heartbeat, ms")
                figures = strain.seconds, strain.more_megabytes, strain.slowest_verb_ms
                bench.report.add("Indexing a large state", columns, target.name, which, *figures)
            timings = {page: _milliseconds(browser, url) for page, url in urls.items()}
        for page, took in timings.items():
            bench.report.add("A large state's pages", ("Server", "Page", "ms"), target.name, page, took)
        case, slowest = f"A state of {len(content) / MIB:.0f} MiB and {count:,} resources", max(timings.values())
        bench.report.judge(case, f"Each page under {MAX_MS} ms", target.name, f"{number(slowest)} ms", slowest < MAX_MS)
