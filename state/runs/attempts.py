"""What became of each attempt at a job. Its row holds only the latest, so earlier ones are read from the events."""

import json
from collections import defaultdict
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q

from orunbase.core.jsontext import json_text
from state.runs import rules
from state.runs.models import Event, Job
from state.runs.outline import word_for

EXPIRED = "expired"


class Attempt(NamedTuple):
    word: str
    runner_id: str
    started_at: datetime | None
    finished_at: datetime | None
    error_text: str


def latest(job: Job) -> Attempt:
    # The row keeps the last holder, who is not this attempt's until it is claimed.
    runner_id = job.runner_id if job.started_at and not job.memoized else ""
    return Attempt(word_for(job.status, job.memoized), runner_id, job.started_at, job.finished_at, job.error_text)


def last_failed(job: Job) -> int:
    """Its number, of a job that has failed. The retry after it began an attempt, and so did each lease lost since."""
    return job.attempt if job.status in rules.RETRYABLE else max(job.attempt - job.expiries - 1, 1)


def _ended(claim: dict[str, Any], end: dict[str, Any]) -> Attempt:
    """It was claimed, and then it failed or its lease expired."""
    told = end["payload"]
    word = {None: EXPIRED, "timed_out": rules.TIMED_OUT}.get(told.get("reason"), rules.FAILED)
    started_at, finished_at = (datetime.fromisoformat(each["at"]) for each in (claim, end))
    return Attempt(word, told["runnerId"], started_at, finished_at, told.get("errorText") or "")


def before(run: int, numbers: dict[str, int], after_seq: int = 0) -> dict[tuple[str, int], Attempt]:
    """By job id and number, the attempts that came before each job's given one."""
    if not numbers:
        return {}
    of_them = Q(*(Q(body__contains=f'"jobId":{json_text(name)}') for name in numbers), _connector=Q.OR)
    rows = Event.objects.filter(of_them, run=run, seq__gt=after_seq)
    rows = rows.exclude(body__contains='"kind":"state.job.lease_renewed"').order_by("seq")
    found = defaultdict(list)
    for event in map(json.loads, rows.values_list("body", flat=True)):
        # SQLite's match ignores case, so the job id is checked again.
        if 0 < (number := event["payload"].get("leaseEpoch") or 0) < numbers.get(event["jobId"], 0):
            found[event["jobId"], number].append(event)
    return {key: _ended(*events) for key, events in found.items() if len(events) == 2}


def earlier(job: Job, number: int) -> Attempt:
    return before(job.run_id, {job.name: number + 1})[job.name, number]
