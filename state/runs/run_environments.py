"""The environments of a run as people mean them: its `--env`, or else those of its jobs."""

from collections.abc import Callable

from django.db.models import OuterRef, Q

from orunbase.core import search
from state.runs.models import Run, RunEnvironment

LISTED = 3


def in_environment(name: str, matches: Callable[[str, str], Q] = search.equals) -> Q:
    of_its_jobs = RunEnvironment.objects.filter(matches("name", name), run=OuterRef("pk"))
    return matches("environment", name) | search.has_any(of_its_jobs)


def in_words(run: Run) -> str:
    names = [run.environment] if run.environment else sorted(each.name for each in run.environments.all())
    more = len(names) - LISTED
    return ", ".join(names[:LISTED]) + f" and {more:,} more" * (more > 0)
