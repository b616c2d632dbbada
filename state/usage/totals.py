"""How much is stored now. The totals are summed from the rows, so they cannot drift."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, QuerySet, Sum

from orunbase.accounts.models import Project
from state.objects.models import StoredObject
from state.runs.models import Run
from state.tfstate.models import Version

MANY_CHUNKS = 50_000
KEPT_SECONDS = 300

_long_logs: dict[str, tuple[float, "Amount"]] = {}  # by project id, with when each runs out


@dataclass(frozen=True)
class Amount:
    count: int = 0
    bytes: int = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.count + other.count, self.bytes + other.bytes)


@dataclass(frozen=True)
class Usage:
    objects: Amount = Amount()
    logs: Amount = Amount()
    terraform: Amount = Amount()  # every version of every state

    @property
    def total_bytes(self) -> int:
        return self.objects.bytes + self.logs.bytes + self.terraform.bytes

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.objects + other.objects, self.logs + other.logs, self.terraform + other.terraform)


def _amounts(
    rows: QuerySet[Any], count: Count | Sum, size: Sum, project: str = "project_id"
) -> defaultdict[str, Amount]:
    sums = rows.values_list(project).annotate(count, size)
    return defaultdict(Amount, {project_id: Amount(*amount) for project_id, *amount in sums})


def _logs(projects: QuerySet[Project] | set[str]) -> defaultdict[str, Amount]:
    return _amounts(Run.objects.filter(project__in=projects, log_chunks__gt=0), Sum("log_chunks"), Sum("log_bytes"))


def _logs_lately(projects: QuerySet[Project]) -> defaultdict[str, Amount]:
    # By their ids. Given a subquery, PostgreSQL may join it to the runs of all projects.
    now, wanted = time.monotonic(), set(projects.values_list("pk", flat=True))
    kept = {pk: amount for pk, (until, amount) in _long_logs.copy().items() if until > now and pk in wanted}
    logs = _logs(wanted - kept.keys())
    _long_logs.update({pk: (now + KEPT_SECONDS, each) for pk, each in logs.items() if each.count >= MANY_CHUNKS})
    logs.update(kept)
    return logs


def by_project(projects: QuerySet[Project], *, lately: bool = False) -> defaultdict[str, Usage]:
    """By project id, in three queries.

    Summing a project's logs reads all its runs. With `lately`, a large sum may be KEPT_SECONDS old.
    """
    objects = _amounts(StoredObject.objects.filter(project__in=projects), Count("size"), Sum("size"))
    logs = _logs_lately(projects) if lately else _logs(projects)
    states = _amounts(Version.objects.filter(state__project__in=projects), Count("size"), Sum("size"), "state__project")
    return defaultdict(Usage, {pk: Usage(objects[pk], logs[pk], states[pk]) for pk in {*objects, *logs, *states}})


def total(projects: QuerySet[Project], *, lately: bool = False) -> Usage:
    return sum(by_project(projects, lately=lately).values(), Usage())


def of_server() -> Usage:
    return total(Project.objects.all())
