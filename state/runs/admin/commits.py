"""The commits that a search may mean, and where each is live."""

import re
from collections import defaultdict
from typing import Any

from django.db.models import QuerySet

from orunbase.core.columns import starts_with
from orunbase.ui import cells
from orunbase.ui.admins import PANEL_ROWS
from orunbase.ui.sections import Table
from state.deployments.models import Component
from state.runs.admin import origins
from state.runs.models import Run

MAX_RUNS = 50
# The start of a hash, alone or in a provider's address.
_TYPED = re.compile(r"(?:\S+/commits?/)?([0-9a-f]{4,64})(?:[.…]+|[/?#]\S*)?")


def _live(runs: list[Run]) -> dict[tuple[str, str], list[Any]]:
    """By project and commit, a link for each environment."""
    components = Component.objects.filter(
        project__in={run.project_id for run in runs}, live__git_commit__in={run.git_commit for run in runs}
    )
    places = components.values_list("project_id", "live__git_commit", "environment").distinct()
    found = defaultdict(list)
    for project, commit, environment in sorted(places):
        found[project, commit].append(
            cells.anchor(cells.url_of(Component, project=project, environments=environment), environment)
        )
    return found


def hits(visible: QuerySet[Run], text: str) -> Table:
    runs = []
    if typed := _TYPED.fullmatch(text.lower()):
        # A query of its own keeps to the index of commits.
        keys = Run.objects.filter(starts_with("git_commit", typed[1])).values_list("pk", flat=True)[:MAX_RUNS]
        runs = sorted(visible.filter(pk__in=list(keys)), key=lambda run: run.created_at)
    newest = list({(run.project_id, run.git_commit): run for run in runs}.values())[::-1][:PANEL_ROWS]
    live = _live(newest)
    rows = [
        [
            cells.anchor(cells.url_of(Run, project=run.project_id, q=run.git_commit), cells.short(run.git_commit)),
            run.project,
            origins.ref_in_words(run),
            cells.joined(live[run.project_id, run.git_commit]),
        ]
        for run in newest
    ]
    return Table("Commits", ["Commit", "Project", "Of", "Live in"], rows)
