"""A run's graph."""

from itertools import pairwise

from orunbase.ui import cells
from orunbase.ui.sections import Drawn
from state.runs.models import Job
from state.runs.outline import Node, Outline

# Past these, a layout takes a browser seconds and tells a reader nothing.
MAX_NODES, MAX_NODES_OF_PART, MAX_EDGES = 150, 40, 400
MAX_UNFOLDED = 12  # jobs


def url_of(node: Node) -> str:
    return cells.url_of(Job(pk=node.id))


def _look(node: Node) -> dict[str, str]:
    tone, sign = cells.look(node.word)
    return {"name": node.name, "url": url_of(node), "status": node.word.replace("_", " "), "tone": tone, "sign": sign}


def graph(outline: Outline, critical: list[Node]) -> Drawn:
    nodes, notes = list(outline.nodes.values()), []
    if len(nodes) > MAX_NODES:
        seeds = [*outline.by_urgency()[: MAX_NODES_OF_PART // 4], *critical[::-1][: MAX_NODES_OF_PART // 2]]
        nodes = outline.around(seeds, MAX_NODES_OF_PART)
        notes.append(f"{len(nodes)} of {len(outline.nodes):,} jobs: those that need attention, and the critical path.")
    shown = {node.name: index for index, node in enumerate(nodes)}
    path = {later.name: earlier.name for earlier, later in pairwise(critical)}
    edges = [
        {"from": shown[dep], "to": shown[node.name], "critical": path.get(node.name) == dep}
        for node in nodes
        for dep in node.deps
        if dep in shown
    ]
    if len(edges) > MAX_EDGES:
        notes.append(f"{MAX_EDGES} of {len(edges):,} dependencies are drawn.")
        edges = sorted(edges, key=lambda edge: not edge["critical"])[:MAX_EDGES]
    drawn = {"nodes": [_look(node) for node in nodes], "edges": edges}
    values = {"graph": drawn, "is_folded": len(nodes) > MAX_UNFOLDED}
    return Drawn("Graph", "runs/graph.html", values, note=" ".join(notes))
