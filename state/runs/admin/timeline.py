"""A run's jobs in the order that they started, each with a bar for every attempt, or with why it waits."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from orunbase.ui import cells
from orunbase.ui.sections import Drawn
from state.runs import attempts
from state.runs.admin import gating, reasons
from state.runs.models import Job, Run
from state.runs.outline import Node, Outline

MAX_JOBS = 40
LOOK_BACK = 5000  # events, for earlier attempts


class Span(NamedTuple):
    start: datetime
    end: datetime
    word: str
    attempt: int


def _chosen(outline: Outline, on_path: set[int]) -> list[Node]:
    urgent = outline.by_urgency()
    longest = sorted(outline.started, key=lambda node: (node.id not in on_path, -outline.took(node)))
    return list(dict.fromkeys([*urgent[: MAX_JOBS // 2], *longest[:MAX_JOBS], *urgent[:MAX_JOBS]]))[:MAX_JOBS]


def _spans(run: Run, outline: Outline, nodes: list[Node]) -> dict[str, list[Span]]:
    found = defaultdict(list)
    retried = {node.name: node.attempt for node in nodes if node.attempt > 1}
    for (name, number), each in attempts.before(run.pk, retried, run.seq - LOOK_BACK).items():
        if each.started_at and each.finished_at:
            found[name].append(Span(each.started_at, each.finished_at, each.word, number))
    for node in nodes:
        if node.started_at or node.memoized:
            found[node.name].append(Span(*outline.span(node), node.word, node.attempt))
    return dict(found)


def _bar(span: Span, first: datetime, length: timedelta) -> dict[str, str]:
    return {
        "tone": cells.look(span.word)[0],
        "left": f"{(span.start - first) / length:.2%}",
        "width": f"{(span.end - span.start) / length:.2%}",
        "title": f"Attempt {span.attempt}: {span.word.replace('_', ' ')}, {cells.duration(span.end - span.start)}",
    }


def _note(outline: Outline, critical: list[Node], length: timedelta) -> str:
    working = cells.duration(sum(map(outline.took, critical), timedelta()))
    path = (
        f"◆ marks the critical path: {cells.counted(len(critical), 'job')}, which ran for "
        f"{working} of {cells.duration(length)}. The rest went to waiting or to earlier attempts."
    )
    part = f" These are the {MAX_JOBS} that matter most of {len(outline.nodes):,}."
    return path * bool(critical) + part * (len(outline.nodes) > MAX_JOBS)


def of(run: Run, outline: Outline, critical: list[Node]) -> Drawn:
    on_path = {node.id for node in critical}
    nodes = _chosen(outline, on_path)
    spans = _spans(run, outline, nodes)
    times = [time for node in outline.started for time in outline.span(node)]
    times += [time for each in spans.values() for span in each for time in (span.start, span.end)]
    first = min(times, default=outline.now)
    length = max(max(times, default=first) - first, timedelta(milliseconds=1))
    jobs, at_the_gate = Job.objects.defer("deps").in_bulk([node.id for node in nodes]), gating.reasons_of(run)
    rows: list[dict[str, Any]] = [
        {
            "job": reasons.link(node),
            "is_critical": node.id in on_path,
            "status": cells.status(node.word),
            "attempt": node.attempt,
            "bars": [_bar(span, first, length) for span in spans.get(node.name, ())],
            "why": at_the_gate(jobs[node.id])
            or reasons.reason(outline, node)
            or cells.clipped(jobs[node.id].error_text, 200),
            "took": cells.duration(outline.took(node)) if node.started_at and not node.memoized else "",
            "runner": attempts.latest(jobs[node.id]).runner_id,
        }
        for node in sorted(nodes, key=lambda node: spans[node.name][0].start if node.name in spans else outline.now)
    ]
    buttons = [
        cells.button(cells.url_of(Job, run=run.pk), f"All {cells.counted(len(outline.nodes), 'job')}"),
        cells.button(cells.url_of(run, "events"), cells.counted(run.seq, "event")),
    ]
    return Drawn("Jobs", "runs/timeline.html", {"rows": rows}, note=_note(outline, critical, length), buttons=buttons)
