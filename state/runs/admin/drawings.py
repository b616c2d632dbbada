"""A run's graph and timeline."""

from datetime import timedelta
from itertools import pairwise
from typing import Any

from orunbase.accounts.pages import cells
from orunbase.accounts.pages.sections import Drawn
from state.runs.models import Job
from state.runs.outline import Outline, Step

# Past these, a layout takes a browser seconds and tells a reader nothing.
MAX_NODES, MAX_NODES_OF_PART, MAX_EDGES = 150, 40, 400
MAX_BARS = 40


def url_of(step: Step) -> str:
    return cells.url_of(Job(pk=step.id))


def _node(step: Step) -> dict[str, str]:
    tone, sign = cells.look(step.word)
    return {"name": step.name, "url": url_of(step), "status": step.word.replace("_", " "), "tone": tone, "sign": sign}


def graph(outline: Outline, critical: list[Step]) -> Drawn:
    steps, notes = list(outline.steps.values()), []
    if len(steps) > MAX_NODES:
        seeds = [*outline.by_urgency()[: MAX_NODES_OF_PART // 4], *critical[::-1][: MAX_NODES_OF_PART // 2]]
        steps = outline.around(seeds, MAX_NODES_OF_PART)
        notes.append(f"{len(steps)} of {len(outline.steps):,} jobs: those that need attention, and the critical path.")
    shown = {step.name: index for index, step in enumerate(steps)}
    path = {later.name: earlier.name for earlier, later in pairwise(critical)}
    edges = [
        {"from": shown[dep], "to": shown[step.name], "critical": path.get(step.name) == dep}
        for step in steps
        for dep in step.deps
        if dep in shown
    ]
    if len(edges) > MAX_EDGES:
        notes.append(f"{MAX_EDGES} of {len(edges):,} dependencies are drawn.")
        edges = sorted(edges, key=lambda edge: not edge["critical"])[:MAX_EDGES]
    values = {"graph": {"nodes": [_node(step) for step in steps], "edges": edges}}
    return Drawn("Graph", "runs/graph.html", values, note=" ".join(notes))


def timeline(outline: Outline, critical: list[Step]) -> Drawn:
    on_path = {step.id for step in critical}
    steps = sorted(outline.started, key=lambda step: (step.id not in on_path, -outline.took(step)))[:MAX_BARS]
    first = min(outline.span(step)[0] for step in outline.started)
    length = max(outline.span(critical[-1])[1] - first, timedelta(milliseconds=1))
    bars: list[dict[str, Any]] = [
        {
            **_node(step),
            "left": f"{(outline.span(step)[0] - first) / length:.2%}",
            "width": f"{outline.took(step) / length:.2%}",
            "took": cells.duration(outline.took(step)),
            "is_critical": step.id in on_path,
        }
        for step in sorted(steps, key=outline.span)
    ]
    working = sum(map(outline.took, critical), timedelta())
    note = (
        f"◆ marks the critical path: {cells.counted(len(critical), 'job')}, which ran for "
        f"{cells.duration(working)} of {cells.duration(length)}. The rest went to waiting or to earlier attempts."
    )
    if len(steps) < len(outline.started):
        note += f" These are the {MAX_BARS} that matter most of {len(outline.started):,} that started."
    return Drawn("Timeline", "runs/timeline.html", {"bars": bars}, note=note)
