"""Finding the objects that nothing needs, with no lock.

The objects are read before the roots. Whoever adds a root touches all that it reaches in the same transaction,
so a root that this misses has raised `touches` past what was read here, and the deletion passes those rows over.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from catalog.models import Doc
from orunbase.accounts.models import Project
from state.objects import queries
from state.runs.models import Job

ROWS_PER_FETCH = 5000


class Seen(NamedTuple):
    id: int
    size: int
    touches: int
    is_recent: bool


@dataclass(frozen=True)
class Marking:
    total_objects: int
    total_bytes: int
    unreachable: dict[str, Seen]  # by digest, oldest first

    @property
    def unreachable_objects(self) -> int:
        return len(self.unreachable)

    @property
    def reachable_objects(self) -> int:
        return self.total_objects - len(self.unreachable)

    @property
    def reclaimable_bytes(self) -> int:
        return sum(seen.size for seen in self.unreachable.values())


def roots(project: Project) -> set[str]:
    """A run's events name no digest that the run and its jobs do not."""
    columns = (
        (project.refs.all(), "target"),
        (project.catalog_heads.all(), "digest"),
        (Doc.objects.filter(entity__project=project), "digest"),
        (project.runs.all(), "plan_digest"),
        (Job.objects.filter(run__in=project.runs.all()).exclude(result_digest=""), "result_digest"),
        (project.memos.all(), "result_digest"),
    )
    return {digest for rows, column in columns for digest in rows.values_list(column, flat=True).distinct()}


def mark(project: Project, cutoff: datetime) -> Marking:
    stored = project.stored_objects.order_by("created_at", "pk").annotate(is_recent=Q(touched_at__gte=cutoff))
    rows = stored.values_list("digest", *Seen._fields).iterator(ROWS_PER_FETCH)
    objects = {row[0]: Seen(*row[1:]) for row in rows}
    total_objects, total_bytes = len(objects), sum(seen.size for seen in objects.values())
    for digest in queries.reachable(project.id, roots(project)):
        objects.pop(digest, None)
    return Marking(total_objects, total_bytes, objects)


def unprotected(project: Project, marking: Marking) -> list[Seen]:
    """The unreachable objects that are not recent, and that nothing recent leads to. Oldest first."""
    old = {digest: seen for digest, seen in marking.unreachable.items() if not seen.is_recent}
    protected = queries.reachable(project.id, marking.unreachable.keys() - old.keys()) if old else set()
    return [seen for digest, seen in old.items() if digest not in protected]
