"""Where a memoized result came from: the job that made it, with its run, commit and log."""

from collections.abc import Iterable
from typing import Any

from links.providers import Repository, outside
from orunbase.ui import cells
from orunbase.ui.sections import Facts
from state.runs import memos
from state.runs.admin import origins
from state.runs.models import Job, Memo, Run

REMOVED = "removed, after its retention"
LOOK_BACK = 200  # runs


def _jobs() -> Any:
    return Job.objects.filter(run__retired=False, memoized=False).select_related("run").defer("deps")


def _made(job: Job | None, project_id: str, digest: str) -> Job | None:
    """A node of release 0.1.0 replaces an entry's result, and leaves its maker."""
    return job if job and (job.run.project_id, job.result_digest) == (project_id, digest) else None


def of_entries(entries: Iterable[Memo]) -> dict[int, Job | None]:
    """By each entry's key."""
    jobs = _jobs().in_bulk([each.maker_key for each in entries if each.maker_key])
    return {each.pk: _made(jobs.get(each.maker_key), each.project_id, each.result_digest) for each in entries}


def _ended_with(entry: Memo) -> Job | None:
    """Release 0.1.0 kept no maker, but stored an entry at the very moment that its job ended."""
    moment = entry.created_at
    before = Run.objects.filter(project=entry.project_id, created_at__lte=moment).order_by("-created_at", "-id")
    keys = list(before.values_list("pk", flat=True)[:LOOK_BACK])
    found = _jobs().filter(run__in=keys, name=entry.job_name, result_digest=entry.result_digest, finished_at=moment)
    return next(iter(found), None)


def log_of(maker: Job) -> Any:
    return cells.link(maker, maker.name if maker.log_bytes else f"{maker.name} (no log)")


def commit_of(entry: Memo, maker: Job | None, repository: Repository) -> Any:
    if maker:
        return origins.commit(maker.run, repository)
    return outside(repository.commit_url(entry.git_commit or ""), cells.short(entry.git_commit or "", 7))


def section(job: Job) -> list[Facts]:
    if not job.memoized:
        return []
    # An entry that has been stored again since is no longer the one that this job used.
    entry = memos.of_job(job).filter(created_at__lte=job.finished_at).first()
    maker = _made(_jobs().filter(pk=job.maker_key).first(), job.run.project_id, job.result_digest)
    if entry and not (maker or job.maker_key):
        maker = _ended_with(entry)
    facts: dict[str, Any] = {"Run": cells.subtle(REMOVED if job.maker_key else "not recorded")}
    if maker:
        facts = {"Run": origins.link(maker.run), "Commit": origins.commit(maker.run), "Log": log_of(maker)}
        facts |= {"Started by": origins.person(maker.run), "Made": maker.finished_at}
    elif entry:
        facts |= {"Commit": commit_of(entry, None, Repository(entry.project_id)), "Made": entry.created_at}
    note = (
        "This job did not run: an earlier one had the same inputs. The CLI does not count source files among those, "
        "so if only they changed, have an admin clear the memoized result, and run it again."
    )
    return [Facts("Where its result came from", facts, note=note)]
