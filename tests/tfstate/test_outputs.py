"""Reading a state's outputs with a viewer's key."""

import json
import tracemalloc
from datetime import timedelta

import pytest

from orunbase.accounts import projects
from orunbase.accounts.models import Token
from orunbase.core import clock
from state.tfstate import documents, versions
from state.tfstate.models import State, Version
from state.tfstate.states import Address
from tests.environments.helpers import PLAN, deploy, outcome, pipeline, protect
from tests.support.programs import eventually
from tests.tfstate.backend import Backend, document, history, lock_json, ok

OUTPUTS = {
    "vpc": {"value": "vpc-1", "type": "string"},
    "open": {"value": ["é"], "type": ["list", "string"], "sensitive": False, "note": "hush"},
    "hush_name": {"value": "hush", "type": "string", "sensitive": True},
}
PUBLIC = {"vpc": {"value": "vpc-1", "type": "string"}, "open": {"value": ["é"], "type": ["list", "string"]}}
LARGE = 30_000


def with_outputs(outputs=OUTPUTS, serial=1, repeats=1):
    state = json.loads(document(serial, db={"password": "hush" * repeats}))
    return json.dumps(state | {"outputs": outputs, "check_results": ["hush"]}).encode()


def reader(tenant, token=None, **options):
    backend = Backend(tenant, token or tenant.key("viewer"), **options)
    backend.path = backend.path.replace("/tfstate/", "/tfoutputs/")
    return backend


@pytest.fixture
def viewer(acme):
    return reader(acme)


@pytest.fixture(params=[1, LARGE], ids=["in its row", "in the blob store"])
def repeats(request):
    return request.param


def test_only_the_outputs_that_are_not_sensitive_leave(acme, backend, viewer, repeats):
    ok(backend.post(with_outputs(serial=7, repeats=repeats)))
    assert backend.post(with_outputs({}, repeats=repeats), "broken").status_code == 409
    ok(backend.lock())
    reply = viewer.get()
    assert reply.json() == {"version": 4, "serial": 7, "lineage": "outputs-only", "outputs": PUBLIC, "resources": []}
    assert reply.headers["Cache-Control"] == "no-store"
    for path in ("/tfstates", "/tfstates/network/staging/versions"):
        assert b"hush" not in ok(acme.state_as(acme.key("viewer")).get(path))


def test_numbers_keep_every_digit(backend, viewer, repeats):
    numbers = b"[123456789012345678901234567890,0.1000000000000000000000001,1e400,-0.0,1.50]"
    content = with_outputs({"n": {"value": "NUMBERS", "type": ["list", "number"]}}, repeats=repeats)
    ok(backend.post(content.replace(b'"NUMBERS"', numbers)))
    assert numbers in ok(viewer.get())


def test_no_state_is_204_and_no_outputs_is_a_state(backend, viewer):
    assert viewer.get().status_code == 204
    ok(backend.post(b'{"version": 4}'))
    assert viewer.get().json()["outputs"] == {}
    ok(backend.send("DELETE"))
    assert viewer.get().status_code == 204


@pytest.mark.parametrize(
    "state",
    [
        {"serial": 1, "lineage": "first", "encrypted_data": "hush", "encryption_version": "v0"},
        {"version": 3, "modules": [{"outputs": {"a": {"value": "hush", "type": "string"}}}]},
        {"version": 5, "outputs": {"a": {"value": "hush", "type": "string"}}},
        {"version": 4, "outputs": {"a": {"value": "hush", "type": "string", "sensitive": "hush"}}},
        {"version": 4, "outputs": {"a": "hush"}},
        {"version": 4, "outputs": ["hush"]},
    ],
)
def test_a_state_that_cannot_be_read_is_409_and_never_empty(backend, viewer, state, repeats):
    ok(backend.post(json.dumps(state | {"padding": "hush" * repeats}).encode()))
    reply = viewer.get()
    assert (reply.status_code, reply.json()["error"]["details"]) == (409, {"reason": "unreadable_state"})
    assert "hush" not in reply.text


def test_refusals_are_those_of_the_state_itself(acme, rival, backend):
    ok(backend.post(with_outputs()))
    denied = [
        reader(acme, rival.admin_key),
        reader(acme, acme.key("", read_scopes=["claims"])),
        reader(acme, acme.key(project=projects.create(acme.access, name="other"))),
        reader(acme, base=f"{acme.org_path}/projects/nowhere/state"),
        Backend(acme, acme.key("viewer")),
    ]
    assert [status for status, _ in {(r.status_code, r.content) for r in map(Backend.get, denied)}] == [403]
    assert reader(acme, "sk_0").get().status_code == 401
    for name in ("", "network", "network/staging/", "a%00/b"):
        assert reader(acme, name=name).get().status_code == 400
    for path in ("tfoutputs", "tfoutput/network/staging", "tfstates/network/staging"):
        assert backend.api.get(f"{acme.state_path}/{path}").status_code == 400


def test_nothing_is_written_or_locked_there(acme):
    admin = reader(acme, acme.admin_key)
    sent = {"POST": document(), "PUT": document(), "DELETE": b"", "LOCK": lock_json(), "UNLOCK": lock_json()}
    assert {admin.send(method, content).status_code for method, content in sent.items()} == {405}
    assert history() == []


def test_a_protection_covers_outputs(acme):
    ok(Backend(acme, name="network/Production").post(with_outputs()))
    protect(acme, others="preview", planJobs=["plan"])
    main, branch = (deploy(pipeline(acme, ref), {PLAN: []}) for ref in ("refs/heads/main", "refs/pull/7/merge"))
    assert [outcome(main, PLAN), outcome(branch, PLAN)] == ["granted", "granted"]
    for token in (acme.key("viewer"), acme.key(), branch.api.token):
        for name in ("network/Production", "missing/production"):
            reply = reader(acme, token, name=name).get()
            assert (reply.status_code, reply.json()["error"]["details"]) == (403, {"reason": "protected-environment"})
    for token in (main.api.token, acme.admin_key):
        assert reader(acme, token, name="network/Production").get().json()["outputs"] == PUBLIC


def test_a_token_that_expires_in_a_job_reads_until_the_job_ends(acme, backend):
    ok(backend.post(with_outputs()))
    run = deploy(pipeline(acme), {PLAN: []})
    run.claim(PLAN)
    Token.objects.filter(kind="workflow").update(expires_at=clock.now() + timedelta(milliseconds=1))
    canceler = run.through(acme.state_as(acme.admin_key))
    eventually(lambda: run.api.get("/runs").status_code == 401)
    assert reader(acme, run.api.token).get().json()["outputs"] == PUBLIC
    ok(canceler.cancel())
    assert reader(acme, run.api.token).get().status_code == 401


def test_a_large_states_outputs_are_read_without_it(acme, backend, viewer):
    ok(backend.post(with_outputs(repeats=LARGE)))
    ok(backend.post(with_outputs({}, 2)))
    restored = versions.restore(acme.access, Address.of(State.objects.get()), 1)
    assert b"vpc-1" not in bytes(Version.objects.get(pk=restored.pk).sealed_outputs)
    Version.objects.update(blob="tfstate/00/lost")
    assert viewer.get().json()["outputs"] == PUBLIC


def test_a_large_state_with_no_copy_of_its_outputs_is_read_whole(backend, viewer):
    ok(backend.post(with_outputs(repeats=LARGE)))
    Version.objects.update(sealed_outputs=None)  # as release 0.1.0 wrote it
    assert viewer.get().json()["outputs"] == PUBLIC
    mostly_outputs = {"large": {"value": "x" * 100_000, "type": "string"}}
    ok(backend.post(with_outputs(mostly_outputs, 2)))
    assert viewer.get().json()["outputs"] == mostly_outputs
    assert Version.objects.get(number=2).sealed_outputs is None


def test_a_damaged_copy_is_503(backend, viewer):
    ok(backend.post(with_outputs(repeats=LARGE)))
    Version.objects.update(sealed_outputs=b"damaged" * 9)
    assert viewer.get().status_code == 503


def test_a_state_too_dense_to_count_is_not_built_in_memory():
    content = b'{"resources":[' + b"{}," * documents.MAX_COUNTED_OBJECTS + b"{}]}"
    tracemalloc.start()
    count, (_, peak) = documents.count_resources(content), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count is None
    assert peak < len(content)
