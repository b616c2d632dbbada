"""Bodies and stored objects that would cost far more memory or time than real ones of their size."""

import json
import re
import threading
import time
import tracemalloc
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest
from django.core.files.storage import storages
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog import snapshots
from orunbase.core import jsontext
from orunbase.core.errors import ApiError
from orunbase.core.units import MIB
from orunbase.server import intake
from state.records import listing
from state.runs import plan_text
from state.tfstate import comparing, contents, outputs, structure, versions
from state.tfstate.models import Version
from state.tfstate.states import Address
from tests.catalog import helpers as catalog
from tests.links.github import Webhook, link, path_of, push
from tests.objects.helpers import blob, put_object
from tests.records.helpers import Agent
from tests.runs.helpers import run_body, start_run
from tests.support.http import all_at_once, data, error
from tests.support.tenant import Tenant
from tests.support.threaded import threaded_server
from tests.tfstate.backend import Backend, document, ok

JSON = st.recursive(
    st.none() | st.text('"\\[{,:a'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('"\\,'), inner),
    max_leaves=10,
)


@contextmanager
def within(max_bytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < max_bytes
    finally:
        tracemalloc.stop()


def flood(size):
    return b'{"jobs":[' + b"{}," * (size // 3) + b"{}]}"


def marks_in(value):
    if isinstance(value, dict):
        return max(1, 2 * len(value)) + sum(map(marks_in, value.values()))
    return max(1, len(value)) + sum(map(marks_in, value)) if isinstance(value, list) else 0


@settings(max_examples=30)
@given(JSON, st.integers(1, 9))
def test_values_are_counted_outside_strings_wherever_a_window_ends(value, window):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsontext, "WINDOW_BYTES", window)
        counted = jsontext.count_outside_strings(json.dumps(value).encode(), b"[{,:", stop_past=10**9)
    assert counted == marks_in(value)


@pytest.mark.one_database
def test_a_flood_of_values_is_refused_before_it_is_built(acme):
    body, run, hook = flood(6 * MIB), start_run(acme.state, {"a": []}), Webhook(acme, link(acme))
    stored, text = run_body(acme.state, None, planDigest=put_object(acme.state, body, "plan")), body.decode()
    for send in (
        lambda: acme.state.post("/runs", content=body),
        lambda: acme.state.post("/runs", json=stored),
        lambda: acme.state.post(f"{run.path}/logs/a", content=body),
        lambda: hook.deliver(text),
    ):
        with within(8 * len(body)):
            assert " values" in error(send(), 422, "validation_failed")["message"]


def test_punctuation_in_text_is_no_flood_and_a_record_may_be_any_json(acme):
    run = start_run(acme.state, {"a": []})
    run.claim("a")
    data(run.append("a", '{[,:\\"' * 150_000))
    assert Agent(acme).put("archive/claims/acme/shop/1.json", [0] * 300_000).status_code == 201


@pytest.mark.one_database
def test_a_webhooks_form_is_unquoted_in_pieces(acme):
    hook = Webhook(acme, link(acme))
    payload = push(commits=["é " * 100_000])
    with within(14 * len(quote(json.dumps(payload, ensure_ascii=False)))):
        assert hook.records(payload, form=True)


def test_a_long_list_is_refused_for_its_length_alone(acme):
    body = {"ciSettings": {"allowedEnvironments": [0] * 10_001}}
    refusal = error(acme.api.patch(path_of(link(acme)), json=body), 422, "validation_failed")
    assert list(refusal["details"]["fields"]) == ["ciSettings.allowedEnvironments"]


def test_what_a_large_run_does_not_use_is_never_built():
    """One character past U+FFFF makes Python hold all of a text in four bytes each."""
    wide, nested = "🥐" + "a" * 4 * MIB, [[[]]] * 200_000
    job = {"jobId": "🥐", "component": None, "deps": [], "steps": nested, "note": wide}
    raw = json.dumps({"runId": "a", "jobs": [job], "note": wide}, ensure_ascii=False).encode()
    with within(MIB):
        assert plan_text.parse(raw) == {"runId": "a", "jobs": [{"jobId": "🥐", "component": None, "deps": []}]}


@pytest.mark.parametrize(
    "changes",
    [
        {"labels": {"a": "é"}, "environment": "dev", "source": {"commit": "abc"}},
        {"jobs": [{"jobId": "a.dev.b", "component": "a"}, {"jobId": "c", "deps": ["a.dev.b"]}]},
        {"jobs": None},
        {"jobs": []},
        {"jobs": {}},
        {"jobs": [0]},
        {"jobs": [{}]},
        {"jobs": [{"jobId": "a" * 5000}]},
        {"jobs": [{"jobId": "a", "component": 0}]},
        {"jobs": [{"jobId": "a", "deps": [None]}]},
        {"runId": None},
    ],
    ids=lambda changes: str(changes)[:50],
)
def test_a_large_run_gets_the_answer_of_a_small_one(acme, changes):
    def answer(padding):
        body = json.dumps(run_body(acme.state, {"a": []}) | changes).encode("utf-8-sig") + b" " * padding
        reply = acme.state.post("/runs", content=body).json()
        if "error" in reply:
            return reply["error"]["details"]
        run = reply["data"]["run"]
        return run["git"], run["labels"], run["environment"], data(acme.state.get(f"/runs/{run['runId']}/jobs"))

    assert without_run_ids(answer(MIB)) == without_run_ids(answer(0))


def without_run_ids(answer):
    return re.sub("[0-9A-Z]{26}", "", json.dumps(answer))


def test_a_run_adds_only_so_many_environments_and_may_name_any_that_exist(acme):
    def create(count):
        return acme.state.post("/runs", json=run_body(acme.state, {f"api.e{n}.ship": [] for n in range(count)}))

    assert "1,001 new ones" in error(create(1001), 422, "validation_failed")["message"]
    assert acme.project.environments.count() == 3
    data(create(1000), 201)
    data(create(1001), 201)


def test_a_catalog_skips_a_flood_and_counts_its_tags(acme, monkeypatch):
    folder = catalog.snapshot(catalog.component("api", spec={"tags": ["a", "b", "c"]}))
    folder["components"]["flood.json"] = blob(flood(MIB))
    assert "500,000 values" in json.dumps(catalog.publish(acme.state, folder))
    monkeypatch.setattr(snapshots, "MAX_TAGS_AND_LINKS", 2)
    del folder["components"]["flood.json"]
    refused = catalog.advance(acme.state, catalog.upload(acme.state, folder))
    assert "tags and links" in error(refused, 422, "validation_failed")["message"]


@pytest.mark.one_database
def test_a_dense_state_is_kept_but_neither_cut_down_nor_compared(acme):
    each = ",".join(f'"{n}":{{"value":0,"type":0}}' for n in range(outputs.MAX_OBJECTS))
    many_outputs = f'{{"version":4,"outputs":{{{each}}}}}'.encode()
    ok(Backend(acme).post(many_outputs))
    with within(8 * MIB), pytest.raises(ApiError, match="200,000 objects"):
        outputs.public(many_outputs)
    many_instances = b'{"resources":[{"type":"a","name":"a","instances":[' + b"0," * structure.MAX_VALUES + b"0]}]}"
    with within(8 * MIB), pytest.raises(jsontext.TooManyValues):
        comparing.compare(None, many_instances, with_values=True)


def test_a_large_state_is_sent_in_pieces_and_a_damaged_one_not_at_all(acme):
    backend, content = Backend(acme), document(large={"text": "x" * contents.MAX_SENT_WHOLE_BYTES})
    ok(backend.post(content))
    reply, version = backend.get(), Version.objects.get()
    assert (ok(reply), reply.headers["Content-Length"]) == (content, str(len(content)))
    with within(len(content) / 2):
        assert sum(map(len, contents.to_send(Address.of(version.state), version).each)) == len(content)
    path = Path(storages["default"].path(version.blob))
    sealed = path.read_bytes()
    for damaged in (sealed[:-1], sealed + b" ", sealed[:5], sealed[:100] + bytes(100) + sealed[200:]):
        path.write_bytes(damaged)
        assert backend.get().status_code == 503


def test_a_long_list_of_records_keeps_no_piece_that_it_has_handed_on(acme, client, monkeypatch):
    """The budget for unread replies counts on it."""
    monkeypatch.setattr(listing, "PIECE_SIZE", MIB)
    agent, prefix = Agent(acme), "claims/acme/wide"
    for number in range(50):
        assert agent.put(f"{prefix}/{number}.json", "x" * 80_000).status_code == 201
    tracemalloc.start()
    try:
        pieces = iter(client.get("/v1/state", {"prefix": prefix}, HTTP_AUTHORIZATION=f"Bearer {agent.token}"))
        assert len(next(pieces)) > MIB < len(next(pieces))
        kept = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, listing.__file__)])
    finally:
        tracemalloc.stop()
    assert sum(trace.size for trace in kept.traces) < MIB / 4


def test_an_organizations_huge_bodies_take_turns(transactional_db, monkeypatch):
    monkeypatch.setattr(intake, "HUGE_BYTES", 10)
    alone, turns = threading.Lock(), []

    def write(*_, **__):
        turns.append(is_alone := alone.acquire(blocking=False))
        time.sleep(0.1)
        if is_alone:
            alone.release()

    monkeypatch.setattr(versions, "write", write)
    with threaded_server() as server:
        backend = Backend(Tenant("acme", "bakery", server.api))
        all_at_once(3, lambda _: ok(backend.post(document())))
    assert turns == [True] * 3


@pytest.mark.one_database
def test_huge_bodies_do_not_pile_up_as_garbage(transactional_db, monkeypatch):
    monkeypatch.setattr(intake, "HUGE_BYTES", 10)
    body = flood(4 * MIB)
    with threaded_server() as server:
        state = Tenant("acme", "bakery", server.api).state
        error(state.post("/runs", content=body), 422, "validation_failed")
        with within(4 * len(body)):
            for _ in range(6):
                error(state.post("/runs", content=body), 422, "validation_failed")
