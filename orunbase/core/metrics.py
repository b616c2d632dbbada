"""What the workers count for Prometheus. `serve` gives them a folder in which to share it."""

from prometheus_client import Counter, Gauge, Histogram

requests = Counter("orunbase_requests", "Requests that have ended.", ["method", "route", "status"])
latency = Histogram(
    "orunbase_request_seconds",
    "Time from a request's headers to the end of its reply, for those that did not wait.",
    ["method", "route"],
    buckets=[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10],
)
waiters = Gauge("orunbase_waiters", "Held claims, long polls and event streams now open.", multiprocess_mode="livesum")
claims = Counter("orunbase_claims", "Claims answered.", ["outcome"])
expiries = Counter("orunbase_lease_expiries", "Leases ended for want of a heartbeat.")

jobs = Counter("orunbase_jobs", "Jobs that have ended. A retry ends again.", ["result"])
runs = Counter("orunbase_runs", "Runs that have come to a result. A retry may give another.", ["result"])
# A series that first appears as 1 shows Prometheus no increase.
for _result in ("succeeded", "memoized", "failed", "timed_out", "canceled", "rejected", "superseded"):
    jobs.labels(_result)
for _result in ("succeeded", "failed", "canceled"):
    runs.labels(_result)

deliveries = Counter(
    "orunbase_delivery_tries", "Tries of webhook deliveries, by the status that they led to.", ["status"]
)
for _result in ("success", "retrying", "failed"):
    deliveries.labels(_result)

_WAITS = [0.01, 0.1, 1, 5, 15, 60, 300, 900, 1800, 3600, 4 * 3600, 24 * 3600]
queue_time = Histogram(
    "orunbase_queue_seconds", "Time from when a job could start to its claim, where it met no gate.", buckets=_WAITS
)
gate_time = Histogram(
    "orunbase_gate_seconds", "Time from when a job could start to when the gate let it through.", buckets=_WAITS
)
delivery_time = Histogram("orunbase_delivery_seconds", "Time from a delivery's making to its success.", buckets=_WAITS)
