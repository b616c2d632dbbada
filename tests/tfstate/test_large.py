"""A large state is stored piece by piece, so that other calls go on meanwhile."""

import os
import tracemalloc

from orunbase.core.storage import local
from orunbase.core.units import MIB
from state.tfstate import contents
from tests.tfstate.backend import document, ok

LARGE = document(vpc={"text": "x" * 10 * MIB})


def test_it_is_sealed_without_a_copy(backend, monkeypatch):
    staged = contents.staged
    monkeypatch.setattr(contents, "staged", lambda *args: tracemalloc.start() or staged(*args))
    try:
        ok(backend.post(LARGE))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(LARGE)
    assert ok(backend.get()) == LARGE


def test_it_reaches_the_disk_in_steps(backend, monkeypatch):
    monkeypatch.setattr(local, "SYNCED_EVERY_BYTES", 3 * MIB)
    synced = []
    monkeypatch.setattr(os, "fdatasync", lambda file: synced.append(os.fstat(file).st_size // MIB))
    ok(backend.post(LARGE))
    assert synced == [3, 6, 9]
