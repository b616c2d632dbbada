"""Which run this is: its branch or pull request, its commit and its person. Only what CI proved is marked verified."""

from typing import Any

from django.utils.html import format_html

from links.oidc.kinds import GITLAB_MERGE_REQUESTS
from links.providers import Repository, outside, pull_request_of
from orunbase.ui import cells
from state.runs.models import Run, Source

# What `name`, `link`, `commit` and `person` read, for a query's `only`.
COLUMNS = ("project", "ulid", "git_commit", "git_ref", "pipeline", "source", "creator_kind", "creator_name")
LONGEST_NAME = 40


def ref_in_words(run: Run) -> str:
    if number := pull_request_of(run.ref):
        return f"PR #{number} {cells.clipped(run.proved('head_ref'), LONGEST_NAME)}".strip()
    if not run.ref and run.proved("event") in GITLAB_MERGE_REQUESTS:
        return "Merge request"
    return cells.clipped(run.ref.removeprefix("refs/heads/").removeprefix("refs/tags/"), LONGEST_NAME)


def name(run: Run) -> str:
    """Plain text, for a heading."""
    parts = [each for each in (ref_in_words(run), run.commit[:7]) if each]
    return " · ".join(parts) or f"Run …{run.ulid[-6:]} by {_who(run)}"


def link(run: Run) -> Any:
    return format_html('<a href="{}" title="Run {}">{}</a>', cells.url_of(run), run.ulid, name(run))


def kind(run: Run) -> Any:
    """Put it beside a status, as a dry run or a preview that succeeds has deployed nothing."""
    word = "dry run" if run.dry_run else "preview" if run.is_preview else ""
    return word and cells.subtle(word)


def commit(run: Run, repository: Repository | None = None) -> Any:
    """A list should share one `repository` among a project's runs, as each may read the project's link."""
    url = (repository or Repository(run.project_id)).commit_url(run.commit, run.pipeline)
    return outside(url, cells.short(run.commit, 7))


def _who(run: Run) -> str:
    return cells.clipped(run.proved("actor") or run.creator_name, LONGEST_NAME)


def person(run: Run) -> Any:
    how = "in CI" if run.proved("actor") else {"workflow": "CI", "service_principal": "API key"}.get(run.creator_kind)
    if run.source == Source.CI and how in (None, "API key"):
        how = f"{how or ''} in CI".strip()
    return cells.joined([_who(run), how and cells.subtle(how.replace(" ", "\xa0"))], " ")


def _mark(is_proved: object, text: str = "✓ verified") -> Any:
    if is_proved:
        return format_html('<small class="ob-proof" title="{}">{}</small>', "From CI's signed token", text)
    return format_html('<small class="ob-proof" title="{}">not verified</small>', "Only the client's word")


def listed(run: Run) -> Any:
    """Its name, above its id and a mark if all of that name is verified. A tick here would read as a pass."""
    mark = _mark(True, "verified") if run.proved("commit") and run.ref == run.proved("ref") else ""
    return format_html('<div class="ob-run">{} <div><code>{}</code> {}</div></div>', link(run), run.ulid, mark)


def id_to_copy(run: Run) -> Any:
    markup = (
        '<div class="ob-run-id"><code>{}</code> <button type="button" class="ob-button" data-copy>Copy</button></div>'
    )
    return format_html(markup, run.ulid)


def facts(run: Run, member: Any) -> dict[str, Any]:
    repository, ci = Repository(run.project_id), run.pipeline
    kind = "Pull request" if pull_request_of(run.ref) else "Tag" if run.ref.startswith("refs/tags/") else "Branch"
    ref = outside(repository.ref_url(run.ref, ci), ref_in_words(run))
    target = run.proved("base_ref").removeprefix("refs/heads/")
    revision = [
        commit(run, repository),
        _mark(run.proved("commit")),
        run.git_dirty and cells.subtle("with uncommitted changes"),
        run.git_commit not in ("", run.commit) and cells.subtle(f"The client named {run.git_commit[:7]}."),
    ]
    pipeline = [
        outside(repository.pipeline_url(ci), f"#{run.proved('run_id')}"),
        cells.subtle(" in ".join(filter(None, [run.proved("event"), run.proved("repository")]))),
    ]
    return {
        kind: ref
        and cells.lines([ref, run.ref and _mark(run.proved("ref")), target and cells.subtle(f"into {target}")]),
        "Commit": run.commit and cells.lines(revision),
        "Started by": cells.lines([person(run), run.proved("actor") and _mark(True), member]),
        "CI run": run.proved("run_id") and cells.lines(pipeline),
    }
