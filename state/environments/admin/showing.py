"""What several of these pages show alike."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from links.providers import pull_request_of
from orunbase.core import clock
from orunbase.ui import cells, menu
from orunbase.ui.lists import AFTER
from orunbase.ui.visitor import Visitor
from state.deployments.models import Component, Deployment, Protection, Status
from state.runs.admin import gating
from state.runs.creation import branch_of

MENU_ENTRY = menu.Entry(5, "Environments", "rocket_launch")
READ = "state.run.read"
NO_COMPONENT = "(no component)"
NAMED = 3
WHAT_IS_LIVE = "A component is live once all its own jobs in the environment have succeeded."


def visible_deployments(request: HttpRequest) -> QuerySet[Deployment]:
    # The test of the time holds for all. Without it SQLite may pick an index that has them in no order, and sort them.
    # A later page brings such a test of its own, and SQLite would seek by only one of the two.
    until = Q() if request.GET.get(AFTER) else Q(created_at__lt=datetime(9999, 1, 1, tzinfo=UTC))
    deployments = Deployment.objects.filter(until)
    return Visitor.of(request).narrow(deployments, READ)


def branch(deployment: Deployment) -> str:
    number = pull_request_of(deployment.git_ref)
    return f"PR #{number}" if number else cells.clipped(branch_of(deployment.git_ref), 60)


def revision(deployment: Deployment, *, is_link: bool = True) -> Any:
    commit = gating.commit(deployment)
    return cells.joined([cells.link(deployment, commit) if is_link else commit, branch(deployment)], "\xa0")


def trust(deployment: Deployment) -> Any:
    return (
        cells.status("verified", "verified by CI")
        if deployment.is_verified
        else cells.status("unverified", "not verified")
    )


def starter(deployment: Deployment) -> Any:
    if (ci := deployment.pipeline) and ci["actor"]:
        return cells.joined([cells.clipped(ci["actor"], 40), cells.subtle("in CI")], " ")
    is_key = deployment.starter_kind == "service_principal"
    return cells.joined([cells.clipped(deployment.starter_name, 40), is_key and cells.subtle("API key")], " ")


def origin(deployment: Deployment) -> Any:
    return cells.subtle(cells.joined([starter(deployment), cells.when(deployment.created_at)]))


def named(components: list[str], at_most: int = NAMED) -> str:
    first = [name or NO_COMPONENT for name in sorted(components)[:at_most]]
    return ", ".join(first) + " and more" * (len(components) > at_most)


def took(deployment: Deployment) -> timedelta | None:
    """An idle one has no end, and its clock should not run on."""
    return None if deployment.status == Status.IDLE else cells.elapsed(deployment.started_at, deployment.finished_at)


def live(component: Component | None) -> Any:
    if not (component and component.live and component.live_since):
        return cells.subtle("nothing yet")
    age = cells.subtle(cells.when(component.live_since))
    return cells.joined([cells.link(component.live, gating.commit(component.live)), age], " ")


def failure(component: Component | None) -> Any:
    if not (component and component.failed_since):
        return None
    return cells.status("failed", "a later deploy failed" if component.live_id else "its deploy failed")


def survival(live: Deployment | None) -> Any:
    if not (live and live.status == Status.FAILED):
        return None
    return cells.subtle("its own jobs passed, in a deployment that failed")


def marks(protection: Protection | None) -> list[Any]:
    if protection is None:
        return []
    return [cells.status("protected"), *[cells.status("frozen")] * protection.is_frozen(clock.now())]


def every(seconds: int) -> str:
    """A live version, for a page that depends on more rows than are worth asking."""
    return str(int(clock.now().timestamp() // seconds))


def freeze_notice(protection: Protection | None) -> list[tuple[str, Any]]:
    return [("busy", gating.freeze_of(protection))] if protection and protection.is_frozen(clock.now()) else []
