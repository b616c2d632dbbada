"""How a job fared in its project's other runs. Dry runs and those with uncommitted changes prove nothing."""

from typing import NamedTuple

from state.runs import rules
from state.runs.models import SHOWN_BRANCH, Job, Run

# No token and no client names a repository's default branch, so it is the first of these that has a run.
USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
LOOK_BACK, MOST_OF_A_COMMIT = 1000, 200  # runs


class Precedents(NamedTuple):
    """`passed` is the last that passed, and `latest` the last that ended either way."""

    passed: Job | None
    latest: Job | None


def _among(job: Job, runs: list[int]) -> Precedents:
    namesakes = Job.objects.filter(run__in=runs, name=job.name).values_list("finished_at", "pk", "status", "started_at")
    # One that the gate failed never ran.
    ended = sorted(row[:3] for row in namesakes if row[2] in (rules.SUCCEEDED, *rules.RETRYABLE) and row[3])
    passed = next((pk for _, pk, status in reversed(ended) if status == rules.SUCCEEDED), 0)
    latest = ended[-1][1] if ended else 0
    found = Job.objects.select_related("run").defer("deps").in_bulk([passed, latest])
    return Precedents(found.get(passed), found.get(latest))


def on_its_commit(job: Job, run: Run) -> Precedents:
    # By the commit alone, which keeps to that index.
    same = Run.objects.filter(git_commit=run.git_commit or run.commit)
    rows = same.only("project", "git_commit", "pipeline", "dry_run", "git_dirty").order_by("-pk")[:MOST_OF_A_COMMIT]
    alike = (each for each in rows if (each.project_id, each.commit) == (run.project_id, run.commit))
    return _among(job, [each.pk for each in alike if each != run and not (each.dry_run or each.git_dirty)])


def on_the_default_branch(job: Job, run: Run) -> tuple[str, Precedents]:
    """With that branch's name, which is empty if it cannot be told."""
    newest = Run.objects.filter(project=run.project_id).order_by("-created_at", "-id")
    rows = list(newest.values_list("pk", SHOWN_BRANCH, "dry_run", "git_dirty")[:LOOK_BACK])
    seen, target = {row[1] for row in rows}, run.proved("base_ref").removeprefix("refs/heads/")
    default = next((name for name in USUAL_DEFAULTS if name in seen), target)
    keys = [pk for pk, branch, *flaws in rows if default and branch == default and pk != run.pk and not any(flaws)]
    return default, _among(job, keys)
