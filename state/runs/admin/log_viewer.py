"""The section of a page that shows a job's log. Its script is console/log.js."""

from collections.abc import Sequence
from typing import Any

from orunbase.ui import cells
from orunbase.ui.sections import Drawn
from state.runs import log_scans
from state.runs.models import Job


def section(title: str, job: Job, attempt: int, buttons: Sequence[Any], *, is_own_page: bool = False) -> Drawn:
    """Only on the job's own page does the address name a line, and do a long log's steps start folded."""
    values = {
        **{page: cells.url_of(job, page, attempt=attempt) for page in ("text", "outline", "search")},
        "page": cells.url_of(job, attempt=attempt),
        "is_own_page": is_own_page,
        "longest_query": log_scans.LONGEST_QUERY,
    }
    return Drawn(title, "runs/log.html", values, buttons=buttons)
