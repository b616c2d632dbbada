import pytest

from state.runs import event_blocks, logs
from state.runs.models import Job, LogChunk
from tests.runs.helpers import bare, start_run
from tests.runs.test_expiry import sweep_past_deadline
from tests.support.http import data, error


@pytest.fixture
def run(acme):
    run = start_run(acme.state, {"a": [], "b": []})
    run.claim("a")
    return run


def test_chunks_read_back_as_sent(run):
    chunks = ["one\0\n", "\x1b[31mtwo\x1b[0m\r\n", "", 'thr"ée\\ \ud83d']
    assert [data(run.append("a", chunk))["seq"] for chunk in chunks] == [0, 1, 2, 3]
    assert run.job_log("a") == {"content": "".join(chunks), "nextSeq": 4, "complete": False}
    assert run.job_log("a", fromSeq=3)["content"] == chunks[3]
    assert run.job_log("a", fromSeq=9) == {"content": "", "nextSeq": 9, "complete": False}
    assert run.job_log("b") == {"content": "", "nextSeq": 0, "complete": False}
    error(run.api.get(f"{run.path}/logs/ghost"), 404, "not_found")
    error(run.api.get(f"{run.path}/logs/a?fromSeq=-1"), 422, "validation_failed")


def test_the_last_holder_appends_after_completing_and_nobody_else(run):
    error(run.append("a", "no", runner="other"), 409, "lease_lost")
    error(run.append("b", "never claimed"), 409, "lease_lost")
    bare(run.complete("a", outcome="failed"))
    data(run.append("a", "late "))
    run.claim("a", retry=True, runnerId="second")
    error(run.append("a", "too late"), 409, "lease_lost")
    data(run.append("a", "again", runner="second"))
    assert run.job_log("a")["content"] == "--- attempt 1 of 2 ---\nlate \n--- attempt 2 of 2 ---\nagain"
    stored = LogChunk.objects.order_by("seq")
    assert [(chunk.attempt, bytes(chunk.content)) for chunk in stored] == [(1, b"late "), (2, b"again")]


def test_each_attempts_heading_comes_with_its_first_chunk(run):
    data(run.append("a", "one\n"))
    data(run.append("a", "two\n"))
    sweep_past_deadline("a")
    run.finish("a", "failed")
    run.claim("a", retry=True)
    assert run.job_log("a")["content"] == "--- attempt 1 of 3 ---\none\ntwo\n"
    data(run.append("a", "three\n"))
    data(run.append("a", "four\n"))
    third = "\n--- attempt 3 of 3 ---\nthree\nfour\n"
    reads = [run.job_log("a", fromSeq=seq) for seq in range(1, 5)]
    assert [read["content"] for read in reads] == [f"two\n{third}", third, "four\n", ""]
    assert {read["nextSeq"] for read in reads} == {4}


def test_limits_count_utf8_bytes(run):
    data(run.append("a", "\0" * logs.MAX_CHUNK_BYTES))
    refusal = error(run.append("a", "é" * (logs.MAX_CHUNK_BYTES // 2) + "x"), 413, "payload_too_large")
    assert refusal["details"] == {"maxBytes": logs.MAX_CHUNK_BYTES}
    Job.objects.update(log_bytes=logs.MAX_JOB_BYTES - 1)
    error(run.append("a", "xx"), 413, "payload_too_large")
    data(run.append("a", "x"))
    assert run.job_log("a")["content"] == "\0" * logs.MAX_CHUNK_BYTES + "x"


def test_the_event_log_returns_everything_after_a_position(run, monkeypatch):
    for _ in range(6):
        bare(run.heartbeat("a"))
    whole = run.log()
    assert [event["seq"] for event in whole["events"]] == list(range(1, 9))
    assert len({event["idempotencyKey"] for event in whole["events"]}) == 8
    assert run.log(8) == {"events": [], "head": {"seq": 8}, "next": 8, "open": True}
    assert run.log(99)["next"] == 99
    monkeypatch.setattr(event_blocks, "SIZE", 3)
    assert run.log() == whole
    assert run.log(5)["events"] == whole["events"][5:]


@pytest.mark.parametrize("query", ["from=x", "from=-1", "from=" + "9" * 30, "wait=soon", "wait=-1", "wait=nan"])
def test_bad_log_parameters(run, query):
    error(run.api.get(f"{run.path}/log?{query}"), 422, "validation_failed")
