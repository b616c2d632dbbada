"""The components that a search may mean, and what is live of each."""

from typing import Any

from django.db.models import Q

from orunbase.core import search
from orunbase.ui import cells
from orunbase.ui.admins import PANEL_ROWS
from orunbase.ui.sections import Table
from orunbase.ui.visitor import Visitor
from state.deployments.models import Component
from state.environments.admin import showing
from state.runs import reporting

LISTED_ENVIRONMENTS = 4


def _live(places: list[Component]) -> Any:
    places = [each for each in places if each.live_id]
    lines = [cells.joined([each.environment, showing.live(each)], " ") for each in places[:LISTED_ENVIRONMENTS]]
    return cells.lines([*lines, len(places) > len(lines) and cells.subtle(f"and {len(places) - len(lines):,} more")])


def hits(visitor: Visitor, text: str) -> Table:
    projects = {each.id: each for each in visitor.projects(showing.READ)}
    reporting.catch_up(project__in=list(projects))
    matches = Component.objects.filter(search.words_in(["name"], text), project__in=list(projects))
    names = list(matches.values_list("project", "name").order_by("project_id", "name").distinct()[: PANEL_ROWS + 1])
    places: dict[tuple[str, str], list[Component]] = {key: [] for key in names[:PANEL_ROWS]}
    shown = Q(pk__in=[]) | Q(*(Q(project=project, name=name) for project, name in places), _connector=Q.OR)
    for each in Component.objects.filter(shown).order_by("-live_since").prefetch_related("live"):
        places[each.project_id, each.name].append(each)
    rows = [
        [cells.anchor(cells.url_of(Component, project=project, q=name), name), projects[project], _live(found)]
        for (project, name), found in places.items()
    ]
    table = Table("Components", ["Component", "Project", "Live"], rows)
    if len(names) > PANEL_ROWS:
        table.buttons = [cells.button(cells.url_of(Component, project=names[-1][0], q=text), "See more")]
    return table
