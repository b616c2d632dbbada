import io
from datetime import timedelta

import pytest

from orunbase.core import clock
from state.gc import duties, strays
from state.objects import blobs
from state.objects.models import BackupMarker
from tests.gc.helpers import age, collect
from tests.objects.helpers import ChunkedUpload, absent, digest_of, files, large, put_object

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("blob_store")]


@pytest.fixture
def two_days_pass(monkeypatch):
    later = clock.now() + timedelta(days=2)
    return lambda: monkeypatch.setattr(clock, "now", lambda: later)


def test_old_files_with_no_row_are_swept_from_every_folder(acme, two_days_pass, monkeypatch):
    monkeypatch.setattr(strays, "FILES_PER_BATCH", 2)
    put_object(acme.state, large("kept"))
    upload = ChunkedUpload(acme.state, digest_of(b"part"))
    upload.part(1, b"part")
    left = {blobs.put(folder, io.BytesIO(b"left")) for folder in ("objects", "objects", "uploads", "tfstate")}
    assert list(strays.find()) == []
    two_days_pass()
    assert set(strays.find()) == left
    while duties.sweep_strays():
        pass
    assert list(strays.find()) == []
    assert upload.complete().status_code == 201
    assert absent(acme.state, large("kept"), b"part") == []


def test_what_is_collected_during_a_backup_waits_for_a_later_sweep(acme, two_days_pass):
    put_object(acme.state, large("junk"))
    age()
    BackupMarker.objects.create(live_until=clock.now() + timedelta(minutes=5))
    assert collect(acme.state)["deletedObjects"] == 1
    two_days_pass()
    assert (sum(strays.sweep()), len(files("objects"))) == (0, 1)
    BackupMarker.objects.all().delete()
    assert (sum(strays.sweep()), files("objects")) == (1, set())
