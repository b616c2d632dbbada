"""The SQL of the job verbs and of the reads that waiting lanes repeat."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from orunbase.core import clock, contention, sql
from orunbase.core.shared_reads import shared
from state.deployments.rules import BARRED
from state.runs.rules import JobState, RunState

# No event holds a line break, so this both joins them into a JSON list and parts them again.
EVENT_SEPARATOR = b",\n"
_LINE_BREAK = "\n"

_RUN = [field.name for field in fields(RunState)]
_JOB = [field.name for field in fields(JobState)]
_RUN_CHANGES = _RUN[_RUN.index("status") :]
_JOB_CHANGES = _JOB[_JOB.index("status") :]
_run_changes, _job_changes = attrgetter(*_RUN_CHANGES), attrgetter(*_JOB_CHANGES)

_NAMED_RUN = "runs_run WHERE ulid = %s AND project_id = %s AND NOT retired"
WHOLE_RUN = f"SELECT * FROM {_NAMED_RUN}"
# Asked with the lock, so that a project which protects nothing pays no round trip for the gate.
_COMPUTED = {"may_be_gated": "EXISTS (SELECT 1 FROM deployments_protection p WHERE p.project_id = runs_run.project_id)"}
_LOCK_RUN = f"""SELECT {", ".join(_COMPUTED.get(name, name) for name in _RUN)}
                FROM {_NAMED_RUN} AND {contention.BRIEFLY} {sql.FOR_UPDATE}"""
_READ_JOB = f"""SELECT {", ".join(_JOB)}, {sql.NOW} FROM runs_job
                WHERE run_id = (SELECT id FROM {_NAMED_RUN}) AND name = %s"""
_SAVE_RUN = f"UPDATE runs_run SET unreported = TRUE, {', '.join(f'{name} = %s' for name in _RUN_CHANGES)} WHERE id = %s"
_SAVE_JOB = f"UPDATE runs_job SET {', '.join(f'{name} = %s' for name in _JOB_CHANGES)} WHERE id = %s"


def locking_run(project_id: str, run_id: str) -> sql.Statement:
    return _LOCK_RUN, (run_id, project_id)


def lock_run(project_id: str, run_id: str) -> RunState | None:
    found = contention.locking((project_id, run_id), sql.row, _LOCK_RUN, run_id, project_id)
    return RunState(*found) if found else None


def reading_job(project_id: str, run_id: str, name: str) -> sql.Statement:
    """Not joined to the lock: after waiting for that, PostgreSQL would give the job as it was before."""
    return _READ_JOB, (run_id, project_id, name)


def as_job_and_now(found: sql.Row) -> tuple[JobState, datetime]:
    return JobState(*found[:-1]), clock.pretended.get() or found[-1]


def job_and_now(run: RunState, name: str) -> tuple[JobState, datetime] | None:
    found = sql.row(_READ_JOB, run.ulid, run.project_id, name)
    return as_job_and_now(found) if found else None


def saving_run(run: RunState) -> sql.Statement:
    return _SAVE_RUN, (*_run_changes(run), run.id)


def saving_seq(run: RunState) -> sql.Statement:
    """For a change that moves only `seq`. `saving_run` would make SQLite update the indexes on all that it sets."""
    return "UPDATE runs_run SET seq = %s WHERE id = %s", (run.seq, run.id)


def saving_job(job: JobState) -> sql.Statement:
    job.memoized, job.epochless = bool(job.memoized), bool(job.epochless)
    return _SAVE_JOB, (*_job_changes(job), job.id)


def saving_deadline(job: JobState) -> sql.Statement:
    return "UPDATE runs_job SET lease_expires_at = %s WHERE id = %s", (job.lease_expires_at, job.id)


def appending_event(run: int, seq: int, body: str) -> sql.Statement:
    return "INSERT INTO runs_event (run_id, seq, body) VALUES (%s, %s, %s)", (run, seq, body)


def appending_to_log(run: int, job: JobState, attempt: int, content: bytes) -> list[sql.Statement]:
    chunk = "INSERT INTO runs_logchunk (job_id, seq, attempt, size, content) VALUES (%s, %s, %s, %s, %s)"
    grown = "SET log_chunks = log_chunks + 1, log_bytes = log_bytes + %s WHERE id = %s"
    return [
        (chunk, (job.id, job.log_chunks, attempt, len(content), content)),
        (f"UPDATE runs_job {grown}", (len(content), job.id)),
        (f"UPDATE runs_run {grown}", (len(content), run)),
    ]


def earlier_completion(job: int, runner_id: str, attempt: int | None) -> int | None:
    """The event of that runner's last accepted completion, of this attempt if one is named."""
    found = sql.rows(
        "SELECT attempt, seq FROM runs_earliercompletion WHERE job_id = %s AND runner_id = %s ORDER BY id DESC",
        *(job, runner_id),
    )
    return next((seq for its_attempt, seq in found if attempt in (None, its_attempt)), None)


def insert_events(run: int, events: Iterable[tuple[int, str]]) -> None:
    sql.insert_many("runs_event", ["run_id", "seq", "body"], ((run, *event) for event in events))


def bar(jobs: Collection[int], admission: str, error_json: str, now: datetime) -> None:
    among, ids = sql.among(jobs)
    sql.execute(f"UPDATE runs_job SET admission = %s WHERE id {among}", admission, ids)
    sql.execute(
        f"""UPDATE runs_job SET status = 'failed', error_json = %s, finished_at = %s
            WHERE id {among} AND status = 'queued'""",
        *(error_json, now, ids),
    )


def release_dependents(job: int, now: datetime) -> list[int]:
    """Count this job as done for those that depend on it, and return the ones now runnable."""
    changed = sql.rows(
        f"""UPDATE runs_job SET waiting_on = waiting_on - 1, runnable_at = %s
            WHERE id {sql.among_few("SELECT dependent_id FROM runs_edge WHERE dependency_id = %s")}
            RETURNING id, waiting_on, status""",
        *(now, job),
    )
    # The gate can fail a job that still waits.
    return [dependent for dependent, waiting_on, status in changed if not waiting_on and status == "queued"]


def insert_jobs(run: int, jobs: Iterable[Sequence[Any]]) -> None:
    """Takes rows of name, component, environment, deps and waiting_on."""
    columns = ["run_id", "name", "component", "environment", "deps", "waiting_on"]
    sql.insert_many("runs_job", columns, ((run, *job) for job in jobs))


def job_ids(run: int) -> dict[str, int]:
    return dict(sql.rows("SELECT name, id FROM runs_job WHERE run_id = %s", run))


def insert_edges(edges: Iterable[tuple[int, int]]) -> None:
    sql.insert_many("runs_edge", ["dependency_id", "dependent_id"], edges)


class LogEnd(NamedTuple):
    """How far a run's event log has come."""

    run: int
    status: str
    seq: int
    finished_at: datetime | None
    runnable: int
    failed: int  # canceled jobs too


@shared
def log_end(project_id: str, run_id: str) -> LogEnd | None:
    found = sql.row(f"SELECT id, status, seq, finished_at, runnable, failed FROM {_NAMED_RUN}", run_id, project_id)
    return LogEnd._make(found) if found else None


def events_numbered(run: int, numbers: Iterable[int]) -> dict[int, str]:
    among, listed = sql.among(numbers)
    return dict(sql.rows(f"SELECT seq, body FROM runs_event WHERE run_id = %s AND seq {among}", run, listed))


def events(run: int, after: int, through: int) -> tuple[int, bytes]:
    """How many there are, and their JSON, joined by the database: a row each would cost several times as much."""
    [(count, joined)] = sql.rows(
        f"""SELECT count(*), {sql.joined("body", EVENT_SEPARATOR.decode())}
            FROM (SELECT body FROM runs_event WHERE run_id = %s AND seq > %s AND seq <= %s ORDER BY seq) AS ordered""",
        *(run, after, through),
    )
    return count, joined or b""


@shared
def runnable_names(run: int) -> bytes:
    return _names_as_json(run, "status = 'queued' AND waiting_on = 0")


def canceled_names(run: int) -> bytes:
    return _names_as_json(run, "status = 'canceled'")


def _names_as_json(run: int, condition: str) -> bytes:
    """Joined by the database, which leaves Python's lock free meanwhile. A name holds no control character."""
    [(lines,)] = sql.rows(
        f"""SELECT {sql.joined("name", _LINE_BREAK)}
            FROM (SELECT name FROM runs_job WHERE run_id = %s AND {condition} ORDER BY name) AS ordered""",
        run,
    )
    if not lines:
        return b"[]"
    return b'["%b"]' % lines.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b'","')


class Prospect(NamedTuple):
    job_status: str
    waiting_on: int
    attempt: int
    claim_key: str
    run_status: str
    running: int
    failed: int
    idle_since: datetime
    now: datetime


def prospects(jobs: Collection[int]) -> dict[int, Prospect]:
    """What decides whether these jobs' held claims wait on."""
    among, ids = sql.among(jobs)
    found = sql.rows(
        f"""SELECT j.id, j.status, j.waiting_on, j.attempt, j.claim_key,
                   r.status, r.running, r.failed, r.idle_since, {sql.NOW}
            FROM runs_job j JOIN runs_run r ON r.id = j.run_id WHERE j.id {among} AND NOT r.retired""",
        ids,
    )
    return {row[0]: Prospect._make(row[1:]) for row in found}


def below_failures(run: int, *, only_barred: bool = False) -> set[int]:
    """The jobs that have failed or timed out, and all that depend on them."""
    found = sql.rows(
        f"""WITH RECURSIVE blocked (id) AS (
               SELECT id FROM runs_job WHERE run_id = %s AND status IN ('failed', 'timed_out')
                   {f"AND admission IN {BARRED}" if only_barred else ""}
               UNION SELECT e.dependent_id FROM runs_edge e JOIN blocked b ON e.dependency_id = b.id
           ) SELECT id FROM blocked""",
        run,
    )
    return {job for (job,) in found}


def memoized(project_id: str, input_hash: str) -> sql.Row | None:
    """The result's digest, and the key of the job that made it."""
    return sql.row(
        "SELECT result_digest, maker_key FROM runs_memo WHERE project_id = %s AND input_hash = %s",
        *(project_id, input_hash),
    )


def save_memo(run: RunState, job: JobState, now: datetime) -> None:
    sql.execute(
        """INSERT INTO runs_memo (project_id, input_hash, result_digest, job_name, created_at, maker_key, git_commit)
           VALUES (%s, %s, %s, %s, %s, %s, (SELECT git_commit FROM runs_run WHERE id = %s))
           ON CONFLICT (project_id, input_hash) DO UPDATE
           SET result_digest = excluded.result_digest, job_name = excluded.job_name,
               created_at = excluded.created_at, maker_key = excluded.maker_key, git_commit = excluded.git_commit""",
        *(run.project_id, job.input_hash, job.result_digest, job.name, now, job.id, run.id),
    )


def any_lease() -> bool:
    return sql.row("SELECT run_id FROM runs_job WHERE status = 'claimed' LIMIT 1") is not None


def shorten_leases(latest: datetime) -> None:
    """Without their runs' locks, so it waits for no row. One that is busy is being renewed or ended."""
    later = f"SELECT id FROM runs_job WHERE status = 'claimed' AND lease_expires_at > %s {sql.UNLESS_LOCKED}"
    sql.execute(f"UPDATE runs_job SET lease_expires_at = %s WHERE id {sql.among_few(later)}", latest, latest)


def overdue_leases(now: datetime, limit: int, *, except_runs: Collection[int]) -> list[sql.Row]:
    """Rows of the run's key, project id, run id and job id."""
    among, keys = sql.among(except_runs)
    return sql.rows(
        f"""SELECT r.id, r.project_id, r.ulid, j.name FROM runs_job j JOIN runs_run r ON r.id = j.run_id
            WHERE j.status = 'claimed' AND j.lease_expires_at <= %s AND NOT r.retired AND NOT r.id {among} LIMIT %s""",
        *(now, keys, limit),
    )
