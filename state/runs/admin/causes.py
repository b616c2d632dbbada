"""Why a run failed: its first failed job, the end of that job's log, and whether the job has passed elsewhere."""

from collections.abc import Callable
from typing import Any

from django.utils.html import format_html

from orunbase.core.units import KIB
from orunbase.ui import cells
from orunbase.ui.sections import Drawn
from state.runs import attempts, logs, precedents, rules
from state.runs.admin import origins, reasons
from state.runs.models import Job, Run
from state.runs.outline import Outline

TAIL_LINES, TAIL_BYTES, LONGEST_LINE, LONGEST_ERROR = 15, 16 * KIB, 400, 2000
NAMED_OTHERS = 3

# Apps that runs may not import say more of the failed job here, as labels with their sentences.
more_verdicts: list[Callable[[Job, Run], list[tuple[str, Any]]]] = []


def of(run: Run, outline: Outline) -> list[Drawn]:
    failed = sorted(
        (node for node in outline.nodes.values() if node.status in rules.RETRYABLE),
        key=lambda node: outline.span(node)[1],
    )
    job = Job.objects.defer("deps").filter(pk=failed[0].id).first() if failed else None
    if job is None:
        return []
    others = cells.joined(map(reasons.link, failed[1 : NAMED_OTHERS + 1]))
    more = len(failed) - NAMED_OTHERS - 1
    judges = [_on_its_commit, _on_the_default_branch, *more_verdicts] if job.started_at else []
    values = {
        "job": cells.link(job),
        "status": cells.status(failed[0].word),
        "circumstances": _circumstances(job),
        "error": cells.clipped(_plain(job.error_text[: 2 * LONGEST_ERROR]), LONGEST_ERROR),
        "tail": _tail(job),
        "verdicts": [verdict for judge in judges for verdict in judge(job, run)],
        "others": failed[1:] and format_html("{}{}", others, f" and {more:,} more" * (more > 0)),
    }
    whole = [cells.button(f"{cells.url_of(job)}#end", "Open the whole log")] * bool(values["tail"])
    return [Drawn("Why it failed", "runs/cause.html", values, buttons=whole)]


def _circumstances(job: Job) -> Any:
    if not (took := job.started_at and job.finished_at and cells.duration(job.finished_at - job.started_at)):
        return "before it ran"
    attempt = f", at attempt {job.attempt}" * (job.attempt > 1)
    return f"after {took} on {cells.clipped(attempts.latest(job).runner_id, 60)}{attempt}"


def _plain(text: str) -> str:
    """Of a line that was written over, the last of it. A lone surrogate cannot be sent."""
    lines = logs.printed(text).encode(errors="replace").decode().split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).strip("\n")


def _tail(job: Job) -> str:
    last = job.chunks.filter(attempt=job.attempt, seq__gte=job.log_chunks - 4 * TAIL_LINES).order_by("-seq")
    start, size = job.log_chunks, 0
    for seq, chunk_size in last.values_list("seq", "size"):
        if size < TAIL_BYTES:
            start, size = seq, size + chunk_size
    text = "".join(logs.read(job, start, job.log_chunks))[-TAIL_BYTES:]
    return "\n".join(cells.clipped(line, LONGEST_LINE) for line in _plain(text).split("\n")[-TAIL_LINES:])


def _then(job: Job) -> Any:
    return format_html("{}, in {}", cells.show(job.finished_at), origins.link(job.run))


def _in_another_run(job: Job) -> Any:
    """Runs of one commit often share their name."""
    return format_html("{}, in {}", cells.show(job.finished_at), cells.link(job.run, "another run"))


def _on_its_commit(job: Job, run: Run) -> list[tuple[str, Any]]:
    if not run.commit:
        return []
    passed, latest = precedents.on_its_commit(job, run)
    if passed and passed.memoized:
        text = format_html("It was skipped as memoized {}.", _in_another_run(passed))
    elif passed:
        guess = "but this run had uncommitted changes" if run.git_dirty else "so the job may be flaky"
        text = format_html("It passed {}, {}.", _in_another_run(passed), guess)
    elif latest:
        text = format_html("It has not passed, and also failed {}.", _in_another_run(latest))
    else:
        text = cells.prose("No other run ran this job to its end. Dry runs and uncommitted changes do not count.")
    return [("On this commit", text)]


def _on_the_default_branch(job: Job, run: Run) -> list[tuple[str, Any]]:
    branch, (passed, latest) = precedents.on_the_default_branch(job, run)
    if not branch:
        return []
    said = [format_html("It last passed {}.", _then(passed)) if passed else "It has not passed in any recent run."]
    if latest and latest != passed:
        said.append(format_html("It also failed there {}.", _then(latest)))
    return [(f"On {branch}", cells.joined(said, " "))]
