"""The jobs that a search may mean. No index has their ids, so only the newest runs are read."""

from itertools import accumulate

from django.db.models import F

from orunbase.core import search
from orunbase.ui import cells
from orunbase.ui.admins import PANEL_ROWS
from orunbase.ui.sections import Table
from orunbase.ui.visitor import Visitor
from state.runs.admin import origins
from state.runs.models import Job, Run
from state.runs.outline import word_for

MAX_RUNS, ENOUGH_JOBS = 200, 10_000


def _newest_runs(visitor: Visitor) -> list[int]:
    """Fewer of them if they are large."""
    visible = visitor.narrow(Run.objects.all(), "state.run.read").order_by("-created_at", "-id")
    sizes = dict(visible.values_list("pk", F("queued") + F("running") + F("succeeded") + F("failed"))[:MAX_RUNS])
    jobs_before = accumulate(sizes.values(), initial=0)
    return [key for key, count in zip(sizes, jobs_before, strict=False) if count < ENOUGH_JOBS]


def hits(visitor: Visitor, text: str) -> Table:
    matches = Job.objects.filter(search.words_in(["name"], text), run__in=_newest_runs(visitor))
    newest = matches.only("run", "name", "status", "memoized").order_by("-run_id", "name")[:PANEL_ROWS]
    rows = [
        [
            cells.link(job),
            cells.joined([cells.status(word_for(job.status, job.memoized)), origins.kind(job.run)], " "),
            origins.link(job.run),
            job.run.project,
            job.run.created_at,
        ]
        for job in newest.prefetch_related("run__project__organization")
    ]
    return Table("Jobs", ["Job", "Status", "Run", "Project", "Created"], rows, note="In the newest runs.")
