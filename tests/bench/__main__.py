"""Measures Orunbase against its targets, and prints Markdown tables. docs/performance.md explains them."""

import argparse
import os
import platform
import resource
import signal
import sqlite3
import sys
import time
import traceback
from dataclasses import replace
from pathlib import Path

import pytest
import uvloop

import tests.support.standalone  # noqa: F401
from tests.bench.bench import Bench
from tests.bench.cases import (
    abuse,
    chain,
    console,
    cost,
    deployments,
    fleet,
    gate,
    growth,
    insights,
    issuers,
    large,
    log_viewer,
    lone,
    nodes,
    outside,
    policies,
    reloads,
    scrape,
    silence,
    slow_disk,
    soak,
    states,
    waiting,
    webhooks,
    year,
)
from tests.bench.sizes import CONNECTIONS, TINY, Sizes
from tests.bench.targets import DATABASES, REFERENCE, WORKERS, Target
from tests.bench.wire import loopback_address
from tests.support.postgres import programs

CASES = {
    "idle": growth.idle,
    "chain": chain.chain,
    "wakeup": waiting.wakeup,
    "bare-view": cost.bare_view,
    "record-get": cost.record_get,
    "record-put": cost.record_put,
    "record-list": cost.record_list,
    "claim": cost.claim,
    "heartbeat": cost.heartbeat,
    "issuer-token": issuers.heartbeat,
    "frontier": cost.frontier,
    "log": cost.log,
    "lone": lone.requests,
    "hand-off": lone.hand_off,
    "slow-disk": slow_disk.verbs,
    "pages": growth.pages,
    "plan-size": growth.plan_size,
    "create": growth.create,
    "waiters": waiting.waiters,
    "round-trips": gate.round_trips,
    "gate-hold": gate.holding,
    "gate-grant": gate.granting,
    "deployments": deployments.history,
    "reporting": deployments.reporting,
    "policies": policies.resolving,
    "patterns": policies.patterns,
    "large-object": large.one_object,
    "s3-join": outside.join,
    "hanging": outside.hanging,
    "webhook-latency": webhooks.latency,
    "webhook-hangs": webhooks.beside_hangs,
    "webhook-trips": webhooks.round_trips,
    "catalog": large.catalog,
    "states": states.pages,
    "gc": large.collection,
    "console": console.pages,
    "log-viewer": log_viewer.viewing,
    "insights": insights.with_a_large_plan,
    "scrape": scrape.scrape,
    "abuse": abuse.abuse,
    "silent-node": silence.silent_node,
    "soak": soak.soak,
    "reloads": reloads.reloads,
    "fleet": fleet.fleet,
    "second-node": nodes.second_node,
    "year": year.requests,
    "year-insights": insights.with_a_year,
    "year-upkeep": year.upkeep,
}
PROTOCOLS = ("records", "runs")
SIZE_OPTIONS = (
    "rounds",
    "soak_seconds",
    "arrival_seconds",
    "fleet_runs",
    "waiting_percent",
    "runs_a_year",
    "verified_runs",
)


def _positive(text):
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def _environment(text):
    if not Path(text, "bin/orunbase").is_file():
        raise argparse.ArgumentTypeError(f"{text} has no bin/orunbase")
    return Path(text).absolute()


def _parser():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"default: all of {', '.join(CASES)}")
    parser.add_argument("--database", choices=DATABASES, help="default: both, where PostgreSQL is installed")
    for protocol in PROTOCOLS:
        about = f"a running server of {protocol} on loopback, and the process whose CPU counts"
        parser.add_argument(f"--{protocol}-reference", nargs=2, metavar=("URL", "PID"), help=about)
    parser.add_argument("--reference-token", default="bench-token", metavar="TOKEN", help="default: %(default)s")
    about = "a virtual environment with an earlier release, which then takes turns in the same rounds"
    parser.add_argument("--baseline", type=_environment, metavar="VENV", help=about)
    for size in SIZE_OPTIONS:
        flag = f"--{size.replace('_', '-')}"
        parser.add_argument(flag, type=_positive, metavar="N", help=f"default: {getattr(Sizes, size)}")
    parser.add_argument("--tiny", action="store_true", help="sizes that show only that the cases work")
    return parser


def _reference(url, pid, token):
    loopback_address(url)
    if not (pid.isdecimal() and Path(f"/proc/{pid}").is_dir()):
        raise ValueError(f"there is no process {pid}")
    return Target(REFERENCE, url, token, [int(pid)])


def _installed_databases():
    try:
        programs()
    except pytest.skip.Exception:
        return ["sqlite"]
    return list(DATABASES)


def _setting(sizes, seconds):
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0].strip(" \t:")
    return (
        f"{os.cpu_count()} cores ({processor or platform.machine()}), Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}; {WORKERS} workers, {CONNECTIONS} connections unless stated, "
        f"{sizes.rounds} rounds; {seconds / 60:.1f} minutes in all."
    )


def _passes(name, bench):
    """A case that fails does not cost the rest their figures."""
    started = time.monotonic()
    print(f"## {name}\n", flush=True)
    try:
        uvloop.run(CASES[name](bench))
    except Exception:
        traceback.print_exc()
        return False
    finally:
        bench.report.print_news()
        print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    return True


def main():
    parser, started = _parser(), time.monotonic()
    options = vars(parser.parse_intermixed_args())
    if unknown := set(options["cases"]) - set(CASES):
        parser.error(f"there is no case {min(unknown)}; the cases are {', '.join(CASES)}")
    given = {protocol: options[f"{protocol}_reference"] for protocol in PROTOCOLS}
    try:
        references = {name: _reference(*pair, options["reference_token"]) for name, pair in given.items() if pair}
    except ValueError as mistake:
        parser.error(str(mistake))
    chosen = {name: options[name] for name in SIZE_OPTIONS if options[name]}
    sizes = replace(TINY if options["tiny"] else Sizes(), **chosen)
    # Each waiting request is an open file.
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    # The servers are in sessions of their own, and only a clean exit stops them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    databases = [options["database"]] if options["database"] else _installed_databases()
    with Bench(databases, references, options["baseline"], sizes) as bench:
        try:
            failed = [name for name in CASES if name in (options["cases"] or CASES) and not _passes(name, bench)]
        finally:
            print(f"## In all\n\n{_setting(sizes, time.monotonic() - started)}\n\n{bench.report.summary()}")
    if failed:
        sys.exit(f"These cases failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
