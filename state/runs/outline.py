"""A run's jobs as a person asks about them: what took the time, and what holds a job back."""

import json
from collections import deque
from datetime import datetime, timedelta
from typing import NamedTuple

from orunbase.core import clock, sql
from state.runs import rules

MAX_CULPRITS = 4
_URGENCY = {rules.FAILED: 0, rules.TIMED_OUT: 0, rules.CLAIMED: 1, rules.QUEUED: 2}


def word_for(status: str, memoized: bool) -> str:
    return "memoized" if memoized else "running" if status == rules.CLAIMED else status


class Node(NamedTuple):
    """A job in the run's graph."""

    id: int
    name: str
    status: str
    memoized: bool
    deps_json: str
    waiting_on: int
    attempt: int
    expiries: int
    runner_id: str
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def deps(self) -> list[str]:
        return list(json.loads(self.deps_json))

    @property
    def word(self) -> str:
        return word_for(self.status, self.memoized)


class Outline:
    def __init__(self, run: int) -> None:
        columns = "id, name, status, memoized, deps, waiting_on, attempt, expiries, runner_id, started_at, finished_at"
        found = sql.rows(f"SELECT {columns} FROM runs_job WHERE run_id = %s ORDER BY name", run)
        self.nodes = {row[1]: Node._make(row) for row in found}
        self.now = clock.now()
        self._culprits: dict[str, list[str]] = {}
        self.has_failures = any(node.status in rules.RETRYABLE for node in self.nodes.values())
        self.started = [node for node in self.nodes.values() if node.started_at or node.memoized]

    def span(self, node: Node) -> tuple[datetime, datetime]:
        end = node.finished_at or self.now
        return node.started_at or end, end

    def took(self, node: Node) -> timedelta:
        start, end = self.span(node)
        return end - start

    def critical_path(self) -> list[Node]:
        """Back from the job that ended last, always through the dependency that ended last."""
        path, candidates = [], self.started
        while candidates:
            path.append(max(candidates, key=lambda node: (self.span(node)[1], self.took(node))))
            candidates = [self.nodes[name] for name in path[-1].deps]
        return path[::-1]

    def by_urgency(self) -> list[Node]:
        return sorted(self.nodes.values(), key=lambda node: (_URGENCY.get(node.status, 3), node.waiting_on > 0))

    def around(self, seeds: list[Node], limit: int) -> list[Node]:
        """The seeds, then what they depend on, nearest first."""
        chosen: dict[str, Node] = {}
        pending = deque(seeds)
        while pending and len(chosen) < limit:
            node = pending.popleft()
            if chosen.setdefault(node.name, node) is node and len(pending) < limit:
                pending.extend(self.nodes[name] for name in node.deps[:limit] if name not in chosen)
        return list(chosen.values())

    def unfinished_deps(self, node: Node) -> list[Node]:
        return [dep for name in node.deps if (dep := self.nodes[name]).status != rules.SUCCEEDED]

    def failures_above(self, node: Node) -> list[Node]:
        """The first few, by name, of the failed jobs that this one depends on, however far up."""
        pending = [node] if self.has_failures else []
        while pending:
            top = pending[-1]
            deps = [] if top.name in self._culprits or top.status in rules.RETRYABLE else self.unfinished_deps(top)
            if unknown := [dep for dep in deps if dep.name not in self._culprits]:
                pending += unknown
                continue
            inherited = sorted({name for dep in deps for name in self._culprits[dep.name]})[:MAX_CULPRITS]
            self._culprits.setdefault(top.name, [top.name] if top.status in rules.RETRYABLE else inherited)
            pending.pop()
        return [self.nodes[name] for name in self._culprits.get(node.name, ())]
