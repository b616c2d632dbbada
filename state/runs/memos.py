"""Memoization: a hermetic job whose inputs have a stored result does not run again."""

from django.db import transaction
from django.db.models import QuerySet

from orunbase.accounts import audit
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from state.deployments.models import Protection
from state.deployments.rules import slug_of
from state.objects import store
from state.runs import gate, queries
from state.runs.changes import Change
from state.runs.models import Job, Memo
from state.runs.rules import JobState, RunState

CLEAR = "state.memo.clear"


def are_allowed(run: RunState, job: JobState) -> bool:
    """Not near a protected environment: any builder can store a result, and the CLI's hash leaves out the source."""
    if not run.may_be_gated:
        return True
    is_protected = Protection.objects.filter(project=run.project_id, environment=slug_of(job.environment)).exists()
    return not (is_protected or gate.protected_deployments(run.id, run.project_id))


def recall(project_id: str, job: JobState, input_hash: str) -> bool:
    """Give the job the stored result of these inputs, if there is one."""
    found = queries.memoized(project_id, input_hash)
    if found is None or store.pin(store.reach(project_id, found[0])) is not None:
        return False
    job.memoized, job.input_hash, (job.result_digest, job.maker_key) = True, input_hash, found
    return True


def remember(change: Change, job: JobState, input_hash: str) -> None:
    """The result is pinned even when it is not memoized, as the job now refers to it."""
    run = change.run
    job.input_hash = input_hash = input_hash if are_allowed(run, job) else ""
    if store.pin(store.reach(run.project_id, job.result_digest)) is None and input_hash and not run.dry_run:
        queries.save_memo(run, job, change.now)


def of_job(job: Job) -> QuerySet[Memo]:
    """The entry that a job stored or used. Jobs with other inputs often have the same result."""
    # Release 0.1.0 did not record a job's inputs.
    own = {"job_name": job.name} if job.input_hash is None else {"input_hash": job.input_hash}
    return Memo.objects.filter(project_id=job.run.project_id, result_digest=job.result_digest, **own)


@transaction.atomic
def clear(access: Access, project: Project, input_hash: str) -> None:
    """Forget the result of these inputs."""
    access.require(CLEAR, project)
    count, _ = Memo.objects.filter(project=project, input_hash=input_hash).delete()
    if count:
        audit.record(access, "state.memo.cleared", input_hash, project, count=count)
