"""Memoization: a hermetic job whose inputs have a stored result does not run again."""

from django.db import transaction

from orunbase.accounts import audit
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from state.objects import store
from state.runs import queries
from state.runs.changes import Change
from state.runs.models import Memo
from state.runs.rules import JobState

CLEAR = "state.memo.clear"


def recall(project_id: str, input_hash: str) -> str | None:
    digest = queries.memoized_digest(project_id, input_hash)
    return digest if digest and store.pin(project_id, digest) is None else None


def remember(change: Change, job: JobState, input_hash: str) -> None:
    """The result is pinned even when it is not memoized, as the job now refers to it."""
    run = change.run
    if store.pin(run.project_id, job.result_digest) is None and input_hash and not run.dry_run:
        queries.save_memo(run.project_id, input_hash, job.result_digest, job.name, change.now)


@transaction.atomic
def clear(access: Access, project: Project, *, result_digest: str = "", input_hash: str = "") -> int:
    """Forget the entries with this result or these inputs, or with neither, all of the project's."""
    access.require(CLEAR, project)
    named = {"result_digest": result_digest, "input_hash": input_hash}
    criteria = {name: value for name, value in named.items() if value}
    count, _ = Memo.objects.filter(project=project, **criteria).delete()
    if count:
        audit.record(access, "state.memo.cleared", input_hash or result_digest or "all", project, count=count)
    return count
