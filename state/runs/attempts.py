"""What became of each attempt at a job. Its row holds only the latest, so earlier ones are read from the events."""

import json
from datetime import datetime
from typing import NamedTuple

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


def earlier(job: Job, number: int) -> Attempt:
    """It was claimed, and then it failed or its lease expired."""
    rows = Event.objects.filter(run=job.run_id, body__contains=f'"jobId":{json_text(job.name)}')
    rows = rows.exclude(body__contains='"kind":"state.job.lease_renewed"').order_by("seq")
    events = map(json.loads, rows.values_list("body", flat=True))
    # SQLite's match ignores case, so the job id is checked again.
    claim, end = (each for each in events if each["jobId"] == job.name and each["payload"].get("leaseEpoch") == number)
    told = end["payload"]
    word = {None: EXPIRED, "timed_out": rules.TIMED_OUT}.get(told.get("reason"), rules.FAILED)
    started_at, finished_at = (datetime.fromisoformat(each["at"]) for each in (claim, end))
    return Attempt(word, told["runnerId"], started_at, finished_at, told.get("errorText") or "")
