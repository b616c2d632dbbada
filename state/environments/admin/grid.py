"""A project's components against its environments, in the same few queries however much has been deployed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef

from links.providers import Repository, outside
from orunbase.accounts.models import Environment, Project
from orunbase.ui import cells
from state.deployments.models import UNDER_WAY, Component, Deployment, Part, Status
from state.environments.admin import showing, stages
from state.runs.admin import gating

MAX_COLUMNS = 6
# A project may have an environment for each pull request, so the columns are picked from no more than a few hundred.
CANDIDATES = 100
MAX_UNDER_WAY = 200


class Columns(NamedTuple):
    environments: list[Environment]
    has_more: bool


def columns_of(project: Project, wanted: Sequence[str]) -> Columns:
    """Those asked for, or else the protected ones, the usual ones, and those where something was deployed."""
    protected = set(project.protections.order_by("environment").values_list("environment", flat=True)[:CANDIDATES])
    offered = project.environments.all() if wanted else project.environments.filter(archived_at=None)
    first = offered.order_by("slug").values_list("slug", flat=True)[:CANDIDATES]
    is_used = Exists(Component.objects.filter(project=project, environment=OuterRef("slug")))
    slugs = set(wanted[:CANDIDATES]) or {*protected, *stages.USUAL_NAMES, *first}
    found = sorted(
        offered.filter(slug__in=slugs).annotate(is_used=is_used),
        key=lambda each: (each.slug not in protected, not each.is_used, stages.order(each.slug)),
    )
    return Columns(sorted(found[:MAX_COLUMNS], key=lambda each: stages.order(each.slug)), len(found) > MAX_COLUMNS)


class Grid:
    def __init__(self, project: Project, environments: list[Environment], names: list[str]) -> None:
        self.project, self.environments, self.names = project, environments, names
        self.repository = Repository(project.id)
        slugs = [each.slug for each in environments]
        self.protections = {each.environment: each for each in project.protections.filter(environment__in=slugs)}
        components = project.deployed_components.filter(environment__in=slugs, name__in=names).prefetch_related("live")
        self.components = {(each.environment, each.name): each for each in components}

        # Not ordered, so that the database reads the queue's index and not the history's.
        found = project.deployments.filter(environment__in=slugs, status__in=UNDER_WAY)[:MAX_UNDER_WAY]
        self.under_way = {each.id: each for each in found}
        parts = Part.objects.filter(deployment__in=self.under_way, component__in=names)
        pairs = [(self.under_way[pk], name) for pk, name in parts.values_list("deployment", "component")]
        pairs.sort(key=lambda pair: (pair[0].status == Status.RUNNING, pair[0].run_key))
        self.coming = {(deployment.environment, name): deployment for deployment, name in pairs}

    def heads(self) -> list[dict[str, Any]]:
        counts = Counter((each.environment, each.status) for each in self.under_way.values())
        heads = []
        for each in self.environments:
            marks = showing.marks(self.protections.get(each.slug))
            if waiting := counts[each.slug, Status.AWAITING_APPROVAL]:
                url = cells.url_of(
                    Deployment, project=self.project.id, environment=each.slug, status=Status.AWAITING_APPROVAL
                )
                marks.append(cells.anchor(url, cells.status(Status.AWAITING_APPROVAL, f"{waiting:,} to approve")))
            heads.append({"link": cells.link(each), "marks": marks})
        return heads

    def rows(self) -> list[tuple[str, list[dict[str, Any]]]]:
        return [
            (name or showing.NO_COMPONENT, [self._cell(each.slug, name) for each in self.environments])
            for name in self.names
        ]

    def _cell(self, slug: str, name: str) -> dict[str, Any]:
        component, coming = self.components.get((slug, name)), self.coming.get((slug, name))
        live = component.live if component else None
        marks = [showing.survival(live), showing.failure(component), live and self._behind(live, name)]
        if coming and coming != live:
            word = "deploying" if coming.status == Status.RUNNING else coming.get_status_display().lower()
            marks.append(
                cells.link(coming, cells.status(coming.status, cells.joined([gating.commit(coming), word], " ")))
            )
        return {
            "environment": slug,
            "live": showing.live(component) if live else cells.NOTHING,
            "marks": [mark for mark in marks if mark],
        }

    def _behind(self, live: Deployment, name: str) -> Any:
        """Whether the nearest stage before this one has a later commit of the component."""
        if (stage := stages.stage_of(live.environment)) is None:
            return None
        earlier = (each.slug for each in reversed(self.environments) if stages.order(each.slug)[0] < stage)
        theirs = (self.components[slug, name].live for slug in earlier if (slug, name) in self.components)
        other = next(filter(None, theirs), None)
        if not (other and other.git_commit and other.git_commit != live.git_commit and other.run_key > live.run_key):
            return None
        mark = cells.status("ahead", f"{other.environment} is ahead")
        return outside(self.repository.comparison_url(live.git_commit, other.git_commit), mark)
