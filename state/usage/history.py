"""Usage over time, summed from the rows that are still kept."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet, Sum
from django.db.models.functions import Trunc

from orunbase.accounts.models import Project
from orunbase.core import errors
from state.objects.models import StoredObject
from state.runs.models import Run, RunStatus
from state.usage import quotas

RUNS, LOG_BYTES = "state.runs", "state.log_bytes"
OBJECT_BYTES, OBJECT_COUNT = "state.object_bytes", "state.object_count"
STORED_BYTES = "state.stored_bytes"  # has a quota, and no history
# The quota that each metric counts against.
QUOTA_OF = {RUNS: quotas.RUNS_PER_DAY} | dict.fromkeys((LOG_BYTES, OBJECT_BYTES, STORED_BYTES), quotas.STORED_BYTES)


class Rollup(NamedTuple):
    start: datetime
    quantity: int
    records: int


def rows_of(metric: str, projects: QuerySet[Project], environment: str) -> QuerySet[Any]:
    if metric in (OBJECT_BYTES, OBJECT_COUNT):
        if environment:
            raise errors.invalid("environment", "Objects belong to a project, and to no environment.")
        return StoredObject.objects.filter(project__in=projects)
    runs = Run.objects.filter(project__in=projects, status__in=RunStatus.values)  # so, no drafts
    if environment:
        runs = runs.filter(environment__iexact=environment)
    return {RUNS: runs, LOG_BYTES: runs.filter(log_chunks__gt=0)}.get(metric, runs.none())


def rollups(metric: str, rows: QuerySet[Any], bucket: str) -> list[Rollup]:
    """Oldest first, with no empty bucket. A log counts at the time when its run was created."""
    quantity = {LOG_BYTES: Sum("log_bytes"), OBJECT_BYTES: Sum("size")}.get(metric, Count("*"))
    starts = rows.annotate(start=Trunc("created_at", bucket, tzinfo=UTC)).values_list("start")
    return [Rollup(*row) for row in starts.annotate(quantity=quantity, records=Count("*")).order_by("start")]
