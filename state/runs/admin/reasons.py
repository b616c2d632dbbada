"""Why a job is not running."""

from typing import Any

from django.utils.html import format_html

from orunbase.ui import cells
from state.runs import rules
from state.runs.admin.drawings import url_of
from state.runs.outline import MAX_CULPRITS, Node, Outline

NAMED_DEPS = 3


def link(node: Node) -> Any:
    return cells.anchor(url_of(node), node.name)


def reason(outline: Outline, node: Node) -> Any:
    if node.status != rules.QUEUED:
        return None
    if node.expiries:
        expired = f"The lease of {node.runner_id} expired with no heartbeat, and no runner has claimed it since."
        return f"{expired} That is expiry {node.expiries} of the {rules.MAX_EXPIRIES} at which it times out."
    if not node.waiting_on:
        return "Ready. No runner has claimed it yet."
    if culprits := outline.failures_above(node):
        return _blocked_by(culprits)
    deps = outline.unfinished_deps(node)
    named = cells.joined(format_html("{} ({})", link(dep), dep.word) for dep in deps[:NAMED_DEPS])
    others = f" and {len(deps) - NAMED_DEPS:,} more" if len(deps) > NAMED_DEPS else ""
    return format_html("Waits for {}{}.", named, others)


def _blocked_by(culprits: list[Node]) -> Any:
    *first, last = map(link, culprits)
    if not first:
        return format_html("Blocked until {} is retried and succeeds.", last)
    rest = "others" if len(culprits) == MAX_CULPRITS else last
    return format_html("Blocked until {} and {} are retried and succeed.", cells.joined(first), rest)
