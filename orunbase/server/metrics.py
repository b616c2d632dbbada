"""Gathering every worker's counts, and what the database holds, for one scrape."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings
from prometheus_client import generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.mmap_dict import MmapedDict
from prometheus_client.registry import Collector

from orunbase.api.middleware import is_api
from orunbase.core import metrics
from orunbase.server import phase
from orunbase.server.census import Census
from orunbase.server.responder import Responder
from state.objects import store_health

ON = bool(settings.METRICS_TOKEN)
MATCH = "orunbase.match"  # the key of a request's API route in its ASGI scope

_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "LOCK", "UNLOCK"}


def count_request(scope: dict[str, Any], responder: Responder, aborted: bool, seconds: float) -> None:
    """Every label comes from a fixed set, so no client can grow the number of series."""
    match, response = scope.get(MATCH), responder.response
    route = f"/{match.route}" if match else "unknown" if is_api(scope["path"]) else "console"
    route = route.replace("<run:", "<")  # operators' dashboards know it without the converter
    method = scope["method"] if scope["method"] in _METHODS else "other"
    metrics.requests.labels(method, route, "aborted" if aborted or response is None else response.status_code).inc()
    if not responder.waited:
        metrics.latency.labels(method, route).observe(seconds)


class Node(Collector):
    def __init__(self) -> None:
        self._census = Census()

    def collect(self) -> Iterator[Gauge]:
        yield Gauge("orunbase_draining", "Whether this node is being taken out of service.", phase.is_draining)
        yield Gauge("orunbase_degraded", "Whether its blob store fails.", store_health.is_failing)
        disk = shutil.disk_usage(settings.DATA_DIR)
        yield Gauge("orunbase_disk_free_bytes", "What is free on the data folder's disk.", disk.free)
        yield Gauge("orunbase_disk_size_bytes", "The size of that disk.", disk.total)
        yield from self._census.take()


_node = Node()


def scrape() -> bytes:
    counts = b""
    if folder := os.environ.get(_FOLDER):
        # Or another worker's scrape could see a count twice while this one moves it.
        with open(Path(folder, "lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            _fold_dead_workers(Path(folder))
            counts = generate_latest(multiprocess.MultiProcessCollector(None))
    return counts + generate_latest(_node)


def _fold_dead_workers(folder: Path) -> None:
    """Their counts go into one file, so that a year of reloads does not slow the scrape. Their waiters are gone."""
    for file in folder.glob("*_[0-9]*.db"):
        kind, _, pid = file.stem.rpartition("_")
        if Path("/proc", pid).exists():
            continue
        if kind in ("counter", "histogram"):
            with closing(MmapedDict(folder / f"{kind}_ended.db")) as ended:
                for key, value, *_ in MmapedDict.read_all_values_from_file(file):
                    ended.write_value(key, ended.read_value(key)[0] + value, 0)
        file.unlink()
