from datetime import timedelta

import pytest

from orunbase.core import clock
from state.objects import formats, uploads
from state.objects.models import Upload
from tests.objects.helpers import ChunkedUpload, absent, blob, digest_of, files, put_object, swap_ref, tree
from tests.support.http import data, error

# Files go only once a transaction has really committed.
pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(params=["joined in memory", "streamed"])
def either_way(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(formats, "MAX_PARSED_BYTES", 3)


def test_parts_come_in_any_order_and_only_the_digest_decides(acme, blob_store, either_way):
    upload = ChunkedUpload(acme.state, digest_of(b"one two three"))
    error(upload.complete(), 400, "bad_request")
    for number, content in ((10_000, b"three"), (1, b"wrong"), (1, b"one "), (5, b"")):
        assert data(upload.part(number, content))["partNumber"] == number
    assert error(upload.complete(), 400, "digest_mismatch")["details"]["actual"] == digest_of(b"one three")
    assert (files("objects"), len(files("uploads"))) == (set(), 3)

    data(upload.part(2, b"two "))
    error(upload.complete("parcel"), 422, "validation_failed")
    done = data(upload.complete("log"), 201)
    assert (done["object"]["kind"], done["object"]["sizeBytes"]) == ("log", 13)
    assert data(upload.complete()) == {**done, "created": False}
    assert absent(acme.state, b"one two three", b"one ") == [b"one "]
    error(upload.part(1, b"late"), 404, "not_found")
    assert files("uploads") == set()


def test_another_upload_of_a_stored_object_neither_harms_nor_copies_it(acme, blob_store, either_way):
    upload = ChunkedUpload(acme.state, put_object(acme.state, b"good"))
    upload.part(1, b"evil")
    error(upload.complete(), 400, "digest_mismatch")
    upload.part(1, b"good")
    assert data(upload.complete())["created"] is False
    assert absent(acme.state, b"good") == []
    assert files("objects") == files("uploads") == set()


def test_a_tree_sent_in_parts_is_a_tree(acme, monkeypatch):
    content = tree({"a": blob(b"a")})
    upload = ChunkedUpload(acme.state, digest_of(content))
    upload.part(1, content[:3])
    upload.part(2, content[3:])
    with monkeypatch.context() as smaller:
        smaller.setattr(formats, "MAX_PARSED_BYTES", 20)
        error(upload.complete("tree"), 413, "payload_too_large")
    data(upload.complete("tree"), 201)
    error(swap_ref(acme.state, "main", digest_of(content)), 412, "object_missing")


def test_an_upload_belongs_to_its_project_and_digest(acme, rival):
    upload = ChunkedUpload(acme.state, digest_of(b"x"))
    for number in (0, 10_001, -1, "1.0", "one"):
        error(upload.part(number, b"x"), 422, "validation_failed")
    error(rival.state.put(f"{upload.path}/parts/1", content=b"x"), 404, "not_found")
    error(acme.state.put(f"/objects/{digest_of(b'y')}/uploads/{upload.id}/parts/1", content=b"x"), 404, "not_found")


def test_parts_cannot_pass_the_object_limit(acme, blob_store, settings):
    settings.MAX_OBJECT_BYTES = 10
    upload = ChunkedUpload(acme.state, digest_of(b"0123456789"))
    data(upload.part(1, b"0123456"))
    assert error(upload.part(2, b"6789"), 413, "payload_too_large")["details"]["maxBytes"] == 10
    data(upload.part(1, b"012345"))
    data(upload.part(2, b"6789"))
    data(upload.complete(), 201)
    assert files("uploads") == set()


def test_an_upload_idle_for_a_day_goes_with_its_parts(acme, blob_store):
    idle, resumed = (ChunkedUpload(acme.state, digest_of(b"ab")) for _ in range(2))
    for upload in (idle, resumed):
        upload.part(1, b"a")
    Upload.objects.update(touched_at=clock.now() - timedelta(hours=25))
    resumed.part(2, b"b")
    assert [uploads.expire_idle(), uploads.expire_idle()] == [True, False]
    assert len(files("uploads")) == 2
    error(idle.part(2, b"b"), 404, "not_found")
    data(resumed.complete(), 201)
