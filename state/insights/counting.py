"""Bringing the totals up to date with the runs that are due.

A batch reads with no lock, and saves its totals and its marks in one transaction, unless another batch has been saved
meanwhile. So any number of workers may try at once, and any may die. Of those that collide, one goes on.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta

from django.db import transaction

from orunbase.accounts.models import Project
from orunbase.core import clock, sql
from state.insights import deploys, flakes, job_totals, reading, writes
from state.insights.days import Days
from state.insights.models import CountedRun, Day, Due, EnvironmentDay, Failure, JobTotal, LastPass, Progress
from state.objects import long_writes
from state.runs import reporting
from state.runs.models import Run
from state.runs.rules import RunState

RUNS_PER_BATCH = 50
EVENTS_PER_BATCH = 3000  # a larger run takes several
BEHIND_AFTER = timedelta(minutes=1)

_ADDING_DUE = "INSERT INTO insights_due (project_id, run_key, at)"
_NEXT_BATCH = """INSERT INTO insights_progress AS kept (id, batches) VALUES (1, 1)
                 ON CONFLICT (id) DO UPDATE SET batches = kept.batches + 1"""


def mark(run: RunState) -> None:
    """Inside a report, before it clears the run's flag. A report that only reviews a deployment has no news."""
    flagged = "SELECT project_id, id, %s FROM runs_run WHERE id = %s AND unreported AND NOT dry_run"
    sql.defer((f"{_ADDING_DUE} {flagged}", (clock.now(), run.id)))


def count_due() -> bool:
    """The duty. The oldest go first."""
    due = sql.rows(
        "SELECT run_key FROM insights_due WHERE at <= %s ORDER BY at, id LIMIT %s", clock.now(), RUNS_PER_BATCH
    )
    return bool(due) and _count([run_key for (run_key,) in due])


def count_first(run_keys: Collection[int]) -> bool:
    """For retention. Do one batch of these runs, and say whether any is left."""
    due = Due.objects.filter(run_key__in=run_keys)
    if in_order := list(due.order_by("at", "id").values_list("run_key", flat=True)):
        _count(in_order)
    return due.exists()


def is_behind(project: Project) -> bool:
    return Due.objects.filter(project=project, at__lt=clock.now() - BEHIND_AFTER).exists()


def count_afresh(project: Project) -> None:
    """Work out a project's totals from the runs and deployments that it has now. Those of removed runs are lost."""
    runs = Run.objects.filter(project=project)
    for run_key in list(runs.filter(unreported=True).values_list("pk", flat=True)):
        reporting.report(run_key)
    with transaction.atomic():
        sql.execute(_NEXT_BATCH)
        for model in (Day, EnvironmentDay, JobTotal, LastPass, Failure, Due):
            model._default_manager.filter(project=project).delete()
        CountedRun.objects.filter(run__project=project).delete()
        now, started = clock.now(), runs.values_list("project_id", "pk", "created_at")
        rows = [(project_id, run_key, min(at, now)) for project_id, run_key, at in started]
        sql.insert_many("insights_due", ["project_id", "run_key", "at"], rows)
    due = Due.objects.filter(project=project, at__lte=now).order_by("at")
    while run_keys := list(due.values_list("run_key", flat=True)[:RUNS_PER_BATCH]):
        _count(run_keys)


def _count(run_keys: list[int]) -> bool:
    """Says whether it has saved a full batch. The order of the reads matters: a later change leaves a row due."""
    batches = Progress.objects.values_list("batches", flat=True).first() or 0
    reasons = list(Due.objects.filter(run_key__in=run_keys).values_list("pk", "run_key"))
    runs = Run.objects.filter(dry_run=False, organization__deleted_at=None).defer("labels").in_bulk(run_keys)
    marks = {key: CountedRun(run_id=key) for key in runs} | CountedRun.objects.in_bulk(runs)

    room, now = EVENTS_PER_BATCH, clock.now()
    by_project: dict[str, list[tuple[Run, int]]] = defaultdict(list)
    for run in (runs[key] for key in dict.fromkeys(run_keys) if key in runs):
        if room:
            taken = min(room, max(0, run.seq - marks[run.pk].seq))
            by_project[run.project_id].append((run, marks[run.pk].seq + taken))
            room -= taken
    statements = [each for project_id, its in by_project.items() for each in _counting(project_id, its, marks, now)]

    reached = {run.pk for its in by_project.values() for run, through in its if through >= run.seq}
    with long_writes.atomic(rows=EVENTS_PER_BATCH - room):
        if not sql.execute(f"{_NEXT_BATCH} WHERE kept.batches = %s", batches):
            return False
        Due.objects.filter(pk__in=[pk for pk, key in reasons if key in reached or key not in runs]).delete()
        for statement in statements:
            sql.defer(statement)
    return not room or len(run_keys) >= RUNS_PER_BATCH


def _counting(
    project_id: str, runs: list[tuple[Run, int]], marks: dict[int, CountedRun], now: datetime
) -> Iterator[sql.Statement]:
    """Each run comes with the last of its events that this batch has room for."""
    days, endings = Days(project_id, (run for run, _ in runs)), list[reading.Ending]()
    marks = {run.pk: marks[run.pk] for run, _ in runs}
    for run, through in runs:
        mark = marks[run.pk]
        endings += reading.endings(run, mark.seq, through)
        mark.seq = through
        if through >= run.seq:
            again_at = reading.next_look(run, now)
            days.set_outcome(run, mark, "" if again_at else reading.outcome(run))
            if again_at:
                yield f"{_ADDING_DUE} VALUES (%s, %s, %s)", (project_id, run.pk, again_at)
    endings.sort(key=lambda ending: ending.at)
    days.add_jobs(endings)
    yield from days.saving()
    yield from job_totals.adding(project_id, endings)
    yield from flakes.noting(project_id, endings)
    yield from deploys.adding(project_id, endings, marks)
    yield from writes.saving(CountedRun, ("run_id",), marks.values())
