"""What an entity's page shows of other apps. A component has the same name in the catalog, a plan and a state."""

from collections import defaultdict
from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q
from django.http import HttpRequest

from catalog import entity_page
from catalog.models import Entity
from catalog.search_keys import COMPONENT
from orunbase.core import search
from orunbase.core.columns import starts_with
from orunbase.ui import cells
from orunbase.ui.sections import Section, Table
from state.deployments.models import Component, Deployment
from state.deployments.rules import slug_of
from state.environments.admin import showing, stages
from state.runs import idleness, outline, reporting
from state.runs.admin import origins
from state.runs.models import Job, JobStatus, Run
from state.tfstate.models import State

ENVIRONMENT = "Environment"
LISTED = 12
LISTED_RUNS = 6
LISTED_JOBS = 6  # of each run
SEARCHED_RUNS = 500
# A component may have an environment for each pull request.
CANDIDATES = 300


def _panels(request: HttpRequest, entity: Entity, members: list[Entity]) -> list[Section]:
    is_component = entity.kind == COMPONENT
    names = [entity.name] if is_component else [each.name for each in members if each.project_id == entity.project_id]
    if not names:
        return []
    runs = [_recent_runs(entity)] if is_component else []
    return [_deployed(entity, names), *runs, *_states(request, entity, names)]


def _only_environment(entity: Entity) -> dict[str, str]:
    return {"environment": slug_of(entity.name)} if entity.kind == ENVIRONMENT else {}


def _deployed(entity: Entity, names: list[str]) -> Table:
    project = entity.project
    reporting.catch_up(project=project)
    found = list(project.deployed_components.filter(name__in=names, **_only_environment(entity))[:CANDIDATES])
    in_use = project.environments.filter(slug__in={each.environment for each in found}, archived_at=None)
    environments = {each.slug: each for each in in_use}
    found = [each for each in found if each.environment in environments]
    found.sort(key=lambda each: (stages.order(each.environment), each.name))
    live = Deployment.objects.in_bulk({each.live_id for each in found[:LISTED]} - {None})
    protections = {each.environment: each for each in project.protections.filter(environment__in=environments)}

    def row(component: Component) -> dict[str, Any]:
        slug, deployment = component.environment, live.get(component.live_id)
        revision = showing.revision(deployment) if deployment else cells.subtle("nothing yet")
        return {
            "Environment": cells.joined([cells.link(environments[slug]), *showing.marks(protections.get(slug))], " "),
            **({} if entity.kind == COMPONENT else {"Component": component.name}),
            "Live": cells.joined([revision, showing.survival(deployment), showing.failure(component)], " "),
            "Since": component.live_since,
            "By": deployment and showing.starter(deployment),
        }

    rows = list(map(row, found[:LISTED]))
    own = {"component": entity.name} if entity.kind == COMPONENT else _only_environment(entity)
    buttons = [cells.button(cells.url_of(Deployment, project=project.id, **own), "History")] * bool(rows)
    buttons += [cells.button(cells.url_of(Component, project=project.id), "See all")] * (len(found) > LISTED)
    headings, lines = list(rows[0]) if rows else [], [list(each.values()) for each in rows]
    return Table("Deployed", headings, lines, "Nothing has been deployed.", buttons=buttons)


def _recent_runs(entity: Entity) -> Table:
    """No index leads from a component to its runs, so only the project's latest are asked."""
    latest = list(entity.project.runs.order_by("-created_at", "-id").values_list("pk", flat=True)[:SEARCHED_RUNS])
    own = Job.objects.filter(starts_with("name", f"{entity.name}."), component=entity.name)
    with_jobs = Run.objects.filter(search.has_any(own.filter(run=OuterRef("pk"))), pk__in=latest)
    runs = list(with_jobs.order_by("-pk")[:LISTED_RUNS])
    jobs = defaultdict(list)
    # With --env, the jobs of the other environments stay queued for good.
    for job in own.filter(run__in=runs).exclude(status=JobStatus.QUEUED).only("run", "name", "status", "memoized"):
        jobs[job.run_id].append(job)
    rows = [
        [
            origins.link(run),
            cells.joined([cells.status(idleness.shown_status(run)), origins.kind(run)], " "),
            _jobs(entity, jobs[run.pk]),
            origins.person(run),
            run.created_at,
        ]
        for run in runs
    ]
    empty = f"None of the project's latest {SEARCHED_RUNS} runs has a job of it." if latest else "No run yet."
    return Table("Recent runs", ["Run", "Status", "Its jobs", "Started by", "Created"], rows, empty)


def _jobs(entity: Entity, jobs: list[Job]) -> Any:
    def chip(job: Job) -> Any:
        word, name = outline.word_for(job.status, job.memoized), job.name.removeprefix(f"{entity.name}.")
        unusual = f" {word.replace('_', ' ')}" * (word != JobStatus.SUCCEEDED)
        return cells.link(job, cells.status(word, cells.clipped(name, 40) + unusual))

    first = sorted(jobs, key=lambda job: (job.status == JobStatus.SUCCEEDED, job.name))[:LISTED_JOBS]
    more = len(jobs) > LISTED_JOBS and cells.subtle(f"and {len(jobs) - LISTED_JOBS:,} more")
    return cells.joined([*map(chip, first), more], " ") if jobs else cells.subtle("not started")


def _states(request: HttpRequest, entity: Entity, names: list[str]) -> list[Table]:
    """Most components have none, and then there is no section."""
    states: Any = admin.site.get_model_admin(State)
    rows = states.get_queryset(request).filter(project=entity.project_id, component__in=names)
    if entity.kind == ENVIRONMENT:  # a state keeps the name as its address spells it
        rows = rows.filter(search.equals("environment", entity.name) | Q(environment=slug_of(entity.name)))
    found = list(rows.exclude(last_number=0, lock_id="")[:CANDIDATES])
    found.sort(key=lambda each: (stages.order(slug_of(each.environment)), each.component))
    table = states.table(request, "Terraform states", found[:LISTED], "", ["project"])
    table.buttons = [cells.button(cells.url_of(State, project=entity.project_id), "See all")] * (len(found) > LISTED)
    return [table] if found else []


entity_page.panels.append(_panels)
