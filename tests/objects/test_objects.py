import pytest

from orunbase.accounts import projects
from state.objects import blobs, uploads
from state.objects.models import KINDS, StoredObject
from tests.objects.helpers import absent, digest_of, files, large, put_object, send_object
from tests.support.http import data, error


@pytest.mark.parametrize("size", [0, blobs.MAX_INLINE_BYTES, blobs.MAX_INLINE_BYTES + 1, 3 * 2**20])
def test_an_object_comes_back_as_it_went_and_is_stored_once(acme, blob_store, size):
    content = (bytes(range(251)) * (size // 251 + 1))[:size]
    first = data(send_object(acme.state, content, "plan"), 201)
    assert (first["created"], first["object"]["sizeBytes"], first["object"]["kind"]) == (True, size, "plan")
    assert data(send_object(acme.state, content, "log")) == {**first, "created": False}

    reply = acme.state.get(f"/objects/{digest_of(content).replace(':', '%3A')}")
    assert reply.content == content
    wanted = {"content-type": "application/octet-stream", "content-length": str(size), "orun-object-kind": "plan"}
    assert wanted.items() <= dict(reply.headers).items()
    assert len(files("objects")) == (size > blobs.MAX_INLINE_BYTES)


def test_a_wrong_digest_stores_nothing_and_harms_nothing(acme, blob_store):
    good, bad = large("good"), large("bad")
    digest = put_object(acme.state, good)
    for claimed in (digest, digest_of(b"other")):
        refusal = error(send_object(acme.state, bad, digest=claimed), 400, "digest_mismatch")
        assert refusal["details"] == {"expected": claimed, "actual": digest_of(bad)}
    assert absent(acme.state, good, bad, b"other") == [bad, b"other"]
    assert len(files("objects")) == 1


def test_every_kind_is_taken_and_no_other(acme):
    for kind in KINDS:
        put_object(acme.state, kind.encode(), kind)
    for kind in ("", "Blob", "parcel"):
        error(send_object(acme.state, b"x", kind), 422, "validation_failed")


def test_malformed_digests_and_other_methods(acme):
    digest = put_object(acme.state, b"x")
    for odd in (digest.upper(), digest[:-1], f"{digest}%0A", digest[7:]):
        error(acme.state.get(f"/objects/{odd}"), 404, "not_found")
        error(send_object(acme.state, b"x", digest=odd), 404, "not_found")
    error(acme.state.delete(f"/objects/{digest}"), 405, "unsupported")


def test_one_request_takes_25_mib(acme):
    refusal = error(send_object(acme.state, bytes(uploads.PART_BYTES + 1)), 413, "payload_too_large")
    assert refusal["details"] == {"maxBytes": 26_214_400, "partSize": 26_214_400}
    put_object(acme.state, bytes(uploads.PART_BYTES))


def test_missing_keeps_the_order_and_knows_one_project(acme):
    elsewhere = acme.connect(acme.admin_key, f"{acme.org_path}/projects/mill/state")
    projects.create(acme.access, name="mill")
    here, there = put_object(acme.state, b"here"), put_object(elsewhere, b"there")
    unknown = [digest_of(b"%d" % n) for n in range(9998)]
    asked = {"digests": [there, here, *unknown]}
    assert data(acme.state.post("/objects/missing", json=asked))["missing"] == [there, *unknown]
    assert absent(acme.state, b"here", b"there") == [b"there"]
    for bad in ([here] * 10_001, [f"{here}\n"], [1], here, None):
        error(acme.state.post("/objects/missing", json={"digests": bad}), 422, "validation_failed")


def test_the_list_is_paged_newest_first_within_one_millisecond_too(acme):
    digests = [put_object(acme.state, b"%d" % n, "plan" if n % 20 == 0 else "blob") for n in range(60)]
    StoredObject.objects.update(created_at=StoredObject.objects.first().created_at)
    first = acme.state.get("/objects")
    second = data(acme.state.get("/objects", params={"cursor": first.json()["meta"]["cursor"]}))
    assert (len(second["objects"]), second["nextCursor"]) == (10, None)
    assert [row["digest"] for row in data(first)["objects"] + second["objects"]] == digests[::-1]
    assert [row["digest"] for row in data(acme.state.get("/objects?kind=plan"))["objects"]] == digests[::20][::-1]
    error(acme.state.get("/objects?kind=parcel"), 422, "validation_failed")


def test_an_object_that_is_collected_while_it_is_fetched_is_not_found(acme, monkeypatch):
    lost, collected = (put_object(acme.state, letter * 2 * blobs.MAX_INLINE_BYTES) for letter in (b"a", b"b"))

    def gone(key):
        StoredObject.objects.filter(digest=collected, blob=key).delete()
        raise FileNotFoundError(key)

    monkeypatch.setattr(blobs, "stream", gone)
    error(acme.state.get(f"/objects/{collected}"), 404, "not_found")
    error(acme.state.get(f"/objects/{lost}"), 503, "internal_error")
