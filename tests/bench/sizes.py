"""How much each case does."""

from dataclasses import dataclass

CONNECTIONS = 10


@dataclass(frozen=True)
class Sizes:
    """The defaults are those of the targets in docs/performance.md."""

    rounds: int = 5
    requests: int = 400  # in a round
    loaded_connections: int = 64
    loaded_runs: int = 20
    loaded_requests: int = 20  # on each connection, in a round
    reads: int = 1000  # in a round
    lone_requests: int = 20  # in a round
    records: int = 10_000
    page: int = 100
    plan: int = 1000
    small_plan: int = 100
    large_plan: int = 50_000
    events: int = 10_000
    runs: int = 1100
    wakeups: int = 10  # in a round
    waiters: int = 2000
    lanes: int = 500
    soak_seconds: float = 300
    fleet_runs: int = 200
    fleet_lanes: int = 50  # in each run
    arrival_seconds: float = 120  # over which a fleet's lanes come up
    waiting_percent: int = 20
    reloads: int = 20
    reload_lanes: int = 200
    chain: int = 6
    job_seconds: float = 5
    lease_seconds: int = 60
    object_mib: int = 1024
    state_mib: int = 64
    snapshot: int = 5000
    objects: int = 200_000
    runs_a_year: int = 200_000
    model_runs: int = 10
    verified_runs: int = 2000
    console_runs: int = 100_000
    console_jobs: int = 5000
    distinct_jobs: int = 5000
    log_megabytes: int = 50
    held_claims: int = 100
    hold_seconds: float = 12
    deployments: int = 100_000
    few_deployments: int = 100
    policy_rules: int = 1000
    hang_seconds: float = 8  # a fetch of an issuer's keys, and the pause until the next
    abuse_seconds: float = 10
    pollers: int = 200
    writers: int = 50
    flood_mib: int = 60
    non_readers: int = 20
    stallers: int = 900


TINY = Sizes(
    rounds=1,
    requests=20,
    loaded_connections=8,
    loaded_runs=3,
    loaded_requests=4,
    reads=20,
    lone_requests=2,
    records=100,
    page=5,
    plan=100,
    small_plan=10,
    large_plan=200,
    events=50,
    runs=60,
    wakeups=2,
    waiters=20,
    lanes=6,
    soak_seconds=3,
    fleet_runs=4,
    fleet_lanes=5,
    reloads=2,
    reload_lanes=14,
    chain=2,
    job_seconds=1,
    lease_seconds=5,
    object_mib=32,
    state_mib=1,
    snapshot=60,
    objects=1000,
    runs_a_year=100,
    model_runs=3,
    console_runs=100,
    console_jobs=200,
    distinct_jobs=20,
    log_megabytes=1,
    held_claims=4,
    hold_seconds=0.5,
    deployments=200,
    hang_seconds=0.5,
    abuse_seconds=1,
    pollers=4,
    writers=2,
    flood_mib=5,
    non_readers=2,
    stallers=6,
)
