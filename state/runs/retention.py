"""Removing finished and idle runs that are older than their organization keeps them.

A large run cannot be deleted in one short transaction. So a run is first retired, which hides it from every route
and page, and its rows are then deleted in batches.
"""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import CharField, Q, QuerySet
from django.db.models.functions import Cast

from orunbase.accounts import retention
from orunbase.accounts.models import Organization
from orunbase.core import disk
from state.runs import drafts, idleness, reporting
from state.runs.models import Edge, Event, Job, LogChunk, Run

RUNS_PER_BATCH = 50
CHUNKS_PER_BATCH = 50  # each up to a MiB
CHUNKS_ON_A_LOW_DISK = 5  # SQLite may need as much room to delete them as they take
JOBS_PER_BATCH = 500
EDGES_PER_BATCH = 20_000  # and the rest of the last job's
EVENTS_PER_BATCH = 5000

# Each is given the runs that are about to go. It does one batch, and returns True if it needs them for longer.
last_readers: list[Callable[[list[int]], bool]] = []


def remove_expired() -> bool:
    """Do one small batch, and say whether there was anything to do."""
    return _remove_some() or _retire_some()


def remove_all(organization: Organization) -> bool:
    """Do one batch of a deleted organization's runs, and say whether any run may be left."""
    return (
        _remove_some()
        or _retire(organization.runs.all())
        or Run.with_retired.filter(organization=organization).exists()
    )


def _retire_some() -> bool:
    for organization, cutoff in retention.cutoffs(retention.RUNS):
        is_over = Q(finished_at__lt=cutoff) | idleness.since_before(cutoff) & Q(finished_at=None)
        if _retire(organization.runs.filter(is_over, created_at__lt=cutoff)):
            return True
    return False


def _retire(runs: QuerySet[Run]) -> bool:
    """Replacing the run id lets a new run take it, while the old one's rows are still being deleted."""
    if due := _first_ids(runs, RUNS_PER_BATCH):
        for run_key in runs.filter(pk__in=due, unreported=True).values_list("pk", flat=True):
            reporting.report(run_key)  # its deployments outlive it
        if any(read(due) for read in last_readers):
            return True
        with transaction.atomic():
            # Through `runs` again, as a lane may have come back to one of them since.
            runs.filter(pk__in=due).update(retired=True, ulid=Cast("id", CharField()))
    return bool(due)


def _remove_some() -> bool:
    drafts.abandon_stale()
    retired = Run.with_retired.filter(retired=True).exclude(status=drafts.WRITING).order_by("pk")
    if not retired.exists():
        return False
    with transaction.atomic():
        runs = list(retired.select_for_update(skip_locked=True)[:RUNS_PER_BATCH])
        # Several small runs go together. A large one goes alone, over many batches.
        while len(runs) > 1 and sum(run.seq for run in runs) > EVENTS_PER_BATCH:
            runs.pop()
        return bool(runs) and _remove_part_of(runs)


def _remove_part_of(runs: list[Run]) -> bool:
    """Logs go first, then edges, jobs, events from the last one back, and the runs. It stops at a full batch."""
    jobs = _first_ids(Job.objects.filter(run__in=runs), JOBS_PER_BATCH)
    chunks = LogChunk.objects.filter(job__in=jobs)
    most = CHUNKS_ON_A_LOW_DISK if disk.is_low() else CHUNKS_PER_BATCH
    deleted, _ = LogChunk.objects.filter(pk__in=_first_ids(chunks, most)).delete()
    if deleted == most:
        return True
    edges = Edge.objects.filter(dependency__in=jobs)
    if cut_at := edges.order_by("dependency").values_list("dependency", flat=True)[EDGES_PER_BATCH:].first():
        edges.filter(dependency__lte=cut_at).delete()
        return True
    edges.delete()
    Job.objects.filter(pk__in=jobs).only("pk").delete()
    if len(jobs) == JOBS_PER_BATCH:
        return True
    if (last := runs[0].seq - EVENTS_PER_BATCH) > 0:
        Event.objects.filter(run=runs[0], seq__gt=last).delete()
        Run.with_retired.filter(pk=runs[0].pk).update(seq=last)
    else:
        Run.with_retired.filter(pk__in=[run.pk for run in runs]).delete()
    return True


def _first_ids(rows: QuerySet[Any], count: int) -> list[int]:
    return list(rows.values_list("pk", flat=True)[:count])
