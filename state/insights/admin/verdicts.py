"""What a failed run's page is told of its job's flakes."""

from typing import Any

from django.utils.html import format_html

from orunbase.ui import cells
from state.insights import flakes
from state.insights.models import Day
from state.insights.periods import Period
from state.runs.admin import causes
from state.runs.models import Job, Run

DAYS = 30


def _lately(job: Job, run: Run) -> list[tuple[str, Any]]:
    count = flakes.count_of_job(run.project_id, Period.of_the_last(DAYS), job.name)
    if not count:
        return []
    period = cells.anchor(cells.url_of(Day, project=run.project_id, days=DAYS), f"the last {DAYS} days")
    text = "It has flaked {} in {}, by both failing and passing on one commit."
    return [("Lately", format_html(text, "once" if count == 1 else f"{count:,} times", period))]


causes.more_verdicts.append(_lately)
