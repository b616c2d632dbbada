import base64
import hashlib
import json

import pytest

from state.tfstate.models import State, Version
from tests.tfstate.backend import Backend, audited, document, history, lock_json, ok


def test_there_is_no_state_at_first(backend):
    assert backend.get().status_code == 204
    assert not State.objects.exists()


@pytest.mark.parametrize(
    "content",
    [
        document(7, vpc={"name": "é\0🍞"}),
        document(vpc={"large": "x" * 100_000}),
        '\t{ "z":1.10, "big":123456789012345678901234567890, "é":"🍞" }\r\n'.encode(),
        b'{"serial":3,"lineage":"l","meta":{},"encrypted_data":"AAAA","encryption_version":"v0"}',
        b"{}",
        b'{"serial":"1","lineage":"a\\u0000b"}',
        b'{"serial":18446744073709551615,"lineage":{"a":[]}}',
        b'{"serial":-1,"lineage":"' + b"x" * 300 + b'"}',
    ],
    ids=lambda content: str(len(content)),
)
def test_any_json_object_comes_back_byte_for_byte(backend, content):
    ok(backend.post(content))
    reply = backend.get()
    assert ok(reply) == content
    assert reply.headers["Cache-Control"] == "no-store"


def test_a_version_records_its_write(acme):
    backend, content = Backend(acme, acme.key(name="deployer")), document(7, nested={"serial": 9, "lineage": "inner"})
    ok(backend.lock("a"))
    ok(backend.post(content, "a"))
    fields = ("number", "serial", "lineage", "size", "sha256", "lock_id", "actor_name")
    written = (1, 7, "first", len(content), hashlib.sha256(content).hexdigest(), "a", "deployer")
    assert Version.objects.values_list(*fields).get() == written


@pytest.mark.parametrize(
    ("held", "sent", "content", "status", "rejection", "entry"),
    [
        ("a", "a", document(6), 200, "", None),
        ("a", "a", document(5, vpc={}), 200, "", "overwritten"),
        ("a", "a", document(6, "second"), 200, "", "overwritten"),
        ("a", None, document(6), 423, "locked", "write_rejected"),
        ("a", "b", document(6), 423, "locked", "write_rejected"),
        (None, "a", document(6), 409, "lock_broken", "write_rejected"),
        (None, None, document(6), 200, "", None),
        (None, "", document(6), 200, "", None),
        (None, None, document(5, vpc={}), 409, "stale_serial", "write_rejected"),
        (None, None, document(4), 409, "stale_serial", "write_rejected"),
        (None, None, document(None), 409, "stale_serial", "write_rejected"),
        (None, None, document(6, "second"), 409, "other_lineage", "write_rejected"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_the_write_rules(backend, held, sent, content, status, rejection, entry):
    ok(backend.post(document(5)))
    if held:
        ok(backend.lock(held))
    reply = backend.post(content, sent)
    assert reply.status_code == status
    assert status != 423 or reply.content == lock_json(held)
    assert ok(backend.get()) == (document(5) if rejection else content)
    assert history() == [(1, ""), (2, rejection)]
    assert [action for action, _ in audited()] == ([entry] if entry else [])


@pytest.mark.parametrize(("held", "sent"), [("a", "a"), ("a", "b"), ("a", None), (None, "a"), (None, None)])
def test_a_repeated_write_adds_no_version(backend, held, sent):
    ok(backend.post(document()))
    if held:
        ok(backend.lock(held))
    ok(backend.post(document(), sent))
    assert history() == [(1, "")]


def test_a_first_write_under_a_broken_lock_is_kept_but_not_served(backend):
    reply = backend.post(document(), "gone")
    assert reply.status_code == 409
    assert reply.json()["error"]["details"] == {"reason": "lock_broken", "rejectedVersion": 1}
    assert backend.get().status_code == 204


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"null", b"7", document(2)[:-9], b"{}{}", b'{"a":NaN}', b"\xff", b'{"a":' + b"[" * 100_000],
    ids=lambda content: repr(content[:10]),
)
def test_a_body_that_is_no_json_object_changes_nothing(backend, content):
    ok(backend.post(document()))
    ok(backend.lock())
    assert backend.post(content, "a").status_code == 400
    assert ok(backend.get()) == document()
    assert history() == [(1, "")]


def test_content_md5_is_checked(backend):
    headers = {"Content-MD5": base64.b64encode(hashlib.md5(document(1)).digest()).decode()}
    assert backend.post(document(2), headers=headers).status_code == 400
    assert backend.send("LOCK", lock_json(), headers=headers).status_code == 400
    assert not State.objects.exists()
    ok(backend.post(document(1), headers=headers))


@pytest.mark.parametrize("lock_id", ["a\0", "x" * 256])
def test_a_lock_id_that_cannot_be_stored_is_refused(backend, lock_id):
    replies = [backend.lock(lock_id), backend.post(document(), lock_id), backend.send("DELETE", lock_id=lock_id)]
    assert [reply.status_code for reply in replies] == [400] * 3


def test_a_lock_excludes_others_and_names_its_holder(backend):
    ok(backend.post(document()))
    ok(backend.lock("a", Extra=["kept"]))
    ok(backend.lock("a", Who="a repeat"))
    for reply, status in ((backend.lock("b"), 423), (backend.unlock("b"), 409)):
        assert (reply.status_code, reply.content) == (status, lock_json("a", Extra=["kept"]))
    assert ok(backend.get()) == document()
    ok(backend.unlock("a"))
    ok(backend.unlock("a"))
    ok(backend.lock("b"))
    assert audited() == []


@pytest.mark.parametrize("method", ["LOCK", "UNLOCK"])
@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b"{}", 400),
        (b'{"ID":""}', 400),
        (b'{"ID":7}', 400),
        (b'{"ID":"a","Who":"\xff"}', 400),
        (b"a", 400),
        (lock_json(Info="x" * 16384), 413),
    ],
    ids=lambda value: repr(value)[:16],
)
def test_a_malformed_lock_changes_nothing(backend, method, content, status):
    ok(backend.lock("a"))
    assert backend.send(method, content).status_code == status
    assert State.objects.get().lock_id == "a"


@pytest.mark.parametrize("content", [b"", b'{"ID":"a"}'], ids=["terraform", "opentofu"])
def test_a_forced_unlock_is_audited_and_fences_the_old_holder(acme, content):
    backend = Backend(acme, acme.key(name="deployer"))
    ok(backend.lock("a"))
    ok(backend.send("UNLOCK", content))
    ok(backend.send("UNLOCK", content))
    [(action, details)] = audited()
    assert (action, details["lock_id"], details["holder"]) == ("force_unlocked", "a", "deployer")
    assert backend.post(document(), "a").status_code == 409


def test_an_unlock_by_another_actor_is_audited(acme, backend):
    ok(backend.lock("a"))
    ok(Backend(acme, acme.key()).unlock("a"))
    assert [action for action, _ in audited()] == ["force_unlocked"]


def test_delete_respects_the_lock_and_keeps_the_history(backend):
    ok(backend.send("DELETE"))
    ok(backend.post(document(5)))
    ok(backend.lock("a"))
    assert [backend.send("DELETE", lock_id=sent).status_code for sent in (None, "b", "a")] == [423, 423, 200]
    assert backend.get().status_code == 204
    ok(backend.unlock("a"))
    ok(backend.post(document(5)))
    assert ok(backend.get()) == document(5)
    assert history() == [(1, ""), (2, "")]
    assert audited() == [("deleted", {"version": 1})]


def test_each_name_is_a_state_of_its_own(acme, rival):
    names = ["net/dev", "Net/dev", "net/DEV", "apps%2Fnet/dev", "a%20b%3F%23%25/%C3%A9%0A", f"{'c' * 255}/{'e' * 255}"]
    backends = [Backend(acme, name=name) for name in names] + [Backend(rival, name=names[0])]
    for index, backend in enumerate(backends):
        ok(backend.lock(str(index)))
        ok(backend.post(document(index), str(index)))
    assert [json.loads(ok(backend.get()))["serial"] for backend in backends] == list(range(len(backends)))
    assert State.objects.filter(component="apps/net", environment="dev").exists()


def test_slugs_refs_and_a_bearer_token_reach_the_same_state(acme, backend):
    ok(backend.post(document()))
    for organization in ("ACME", acme.organization.ref, "_local"):
        path = f"/v1/organizations/{organization}/projects/bakery/state/tfstate/network/staging"
        assert ok(acme.api.get(path)) == document()
