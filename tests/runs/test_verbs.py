import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from state.objects.models import StoredObject
from tests.objects.helpers import digest_of, put_object
from tests.runs.helpers import bare, start_run
from tests.support.http import data, error

HASH = "sha256:" + "1" * 64


def refused(reason):
    return {"ok": False, "claimed": False, "reason": reason}


@pytest.fixture
def run(acme):
    return start_run(acme.state, {"a": [], "b": ["a"], "c": []})


def test_the_claim_table(run):
    assert run.claim("b") == refused("deps_not_ready")
    granted = run.claim("a", retry=True)
    assert granted.pop("leaseExpiresAt") == run.jobs()["a"]["leaseExpiresAt"]
    terms = {"leaseSeconds": 60, "heartbeatIntervalSeconds": 20}
    assert granted == {"ok": True, "claimed": True, "leaseEpoch": 1, "attempt": 1, "seq": 2, **terms}
    assert run.claim("a") == run.claim("a", runnerId="other", retry=True) == refused("job_held")
    assert bare(run.complete("a")) == {"seq": 3}
    assert run.claim("a") == run.claim("a", retry=True) == refused("terminal")
    assert run.claim("b")["claimed"]
    error(run.verb("ghost", ":claim"), 404, "not_found")
    error(run.api.post("/runs/NOSUCHRUN/jobs/a:claim", json={"runnerId": "r"}), 404, "not_found")


def test_a_failure_and_its_retry(run):
    run.finish("a", "failed", errorText="burnt\0\ud800")
    assert run.jobs()["a"]["errorText"] == run.log()["events"][2]["payload"]["errorText"] == "burnt\0\ud800"
    assert (run.summary()["status"], run.summary()["finishedAt"]) == ("failed", None)
    run.finish("c")
    assert (run.summary()["finishedAt"] is not None, run.log()["open"]) == (True, False)
    assert run.claim("a") == refused("terminal")
    assert run.claim("b", retry=True) == refused("deps_not_ready")
    before = run.log()["next"]
    granted = run.claim("a", retry=True, runnerId="second")
    assert (granted["attempt"], granted["leaseEpoch"]) == (2, 2)
    assert run.kinds(before) == ["job.retried", "job.claimed"]
    assert (run.summary()["status"], run.summary()["finishedAt"], run.jobs()["a"]["errorText"]) == (
        "running",
        None,
        None,
    )
    bare(run.complete("a", 2, runnerId="second"))
    run.finish("b")
    assert run.kinds()[-1] == "run.completed"


def test_only_the_holder_renews_or_completes(run):
    error(run.heartbeat("a"), 409, "lease_lost")
    first = run.claim("a")["leaseExpiresAt"]
    for wrong in ({"runnerId": "other"}, {"epoch": 2}, {"epoch": 0}):
        error(run.heartbeat("a", **wrong), 409, "lease_lost")
        error(run.complete("a", **wrong), 409, "lease_lost")
    renewed = bare(run.heartbeat("a"))["leaseExpiresAt"]
    assert first < renewed == run.jobs()["a"]["leaseExpiresAt"]
    assert run.kinds() == ["run.created", "job.claimed", "job.lease_renewed"]
    bare(run.complete("a"))
    error(run.heartbeat("a"), 409, "lease_lost")


def test_a_repeated_completion_changes_nothing_even_after_a_retry(run):
    accepted = run.finish("a", "failed")
    assert bare(run.complete("a", 1, "failed")) == bare(run.complete("a", 1, "succeeded")) == accepted
    run.claim("a", retry=True)
    before = run.log(), run.jobs()
    assert bare(run.complete("a", 1, "failed")) == accepted
    error(run.complete("a", 1, "failed", runnerId="other"), 409, "lease_lost")
    assert (run.log(), run.jobs()) == before


def test_long_error_text_is_cut_between_characters(run):
    run.finish("a", "failed", errorText="€" * 20_000)
    assert run.jobs()["a"]["errorText"] == "€" * (16 * 1024 // 3)


def test_cancel(run):
    run.finish("c")
    run.claim("a")
    assert bare(run.cancel()) == bare(run.cancel()) == {"seq": 5}
    assert {name: job["status"] for name, job in run.jobs().items()} == {
        "a": "canceled",
        "b": "canceled",
        "c": "succeeded",
    }
    assert run.summary()["jobCounts"] == {"queued": 0, "running": 0, "succeeded": 1, "failed": 2}
    assert run.frontier() == ["a", "b"]
    assert data(run.api.get(f"{run.path}/runnable"))["jobs"] == []
    error(run.heartbeat("a"), 409, "lease_lost")
    error(run.complete("a"), 409, "lease_lost")
    assert run.claim("b", retry=True) == refused("terminal")


@pytest.mark.parametrize("outcome", ["succeeded", "failed"])
def test_a_run_whose_jobs_have_all_ended_cannot_be_canceled(acme, outcome):
    run = start_run(acme.state, {"a": []})
    run.finish("a", outcome)
    error(run.cancel(), 409, "run_terminal")


@pytest.mark.parametrize(
    "name", ["a/b/c", "x:claim", "a:b/claim", "two words", "web@prod.déploy", "50%?#", "/", "logs/x", "a:cancel", " "]
)
def test_job_ids_with_slashes_colons_and_spaces(acme, name):
    run = start_run(acme.state, {name: []})
    assert run.claim(name)["claimed"]
    bare(run.heartbeat(name))
    data(run.verb(name, "/heartbeat"))
    data(run.append(name, "hello"))
    bare(run.complete(name))
    assert run.job_log(name) == {"content": "hello", "nextSeq": 1, "complete": True}


@pytest.mark.parametrize(
    ("verb", "body"),
    [
        *[(":claim", {"runnerId": bad}) for bad in (None, "", 7, "a\0", "\ud800", "x" * 257)],
        (":claim", {"retry": "true"}),
        (":claim", {"wait": -1}),
        (":claim", {"wait": "5"}),
        (":claim", {"jobInputHash": []}),
        *[(":heartbeat", {"leaseEpoch": bad}) for bad in (None, "1", True, 1.5, 10**30)],
        (":complete", {"leaseEpoch": 1}),
        (":complete", {"leaseEpoch": 1, "outcome": "done"}),
        (":complete", {"leaseEpoch": 1, "outcome": "succeeded", "resultDigest": "abc"}),
        (":complete", {"leaseEpoch": 1, "outcome": "failed", "errorText": {}}),
        ("/update", {"status": "running"}),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_wrong_types_change_nothing(run, verb, body):
    run.claim("a")
    error(run.verb("c" if verb == ":claim" else "a", verb, **body), 422, "validation_failed")
    assert run.kinds() == ["run.created", "job.claimed"]


def test_nul_in_a_path_names_nothing(run):
    error(run.verb("a\0", ":claim"), 404, "not_found")
    error(run.api.get("/runs/%00/jobs"), 404, "not_found")


def test_contract_1_verbs(run):
    assert data(run.verb("b", "/claim"))["claim"] == {"claimed": False, "reason": "deps_not_ready"}
    assert data(run.verb("a", "/claim"))["claim"]["attempt"] == 1
    assert data(run.verb("a", "/claim"))["claim"] == {"claimed": False, "reason": "already_claimed"}
    error(run.verb("a", "/heartbeat", runnerId="other"), 409, "lease_lost")
    assert data(run.verb("a", "/heartbeat"))["leaseSeconds"] == 60
    for _ in range(2):
        assert data(run.verb("a", "/update", status="failed", errorText="no")) == {}
    assert run.kinds().count("job.failed") == 1
    assert data(run.api.post(f"{run.path}/cancel"))["run"]["status"] == "canceled"


def remember(tenant, *, stored=True, outcome="succeeded", **fields):
    digest = put_object(tenant.state, b'{"exit":0}', "job-result") if stored else digest_of(b"absent")
    run = start_run(tenant.state, {"a": []}, **fields)
    run.finish("a", outcome, resultDigest=digest, jobInputHash=HASH)
    assert run.summary()["status"] == outcome
    return digest


def test_a_memoized_job_succeeds_without_running(acme, run):
    digest = remember(acme)
    assert run.claim("c", jobInputHash=HASH)["claimed"], "only hermetic jobs are memoized"
    hit = run.claim("a", hermetic=True, jobInputHash=HASH)
    assert hit == {"ok": True, "claimed": False, "cached": True, "result": {"digest": digest}}
    job = run.jobs()["a"]
    assert (job["status"], job["memoized"], job["runnerId"]) == ("succeeded", True, None)
    assert (run.kinds()[-1], run.frontier()) == ("job.memoized", ["b"])


@pytest.mark.parametrize("how", [{"labels": {"dryRun": "true"}}, {"stored": False}, {"outcome": "failed"}])
def test_what_is_not_memoized(acme, run, how):
    remember(acme, **how)
    put_object(acme.state, b"absent")
    assert run.claim("a", hermetic=True, jobInputHash=HASH)["claimed"]


def test_a_hit_needs_the_object_and_the_same_project(acme, rival, run):
    remember(rival)
    assert run.claim("a", hermetic=True, jobInputHash=HASH)["claimed"]
    StoredObject.objects.filter(digest=remember(acme)).delete()
    assert run.claim("c", hermetic=True, jobInputHash=HASH)["claimed"]


def test_verbs_make_as_many_queries_in_a_large_plan_as_in_a_small_one(acme):
    def queries_for(size):
        run = start_run(acme.state, {"root": [], **{f"j{n}": ["root"] for n in range(size)}})
        counts = []
        for step in (run.claim, run.heartbeat, run.complete):
            with CaptureQueriesContext(connection) as queries:
                step("root")
            counts.append(len(queries))
        assert len(run.frontier()) == size
        return counts

    small = queries_for(2)
    assert queries_for(2000) == small
    assert min(small) >= 5, "plain SQL is counted too"
