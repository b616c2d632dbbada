"""Creating a run, or joining the one that another lane has just created."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import orjson
from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils.module_loading import import_string

from links import linking
from orunbase.accounts import archiving, projects, slugs
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.api import rate_limits
from orunbase.core import errors, sql
from orunbase.core.jsontext import TooManyValues
from orunbase.core.units import MIB
from state.deployments import history
from state.deployments.models import Deployment
from state.deployments.rules import slug_of
from state.deployments.starters import Starter
from state.objects import store
from state.runs import announcing, changes, deploying, drafts, gate_queries, plan_text, plans, queries
from state.runs.deploying import Components
from state.runs.models import Run, RunEnvironment, Source
from state.runs.plans import PlannedJob

MAX_PLAN_BYTES = 64 * MIB
MANY_JOBS = 1000  # more may keep a busy worker from its transaction for seconds
MAX_NEW_ENVIRONMENTS = 1000
WAY_OUT = "Use another --exec-id: by default, all runs of one GitHub Actions attempt share theirs."


@dataclass(frozen=True)
class NewRun:
    run_id: str
    plan_digest: str
    jobs: list[PlannedJob] | None  # None takes them from the plan object
    source: str = Source.CLI
    environment: str = ""
    commit: str = ""
    ref: str = ""
    dirty: bool = False
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def dry_run(self) -> bool:
        return self.labels.get("dryRun") == "true"


def branch_of(ref: str) -> str:
    return ref.removeprefix("refs/heads/")


def create(
    access: Access, project: Project, new: NewRun, *, before_long_work: Callable[[], None] = lambda: None
) -> tuple[Run, bool]:
    """Returns the run, and whether this call made it. Only joining a small run is not long work."""
    access.require("state.run.write", project)
    run, created = _find(project, new.run_id), False
    if new.jobs is None or run is None or run.job_count > MANY_JOBS:
        before_long_work()
    jobs = _jobs_of_plan(project, new.plan_digest) if new.jobs is None else new.jobs
    if run is None:
        created = _try_to_create(access, project, new, jobs)
        run = Run.objects.get(project=project, ulid=new.run_id)
    elif not store.sizes(project.id, [new.plan_digest]):
        raise errors.object_missing(new.plan_digest)
    if not created:
        # All of a run's lanes but one come here, so this writes nothing.
        _check_protected_replay(project, run, new, jobs, Starter.of(access))
        _check_replay(run, new, jobs)
        if run.environment and not run.dry_run and slug_of(run.environment) != slug_of(new.environment):
            # The lane is after jobs that the run's own --env left out, so they were never admitted.
            archiving.admit_deployments(project, _places(project, new, jobs)[1].keys() - {slug_of(run.environment)})
    linking.note_seen(project.id)
    return run, created


def _find(project: Project, run_id: str) -> Run | None:
    """Raw, as every lane comes here, and building the query would be a third of its call."""
    return next(iter(Run.objects.raw(queries.WHOLE_RUN, [run_id, project.id])), None)


def _try_to_create(access: Access, project: Project, new: NewRun, jobs: list[PlannedJob]) -> bool:
    """False if another lane was quicker."""
    starter, (environments, components) = Starter.of(access), _places(project, new, jobs)
    archiving.admit_run(project, () if new.dry_run else components)
    is_large, plan = drafts.is_needed(jobs), store.reach(project.id, new.plan_digest)
    with transaction.atomic():
        if len(jobs) > MANY_JOBS:
            sql.allow_long_work()
        _pin_plan(plan)
        added = _add(access, project, new, jobs)
        if added and is_large:
            drafts.hide(added)
        elif added:
            _write_jobs(added, jobs, environments, drafts.at_once)
            _open(added, starter, environments, components)
    if added and is_large:
        return _finish_draft(added, starter, jobs, environments, components)
    return added is not None


def _places(project: Project, new: NewRun, jobs: list[PlannedJob]) -> tuple[list[str], Components]:
    """Each job's environment, and each environment's components."""
    known = {new.environment.lower(), *project.environments.values_list("slug", flat=True)}
    environments = [plans.environment_of(job, new.environment, known) for job in jobs]
    _check_new_environments({name.lower() for name in environments} - known)
    placed = zip(environments, (job.component for job in jobs), strict=True)
    return environments, deploying.components_of(placed, new.environment)


def _jobs_of_plan(project: Project, digest: str) -> list[PlannedJob]:
    if store.sizes(project.id, [digest]).get(digest, 0) > MAX_PLAN_BYTES:
        raise errors.invalid("jobs", f"Required, as the plan object is over {MAX_PLAN_BYTES:,} bytes.")
    try:
        plan = plan_text.parse(store.read(project.id, digest))
    except TooManyValues as failure:
        raise errors.invalid("jobs", f"Required, as the plan object is too large: {failure}.") from None
    except ValueError:
        plan = None
    if not isinstance(plan, dict) or not isinstance(plan.get("jobs"), list):
        raise errors.invalid("jobs", "Required, as the plan object is not JSON with a list of jobs.")
    return plans.checked_jobs(plan["jobs"])


def _check_new_environments(names: set[str]) -> None:
    """Each would stay in the project for good."""
    if len(new := sorted(filter(slugs.ENVIRONMENT_SLUG.fullmatch, names))) > MAX_NEW_ENVIRONMENTS:
        limit = f"A run adds at most {MAX_NEW_ENVIRONMENTS:,} environments to its project"
        raise errors.invalid("jobs", f"{limit}, and these job ids name {len(new):,} new ones: {plans.some_of(new)}.")


def _pin_plan(plan: store.Reach) -> None:
    if missing := store.pin(plan):
        raise errors.object_missing(missing)


def _add(access: Access, project: Project, new: NewRun, jobs: list[PlannedJob]) -> Run | None:
    try:
        with transaction.atomic():
            run = _insert_run(Starter.of(access), project, new, jobs)
    except IntegrityError:
        return None  # PostgreSQL has waited for the winner's commit, so the whole run is there.
    # Only now is it known to be new work, rather than a lane that joins a run under way.
    import_string(settings.ADMIT_RUN)(access.organization)
    rate_limits.count_new_work(access.token_id)
    return run


def _finish_draft(
    run: Run, starter: Starter, jobs: list[PlannedJob], environments: list[str], components: Components
) -> bool:
    try:
        _write_jobs(run, jobs, environments, partial(drafts.in_steps, run))
        plan = store.reach(run.project_id, run.plan_digest)
        with transaction.atomic():
            drafts.reveal(run)
            import_string(settings.ADMIT_RUN)(run.organization)  # again, as no quota counts the other drafts
            _pin_plan(plan)  # a draft does not keep it from being collected
            _open(run, starter, environments, components)
    except drafts.Overtaken:
        return False
    finally:
        drafts.abandon(run)
    return True


def _write_jobs(run: Run, jobs: list[PlannedJob], environments: list[str], write: drafts.Write) -> None:
    rows = (
        (job.name, job.component, environment, orjson.dumps(job.deps).decode(), len(job.deps))
        for job, environment in zip(jobs, environments, strict=True)
    )
    write(partial(queries.insert_jobs, run.pk), rows, lambda row: drafts.EDGES_FOR_A_JOB + row[-1] // 10)
    # Grouped, which gives the index's order: a sort would keep Python's lock for all of its time.
    ids, dependents = queries.job_ids(run.pk), defaultdict(list)
    for job in jobs:
        for dep in job.deps:
            dependents[dep].append(ids[job.name])
    edges = ((ids[job.name], dependent) for job in jobs for dependent in dependents.get(job.name, ()))
    write(queries.insert_edges, edges, lambda edge: 1)


def _open(run: Run, starter: Starter, environments: list[str], components: Components) -> None:
    if not run.dry_run and deploying.judge(run.project, starter, components):
        run.is_preview = True
        run.save(update_fields=["is_preview"])
    deploying.add_deployments(run, starter, components)
    RunEnvironment.objects.bulk_create(RunEnvironment(run=run, name=name) for name in set(environments) if name)
    projects.register_environments(run.project, set(environments))
    change = changes.Change(changes.lock_run(run.project_id, run.ulid), starter.actor, run.created_at)
    source = run.git_commit or run.plan_digest
    change.emit("run.created", planDigest=run.plan_digest, sourceHash=source, environment=run.environment or None)
    change.save()
    announcing.new_run(starter.actor, run)
    if change.run.may_be_gated:  # so that approvers hear of it at once
        history.review_now(Deployment.objects.filter(run_key=run.pk))


def _insert_run(starter: Starter, project: Project, new: NewRun, jobs: list[PlannedJob]) -> Run:
    ci = starter.verified
    return Run.objects.create(
        organization_id=project.organization_id,
        project=project,
        ulid=new.run_id,
        plan_digest=new.plan_digest,
        source=new.source,
        environment=new.environment,
        git_commit=new.commit,
        git_ref=new.ref,
        git_dirty=new.dirty,
        branch=branch_of(new.ref),
        proved_branch=branch_of(ci.ref[:512]) if ci and ci.ref else None,
        labels=new.labels,
        dry_run=new.dry_run,
        creator_id=starter.actor.id,
        creator_kind=starter.actor.kind,
        creator_name=starter.actor.name,
        pipeline=ci and ci._asdict(),
        ci_login=ci.actor.lower()[:255] if ci and ci.actor else None,
        starter_key=starter.key,
        queued=len(jobs),
        runnable=sum(not job.deps for job in jobs),
    )


def _check_protected_replay(project: Project, run: Run, new: NewRun, jobs: list[PlannedJob], starter: Starter) -> None:
    """A run's id can be guessed. A stranger must neither join a protected run nor make it first."""
    protected = gate_queries.protected_environments(project.id)
    if not protected or (run.dry_run and new.dry_run):
        return
    _, asked = _places(project, new, jobs)
    if not (touched := protected & {*asked, *deploying.stored_components(run)}):
        return
    exists = f"The run {run.ulid} already exists"
    if starter.key != (run.starter_key or run.creator_id):
        message = f"{exists}, and only its own starter may join it, as {min(touched)} is protected. {WAY_OUT}"
        raise deploying.refusal(min(touched), "not_the_starter", message)
    stored = run.jobs.values_list("name", "component", "deps")
    is_same_plan = {(name, component, frozenset(orjson.loads(deps))) for name, component, deps in stored} == {
        (job.name, job.component, frozenset(job.deps)) for job in jobs
    }
    if not is_same_plan or slug_of(run.environment) != slug_of(new.environment) or run.dry_run != new.dry_run:
        message = f"{exists} with another environment, other jobs or other dependencies, or as a dry run. {WAY_OUT}"
        raise deploying.refusal(min(touched), "not_the_same_run", message)


def _check_replay(run: Run, new: NewRun, jobs: list[PlannedJob]) -> None:
    """Plan digests are not compared: the CLI stamps the time into each lane's copy of the plan."""
    if run.dry_run != new.dry_run:
        kinds = "a dry run, and this is a real one" if run.dry_run else "a real run, and this is a dry one"
        raise errors.conflict(f"The run {run.ulid} already exists as {kinds}. {WAY_OUT}")
    stored = queries.job_ids(run.pk)
    if strangers := [job.name for job in jobs if job.name not in stored]:
        message = f"The run {run.ulid} already exists with a different plan, which lacks {plans.some_of(strangers)}."
        raise errors.conflict(f"{message} {WAY_OUT}")
