"""Who is behind a version or a lock, as the console shows it."""

from collections.abc import Iterable
from typing import Any

from django.utils.html import format_html

from links.providers import Repository
from orunbase.core import clock
from orunbase.ui import cells
from state.runs.admin import origins
from state.runs.admin.mentions import Mention, Mentions
from state.runs.models import Run
from state.tfstate import dead_locks, locks
from state.tfstate.models import State, Version

AFTER_CANCEL = cells.status("stale", "written after a cancel")
_DEAD = (
    "Locked by {}, which is dead: {}{}. Terraform may outlive it, so be sure that it has stopped, then force-unlock."
)


def _person(actor_name: str, run: Run | None) -> Any:
    """A pipeline's own name is only its repository's. A run that it started knows who set it off."""
    return origins.person(run) if run and run.pipeline and actor_name == run.creator_name else actor_name


class Writers:
    """Of some of one state's versions."""

    def __init__(self, state: State, versions: Iterable[Version]) -> None:
        self._project_id, self._repository = state.project_id, Repository(state.project_id)
        self._mentions = Mentions(map(self._mention, versions))

    def _mention(self, version: Version) -> Mention:
        return Mention(self._project_id, version.run_id, version.job_id, version.created_at)

    def run_and_job(self, version: Version) -> Any:
        mention = self._mention(version)
        return cells.lines([self._mentions.run(mention), self._mentions.job(mention)])

    def commit(self, version: Version) -> Any:
        run = self._mentions.run_of(self._mention(version))
        return run and origins.commit(run, self._repository)

    def person(self, version: Version) -> Any:
        return _person(version.actor_name, self._mentions.run_of(self._mention(version)))

    def is_after_cancel(self, version: Version) -> bool:
        return self._mentions.is_after_cancel(self._mention(version))


class Holder:
    """Of a state's lock."""

    def __init__(self, state: State) -> None:
        self.state, taken_at = state, state.locked_at or clock.now()
        self._mention = Mention(state.project_id, state.lock_run_id, state.lock_job_id, taken_at)
        self._mentions = Mentions([self._mention])
        self._ended_at = dead_locks.end_of_holder(state, taken_at) if state.lock_run_id else None

    def verdict(self) -> tuple[str, Any]:
        """A notice."""
        if not self.state.lock_run_id:
            return "wary", f"{self.state.locker_name} holds the lock, outside any known job. Ask before you unlock."
        job = self._mentions.job(self._mention) or "a job of the run below"
        if self._mentions.run_of(self._mention) is None:
            return "bad", format_html(_DEAD, job, "its run has been removed", "")
        if self._ended_at is None:
            return "busy", format_html("Locked by {}, which is still running.", job)
        if clock.now() - self._ended_at < dead_locks.GRACE:
            return "wary", format_html("Locked by {}, which has just ended. Terraform may yet unlock.", job)
        return "bad", format_html(_DEAD, job, "its lease ended ", cells.when(self._ended_at))

    def facts(self) -> dict[str, Any]:
        state, said = self.state, locks.holder_info(self.state)
        person = _person(state.locker_name, self._mentions.run_of(self._mention))
        holder = cells.lines([self._mentions.job(self._mention), person])
        held = {"Held by": holder, "Taken": state.locked_at, "Lock ID": cells.code(state.lock_id)}
        held |= {"Run": self._mentions.run(self._mention)} if state.lock_run_id else {}
        operation = str(said.operation or "").removeprefix("OperationType").lower()
        claims = {"Terraform's user and host": said.who, "Operation": operation, "Info": said.info}
        return held | {label: cells.clipped(str(value), 300) for label, value in claims.items() if value}
