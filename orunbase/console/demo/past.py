"""A few finished deploys, so that the Environments page has something to show."""

import secrets
from collections.abc import Iterable

from orunbase.console.demo.client import Client
from orunbase.console.demo.pipeline import Task, create_run
from orunbase.core.run_ids import run_id_for

COMPONENTS = ("database", "mailer", "network", "orders", "recipes", "shopfront")


def _deploy(state: Client, components: Iterable[str], environments: Iterable[str], failing: str = "") -> None:
    run_id, runner = run_id_for(secrets.token_hex()), {"runnerId": "demo-runner-1"}
    tasks = {f"{name}.{environment}.apply": Task((), 1) for name in components for environment in environments}
    create_run(state, run_id, tasks, secrets.token_hex(20))
    for name in tasks:
        job = f"/runs/{run_id}/jobs/{name}"
        lease = runner | {"leaseEpoch": state.call("POST", f"{job}:claim", runner)["leaseEpoch"]}
        ending = {"outcome": "failed", "errorText": "Its health check failed."} if name == failing else {}
        state.call("POST", f"{job}:complete", lease | {"outcome": "succeeded"} | ending)


def make(state: Client) -> None:
    """Before production is protected."""
    _deploy(state, COMPONENTS, ["dev", "staging", "production"])
    _deploy(state, ["mailer", "recipes"], ["dev", "staging"], failing="mailer.staging.apply")
    _deploy(state, ["network"], ["dev"])
