"""Runs that nobody works on any more.

The CLI sends a whole plan, runs what its filters leave, and never says that it has stopped. So such a run keeps its
status, and is only shown as idle. Each report notes when that will be, and any job verb flags the run for a new one.
"""

from datetime import datetime, timedelta

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from orunbase.core import clock
from state.runs import rules
from state.runs.models import Job, Run, RunStatus
from state.runs.rules import RunState

IDLE, IDLE_AFTER = "idle", timedelta(hours=1)
UNDER_WAY = (rules.PENDING, rules.RUNNING)
SHOWN_STATUSES = [*RunStatus.choices, (IDLE, "Idle")]
MOST_AT_WORK = 2000  # that a list finds, of each kind


def idle_at(run: RunState) -> datetime | None:
    """An hour after its last lease or held claim."""
    if run.finished_at or run.running:
        return None
    jobs = Job.objects.filter(run=run.id)
    held_until = jobs.aggregate(last=Max("held_until"))["last"] if run.may_be_gated else None
    return max(run.idle_since, held_until or run.idle_since) + IDLE_AFTER


def since_before(moment: datetime) -> Q:
    """It also matches a failed run with jobs that nobody came for."""
    # A node of release 0.1.0 does not flag a run, but does keep the other columns.
    return Q(idle_at__lte=moment, unreported=False, running=0, idle_since__lte=moment - IDLE_AFTER)


def is_idle(run: Run) -> bool:
    if run.status not in UNDER_WAY or run.unreported or run.running or run.idle_at is None:
        return False
    return max(run.idle_at, run.idle_since + IDLE_AFTER) <= clock.now()


def shown_status(run: Run) -> str:
    return IDLE if is_idle(run) else run.status


def shown_as(runs: QuerySet[Run], status: str) -> QuerySet[Run]:
    idle = since_before(clock.now())
    if status == IDLE:
        return runs.filter(idle, status__in=UNDER_WAY)
    if status in UNDER_WAY:
        return runs.filter(pk__in=_at_work(runs.filter(status=status).exclude(idle)))
    return runs.filter(status=status)


def _at_work(runs: QuerySet[Run]) -> set[int]:
    """Each query starts from an index of what is under way. The index on the status has every idle run too."""
    theirs = Run.with_retired.filter(Exists(runs.filter(pk=OuterRef("pk")))).values_list("pk", flat=True)
    leases = Job.objects.filter(Exists(runs.filter(pk=OuterRef("run"))), status=rules.CLAIMED)
    kinds = (
        theirs.filter(unreported=True).order_by("-pk"),
        theirs.filter(idle_at__gt=clock.now()).order_by("-idle_at"),
        leases.values_list("run", flat=True).distinct(),
    )
    return {key for keys in kinds for key in keys[:MOST_AT_WORK]}
