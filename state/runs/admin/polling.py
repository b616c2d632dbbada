"""The time that a run's lanes slept through, and the switch that ends it."""

from bisect import bisect_right
from collections import defaultdict
from datetime import timedelta
from itertools import pairwise

from django.utils.html import format_html

from orunbase.accounts import projects
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.ui import cells
from orunbase.ui.operations import Operation
from orunbase.ui.sections import Drawn, Section, notices
from state.runs import gate
from state.runs.admin import origins
from state.runs.models import Run
from state.runs.outline import Node, Outline

# The CLI sleeps 15 s at most. After a longer gap, the job's runner was not there yet.
LONGEST_SLEEP = timedelta(seconds=17)
AT_ONCE = timedelta(milliseconds=300)
BETWEEN_JOBS = timedelta(seconds=1)  # what one runner needs to go on to its next job
WORTH_SAYING = timedelta(seconds=2)
SUMMED_RUNS, LARGEST_SUMMED_RUN = 10, 500  # the second in jobs
CLAIM_WAIT_SECONDS = 1800  # as long as the CLI waits for dependencies


class TurnOnClaimWait(Operation[Run]):
    label, action = "Turn on claim wait", "project.update"

    @classmethod
    def applies_to(cls, target: Run) -> bool:
        return False  # the notice has its button

    def explanation(self) -> str:
        return (
            f"In {self.target.project.full_name}, a runner that waits for another job asks again every 2 to 15 s. With "
            "claim wait, the server keeps its request open and answers at once. The project's Settings turn it off."
        )

    def sections(self) -> list[Section]:
        gains = [
            "Each job starts the moment its dependencies succeed, so runs end sooner.",
            "Your pipelines and runners need no change.",
        ]
        risks = [
            "If the server is stopped, the runners that are waiting fail, and must be run again. A reload is safe.",
            f"A proxy in front of the server must let a request stay open for {CLAIM_WAIT_SECONDS // 60} minutes.",
        ]
        return [
            Drawn(title, "console/sections/points.html", {"points": points}, half=True)
            for title, points in (("What you gain", gains), ("What you risk", risks))
        ]

    def perform(self) -> str:
        if not self.target.project.claim_wait_seconds:
            projects.set_claim_wait(self.access, self.target.project, CLAIM_WAIT_SECONDS)
        return "Claim wait is on."


def _sleeps(outline: Outline, critical: list[Node]) -> list[timedelta]:
    """Along the critical path, as only a delay there makes the run longer."""
    ends = defaultdict(list)
    for node in sorted(outline.started, key=lambda node: outline.span(node)[1]):
        if node.finished_at and not node.memoized:
            ends[node.runner_id].append(node.finished_at)
    found = []
    for earlier, node in pairwise(critical):
        start, its_runners = outline.span(node)[0], ends[node.runner_id]
        gap, before = start - outline.span(earlier)[1], bisect_right(its_runners, start)
        was_busy = before and start - its_runners[before - 1] < BETWEEN_JOBS
        if node.attempt == 1 and AT_ONCE <= gap <= LONGEST_SLEEP and not was_busy:
            found.append(gap)
    return found


def _lost(run: Run, sleeps: list[timedelta]) -> timedelta:
    project, lost = run.project, sum(sleeps, timedelta())
    # A claim that was held lost nothing, and a run with a protected deployment has all of its claims held.
    was_held = project.claim_wait_seconds and project.updated_at <= run.created_at
    if lost < WORTH_SAYING or was_held or gate.protected_deployments(run.pk, run.project_id):
        return timedelta()
    return lost


def _cure(run: Run, access: Access) -> str:
    if run.project.claim_wait_seconds:
        return "Claim wait is on now, so later runs will not."
    if TurnOnClaimWait.is_allowed(run, access):
        return cells.button(cells.url_of(run, "claim_wait"), TurnOnClaimWait.label)
    return "An admin can end that here, by turning on claim wait."


def notice(run: Run, outline: Outline, critical: list[Node], access: Access) -> list[Drawn]:
    sleeps = _sleeps(outline, critical)
    if not (lost := _lost(run, sleeps)):
        return []
    text = "<strong>This run lost about {} to polling.</strong> On its critical path, {} ready while a runner slept. {}"
    jobs = "1 job was" if len(sleeps) == 1 else f"{len(sleeps):,} jobs were"
    return notices([("busy", format_html(text, cells.duration(lost), jobs, _cure(run, access)))])


def lately(project: Project, access: Access) -> list[Drawn]:
    """The same of a project's last runs together, while claim wait is off."""
    runs = [] if project.claim_wait_seconds else list(project.runs.order_by("-created_at", "-id")[:SUMMED_RUNS])
    outlines = {run: Outline(run.pk) for run in runs if run.job_count <= LARGEST_SUMMED_RUN}
    losses = {run: _lost(run, _sleeps(outline, outline.critical_path())) for run, outline in outlines.items()}
    if not (losers := [run for run, lost in losses.items() if lost]):
        return []
    worst = max(losers, key=losses.__getitem__)
    text = "<strong>{} of the last {} lost time to polling, about {} in all.</strong> {} lost the most. {}"
    counts = len(losers), cells.counted(len(runs), "run"), cells.duration(sum(losses.values(), timedelta()))
    return notices([("busy", format_html(text, *counts, origins.link(worst), _cure(losers[0], access)))])
