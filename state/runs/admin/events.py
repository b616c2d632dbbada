"""A run's event log as a table."""

import json
from datetime import datetime
from typing import Any

from orunbase.ui import cells
from orunbase.ui.sections import Table
from state.runs.models import Run

PAGE = 100


def _row(body: str) -> list[Any]:
    event = json.loads(body)
    told = {name: value for name, value in event["payload"].items() if value is not None and name != "leaseExpiresAt"}
    details = " · ".join(f"{name} {cells.clipped(str(value), 120)}" for name, value in told.items())
    at = f"{datetime.fromisoformat(event['at']):%H:%M:%S.%f}"[:-3]
    return [
        event["seq"],
        cells.code(at),
        event["kind"].removeprefix("state."),
        event.get("jobId"),
        cells.subtle(details),
    ]


def page(run: Run, after: int) -> Table:
    last = (run.seq - 1) // PAGE * PAGE
    steps = {"First": 0, "Earlier": max(after - PAGE, 0), "Later": min(after + PAGE, last), "Last": last}
    buttons = [cells.button(cells.url_of(run, "events", after=to), label) for label, to in steps.items() if to != after]
    shown = run.events.filter(seq__gt=after, seq__lte=after + PAGE).order_by("seq")
    rows = map(_row, shown.values_list("body", flat=True))
    return Table("", ["No.", "Time (UTC)", "Event", "Job", "Details"], rows, buttons=buttons)
