"""Job logs: chunks of text, appended by a job's holder and read as one."""

import re
from collections.abc import Iterator
from functools import partial

from django.db.models import Min

from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import errors, sql
from orunbase.core.units import MIB
from state.runs import changes, queries, rules
from state.runs.changes import Change
from state.runs.models import Job
from state.runs.rules import JobState
from state.runs.verbs import JobVerb

MAX_CHUNK_BYTES = MIB
MAX_JOB_BYTES = 256 * MIB
BATCH_BYTES = MIB
BATCH_CHUNKS = 1000

_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_k][^\x07\x1b\n]*|[ -/]*[0-~])")
_CONTROLS = bytes(code for code in [*range(32), 127] if code not in b"\t\n\r")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def decode(content: bytes | memoryview) -> str:
    return str(content, errors="surrogatepass")


def printed(text: str) -> str:
    """Without what log/terminal.js does not print: colours, cursor moves, titles, links' addresses and controls."""
    return decode(encode(_SEQUENCE.sub("", text)).translate(None, _CONTROLS))


def cut(text: str, max_bytes: int) -> str:
    """The whole characters that fit."""
    content = encode(text[: max_bytes + 1])
    while len(content) > max_bytes and content[max_bytes] & 0xC0 == 0x80:
        max_bytes -= 1
    return decode(content[:max_bytes])


def appending(access: Access, project: Project, run_id: str, job_id: str, *, runner_id: str, text: str) -> JobVerb[int]:
    content = encode(text)
    if len(content) > MAX_CHUNK_BYTES:
        raise errors.too_large("The log content", MAX_CHUNK_BYTES)
    return JobVerb(access, project.id, run_id, job_id, partial(_append, runner_id, content))


def _append(runner_id: str, content: bytes, change: Change, job: JobState) -> int:
    """The last holder may append too, as the CLI can flush after it has completed the job."""
    if job.runner_id != runner_id:
        raise errors.ApiError(409, "lease_lost", "Only the job's current or last holder may append to its log.")
    if job.log_bytes + len(content) > MAX_JOB_BYTES:
        raise errors.too_large("The job's log", MAX_JOB_BYTES)
    for write in queries.appending_to_log(change.run.id, job, _last_held(job), content):
        sql.defer(write)
    return job.log_chunks


def _last_held(job: JobState) -> int:
    """An expiry raises the attempt before anyone has claimed it."""
    claimed = job.started_at is not None and not job.memoized
    return job.attempt if claimed else job.attempt - 1


def find_job(project: Project, run_id: str, job_id: str) -> Job:
    end = queries.log_end(project.id, run_id)
    if end is None:
        raise changes.no_run()
    job = Job.objects.defer("deps", "error_json").filter(run_id=end.run, name=job_id).first()
    if job is None:
        raise changes.no_job()
    return job


def is_complete(job: Job) -> bool:
    return job.status in rules.TERMINAL


def read_with_headings(job: Job, from_seq: int) -> Iterator[str]:
    """If the job has had several attempts, a line that is not stored goes ahead of each one's first chunk."""
    if job.attempt > 1:
        # The chunk before shows whether an attempt begins at `from_seq` itself.
        chunks = job.chunks.filter(seq__gte=from_seq - 1, seq__lt=job.log_chunks)
        for attempt, start in chunks.values_list("attempt").annotate(start=Min("seq")).order_by("start"):
            if start >= from_seq:
                yield from read(job, from_seq, start)
                yield ("\n" if start else "") + f"--- attempt {attempt} of {job.attempt} ---\n"
                from_seq = start
    yield from read(job, from_seq)


def read(job: Job, from_seq: int, before_seq: int | None = None) -> Iterator[str]:
    """The text from a chunk on, at most up to the last one that `job` knows of, about a MiB at a time."""
    chunks, stop = job.chunks.order_by("seq"), job.log_chunks if before_seq is None else before_seq
    while from_seq < stop:
        ahead = chunks.filter(seq__gte=from_seq, seq__lt=min(stop, from_seq + BATCH_CHUNKS))
        end, size = from_seq, 0
        for chunk_size in ahead.values_list("size", flat=True):
            end, size = end + 1, size + chunk_size
            if size >= BATCH_BYTES:
                break
        if end == from_seq:
            raise changes.no_run()  # retention is removing it
        yield "".join(map(decode, ahead.filter(seq__lt=end).values_list("content", flat=True)))
        from_seq = end
