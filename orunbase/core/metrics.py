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
