"""The audit entries of runs and deployments, from which webhooks and messages are made.

A job verb writes none. It only notes its event's number in the run's row, which it saves anyway, and `reporting` comes
here afterwards. No entry holds a job's error text or a run's labels, as those may hold a secret.
"""

import json
from collections.abc import Iterable
from typing import Any

from django.db.models import Max

from orunbase.accounts import audit
from orunbase.accounts.access import SERVER, Actor
from orunbase.accounts.models import AuditEntry
from orunbase.core import clock
from state.deployments.models import Deployment, Status
from state.deployments.rules import BARRED
from state.runs import changes, event_log, rules
from state.runs.models import Job, Run
from state.runs.rules import RunState

# An approval and a rejection have their entries already, which name who decided.
_ACTIONS: dict[str, str] = {
    Status.AWAITING_APPROVAL: "deployment.waiting",
    Status.SUCCEEDED: "deployment.succeeded",
    Status.FAILED: "deployment.failed",
    Status.SUPERSEDED: "deployment.superseded",
    Status.CANCELED: "deployment.canceled",
}
_MARKS = [f'"kind":"state.{kind}"'.encode() for kind in changes.ANNOUNCED]
AT_THE_GATE = "rejected_or_superseded"  # why a run failed, if no job of it did


def _facts(run: Run) -> dict[str, Any]:
    return {
        "runId": run.ulid,
        "orgId": run.organization_id,
        "projectId": run.project_id,
        "environment": run.environment or None,
        "commit": run.git_commit or None,
        "ref": run.git_ref or None,
        "dryRun": run.dry_run,
        "starter": {"type": run.creator_kind, "id": run.creator_id, "name": run.creator_name},
    }


def _found_out(about: Run | Deployment, action: str, target: str, details: dict[str, Any]) -> AuditEntry:
    """It has no request, although one that only reads may be the first to find out."""
    entry = audit.entry(SERVER, None, action, target, **details)
    entry.organization_id, entry.project_id, entry.request_id = about.organization_id, about.project_id, ""
    return entry


def new_run(actor: Actor, run: Run) -> None:
    audit.entry(actor, run.project.organization, "state.run.created", run.ulid, run.project, **_facts(run)).save()


def endings(locked: RunState) -> None:
    """Of the run and its failed jobs, each once, even if it has been retried since."""
    if locked.unannounced_from is None:
        return
    run, has_failed_job = Run.objects.defer("labels").get(pk=locked.id), False
    for block in event_log.in_blocks(event_log.log_end(run.project_id, run.ulid), locked.unannounced_from - 1):
        events = [json.loads(text) for text in block if any(mark in text for mark in _MARKS)]
        # Jobs that a rejection or a later run has failed never ran, and may be thousands.
        events = [event for event in events if event["payload"]["reason"] not in BARRED]
        failed_jobs = run.jobs.filter(name__in={event["jobId"] for event in events if "jobId" in event})
        environments = dict(failed_jobs.exclude(environment="").values_list("name", "environment"))
        entries = [_ending(run, event, environments) for event in events]
        for entry in entries:
            if entry.action == "state.run.failed":
                entry.details["reason"] = "job_failed" if has_failed_job else AT_THE_GATE
            has_failed_job = entry.action == "state.job.failed"
        AuditEntry.objects.bulk_create(entries)
    Run.objects.filter(pk=run.pk).update(unannounced_from=None)


def _ending(run: Run, event: dict[str, Any], environments: dict[str, str]) -> AuditEntry:
    details = _facts(run)
    if job_id := event.get("jobId"):
        details |= {"jobId": job_id, "attempt": event["payload"]["leaseEpoch"], "reason": event["payload"]["reason"]}
        details["environment"] = environments.get(job_id, details["environment"])
    return _found_out(run, event["kind"], run.ulid, details)


def new_statuses(deployments: Iterable[Deployment]) -> None:
    news = (each for each in deployments if each.status in _ACTIONS and not _is_the_same_failure(each))
    AuditEntry.objects.bulk_create(_found_out(each, _ACTIONS[each.status], each.id, about(each)) for each in news)


def _is_the_same_failure(deployment: Deployment) -> bool:
    """A failed deployment is under way again while its other jobs run, and then fails again with no new cause."""
    if deployment.status != Status.FAILED:
        return False
    failed = Job.objects.filter(run=deployment.run_key, status__in=rules.RETRYABLE)
    latest = failed.aggregate(at=Max("finished_at"))["at"]
    unannounced = Deployment.objects.filter(pk=deployment.pk).exclude(announced_failure_at__gte=latest or clock.now())
    return not unannounced.update(announced_failure_at=latest)


def about(deployment: Deployment) -> dict[str, Any]:
    return {
        "environment": deployment.environment,
        "run": deployment.run_id,
        "commit": deployment.git_commit,
        "ref": deployment.git_ref,
        "starter": {"type": deployment.starter_kind, "id": deployment.starter_id, "name": deployment.starter_name},
    }
