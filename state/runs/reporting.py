"""Bringing deployments, and what is live, up to date with their runs' jobs.

A job verb only flags its run, in a write that it makes anyway. The work is done here: before anyone reads a deployment,
so that they see every write, and otherwise in the background.
"""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from orunbase.accounts.access import SERVER
from orunbase.core import clock, sql
from state.deployments import approvals, history, turns
from state.deployments import rules as protection_rules
from state.deployments.history import Ending
from state.deployments.models import UNDER_WAY, Deployment, Protection, Status
from state.deployments.rules import BARRED, PLAN, SUPERSEDED
from state.runs import announcing, barring, changes, deploying, idleness, queries, report_queries, rules
from state.runs.idleness import IDLE_AFTER
from state.runs.models import Run
from state.runs.report_queries import Alike, JobRow
from state.runs.rules import RunState

# An approval can lapse, or its approver leave, with nothing to announce it.
REVIEW_EVERY = timedelta(minutes=1)
RUNS_PER_BATCH = 25
BUSY_RUNS_PER_BATCH = 3
REST_FOR_A_JOB = timedelta(milliseconds=1)  # between two reports of a busy run, as a report reads every job
_BEFORE_ANY_JOB = datetime.fromtimestamp(0, UTC)

# Told inside a report, if the run holds no lease or one of its deployments has a new status.
listeners: list[Callable[[RunState], None]] = []


def catch_up(**where: Any) -> None:
    """Before a read. `where` picks runs and deployments by their project or organization."""
    _report_some(Run.objects.filter(**where), Deployment.objects.filter(**where))


def catch_up_with(deployment: Deployment) -> None:
    """The same for one deployment, which it reads again."""
    catch_up_with_run(deployment.run_key)
    deployment.refresh_from_db()


def catch_up_with_run(run_key: int) -> None:
    _report_some(Run.objects.filter(pk=run_key), Deployment.objects.filter(run_key=run_key))


def report_quiet_runs() -> bool:
    """The duty. It leaves runs with a lease to their readers, as reporting holds a run's lock."""
    return _report_some(Run.objects.filter(running=0), Deployment.objects.all())


def report_news() -> bool:
    """The quicker duty, for what people wait to hear: a run's end, a failed job, and a new run at a gate."""
    for_report, only_to_announce = report_queries.with_news(clock.now(), RUNS_PER_BATCH)
    for run_key in sorted(for_report):
        report(run_key)
    for run_key in only_to_announce:
        with transaction.atomic():
            if run := _lock(run_key):
                announcing.endings(run)
    return len(for_report) + len(only_to_announce) >= RUNS_PER_BATCH


def report_busy_runs() -> None:
    """A duty. One deployment may have ended while another keeps the run busy. The longest unreported go first."""
    now, busy = clock.now(), report_queries.busy_with_several_deployments()
    rested = [run_key for run_key, jobs, reported_at in busy if now - reported_at >= jobs * REST_FOR_A_JOB]
    for run_key in rested[:BUSY_RUNS_PER_BATCH]:
        report(run_key)


def _report_some(runs: QuerySet[Run], deployments: QuerySet[Deployment]) -> bool:
    # From the few that are marked. The other way round, SQLite reads all of a project's history.
    flagged = Run.with_retired.filter(Exists(runs.filter(pk=OuterRef("pk"))), unreported=True)
    due = Deployment.objects.filter(Exists(deployments.filter(pk=OuterRef("pk"))), review_at__lte=clock.now())
    newest = list(flagged.order_by("-pk").values_list("pk", flat=True)[:RUNS_PER_BATCH])
    for_review = list(due.values_list("run_key", flat=True)[:RUNS_PER_BATCH])
    for run_key in {*newest, *for_review}:
        report(run_key)
    return RUNS_PER_BATCH in (len(newest), len(for_review))


def _lock(run_key: int) -> RunState | None:
    named = Run.objects.filter(pk=run_key, organization__deleted_at=None).values_list("project", "ulid").first()
    return queries.lock_run(*named) if named else None


@transaction.atomic
def report(run_key: int) -> None:
    if not (run := _lock(run_key)):
        Deployment.objects.filter(run_key=run_key).update(review_at=None)
        Deployment.objects.filter(run_key=run_key, status__in=UNDER_WAY).update(status=Status.IDLE)
    else:
        is_old_news = not run.starter_key and run.finished_at  # it ended under release 0.1.0
        run.starter_key = run.starter_key or deploying.adopt(run.id)
        changed = _report(changes.Change(run, SERVER, sql.now()))
        announcing.endings(run)
        announcing.new_statuses([] if is_old_news else changed)
        for listener in listeners if changed or not run.running else ():
            listener(run)
    Run.with_retired.filter(pk=run_key).update(unreported=False, idle_at=idleness.idle_at(run) if run else None)


def _report(change: changes.Change) -> list[Deployment]:
    """Returns those whose status has changed."""
    run, now = change.run, change.now
    deployments = list(Deployment.objects.filter(run_key=run.id).order_by("environment").select_for_update(no_key=True))
    if not deployments:
        return []
    before = {each.id: each.status for each in deployments}
    protections = protection_rules.protections_of(run.project_id) if run.may_be_gated else {}
    _fail_what_is_superseded(change, deployments, protections)

    blocked = queries.below_failures(run.id) if run.failed and run.queued else set()
    jobs = defaultdict(list)
    for each in report_queries.alike(run.id, blocked):
        jobs[protection_rules.slug_of(each.environment)].append(each)
    holds = (job.held_until for each in jobs.values() for job in each if job.held_until)
    last_active = now if run.running else max([run.idle_since, *holds])

    endings = _endings(run.id, deployments, jobs)
    for deployment in deployments:
        its_jobs, protection = jobs[deployment.environment], protections.get(deployment.environment)
        starts = (job.started_at for job in its_jobs if job.started_at and job.admission != PLAN)
        deployment.started_at = deployment.started_at or min(starts, default=None)
        status = _outcome(deployment, its_jobs, now)
        deployment.status = status or _stage(deployment, its_jobs, protection, last_active, now)
        ends = [job.finished_at for job in its_jobs if job.finished_at]
        deployment.finished_at = max(ends, default=deployment.finished_at or now) if status else None
        next_review = now + REVIEW_EVERY if protection else last_active + IDLE_AFTER
        deployment.review_at, deployment.reported_at = next_review if deployment.status in UNDER_WAY else None, now
        deployment.save(update_fields=["status", "started_at", "finished_at", "reported_at", "review_at"])
    history.record_endings(run.project_id, endings)
    for succeeded in {each.deployment_id for each in endings if each.deployment_id and each.environment in protections}:
        turns.credit_what_is_live(succeeded)
    return [each for each in deployments if each.status != before[each.id]]


def _fail_what_is_superseded(
    change: changes.Change, deployments: list[Deployment], protections: dict[str, Protection]
) -> None:
    strict = (each for each in deployments if getattr(protections.get(each.environment), "refuse_outdated", False))
    if change.run.queued and [each for each in strict if barring.supersede(change, each, turns.taken_by_later(each))]:
        change.save()


def _is_held(job: Alike, now: datetime) -> bool:
    return (
        job.status in (rules.QUEUED, *rules.RETRYABLE) and job.admission not in BARRED and (job.held_until or now) > now
    )


def _outcome(deployment: Deployment, jobs: list[Alike], now: datetime) -> str | None:
    """None while it is under way. A retry can reopen one that has failed."""
    if deployment.status == Status.REJECTED:
        return Status.REJECTED
    if any(job.status == rules.CLAIMED or (_is_held(job, now) and job.status != rules.QUEUED) for job in jobs):
        return None
    statuses = {job.status for job in jobs if job.admission != SUPERSEDED}
    is_superseded = any(job.admission == SUPERSEDED for job in jobs)
    can_run = [job for job in jobs if job.status == rules.QUEUED and not job.is_blocked]
    if any(_is_held(job, now) for job in can_run):
        return None
    if is_superseded and not can_run:
        return Status.SUPERSEDED
    if statuses.intersection(rules.RETRYABLE) or (not is_superseded and any(job.is_blocked for job in jobs)):
        return Status.FAILED
    if rules.CANCELED in statuses:
        return Status.CANCELED
    return None if can_run else Status.SUCCEEDED


def _stage(
    deployment: Deployment, jobs: list[Alike], protection: Protection | None, last_active: datetime, now: datetime
) -> str:
    if now - last_active >= IDLE_AFTER:
        return Status.IDLE
    is_deploying = any(job.status == rules.CLAIMED and job.admission != PLAN for job in jobs)
    if protection and not is_deploying and approvals.lacking(protection, deployment, now):
        return Status.AWAITING_APPROVAL
    return Status.RUNNING if deployment.started_at else Status.PENDING


def _endings(run_key: int, deployments: list[Deployment], alike: dict[str, list[Alike]]) -> list[Ending]:
    """Of the components that have succeeded or failed since the last report."""
    since = min(each.reported_at or _BEFORE_ANY_JOB for each in deployments)
    if not any(job.finished_at and job.finished_at >= since for each in alike.values() for job in each):
        return []
    jobs = defaultdict(list)
    for job in report_queries.jobs_of_components_at_work(run_key, since):
        jobs[protection_rules.slug_of(job.environment)].append(job)
    return [ending for each in deployments for ending in _endings_in(each, jobs[each.environment])]


def _endings_in(deployment: Deployment, jobs: list[JobRow]) -> list[Ending]:
    """Plan jobs alone neither succeed nor fail."""
    by_component, found = defaultdict(list), []
    for job in jobs:
        by_component[job.component].append(job)
    for name, its_jobs in by_component.items():
        ran = [job for job in its_jobs if job.started_at and job.finished_at and job.admission != PLAN]
        failures = [job for job in ran if job.status in rules.RETRYABLE]
        has_succeeded = ran and all(job.status == rules.SUCCEEDED for job in its_jobs)
        ends = [job.finished_at for job in (its_jobs if has_succeeded else failures) if job.finished_at]
        if ends and max(ends) >= (deployment.reported_at or max(ends)):
            outcome = (deployment.id, max(ends), None) if has_succeeded else (None, None, max(ends))
            found.append(Ending(deployment.environment, name, *outcome))
    return found
