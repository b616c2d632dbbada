"""The commands that run failed jobs again."""

import shlex
from collections.abc import Iterable

from orunbase.core.run_ids import run_id_for
from orunbase.ui.sections import Code
from state.runs.models import Run

GUESSED_ATTEMPTS = 20


def _exec_id(run: Run) -> str | None:
    """The CLI sends only a hash of the name. That tells whether it was one of those that pipelines usually have."""
    number = run.proved("run_id")
    guesses = [number, *(f"gha_{number}_{attempt + 1}" for attempt in range(GUESSED_ATTEMPTS))]
    return next((name for name in guesses if run_id_for(name) == run.ulid), None)


def section(title: str, run: Run, job_names: Iterable[str], more: str = "") -> Code:
    name = _exec_id(run)
    start = f"orun run --remote-state plan.json --exec-id {shlex.quote(name or 'NAME')}"
    commands = "\n".join(f"{start} --job {shlex.quote(job_name)} --retry" for job_name in job_names)
    needs = "the plan file" if name else "the plan file and the --exec-id name"
    return Code(title, commands, note=f"Run it in the repository, with {needs} that started this run.{more}")
