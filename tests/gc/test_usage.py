import time
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orunbase.accounts import projects
from orunbase.accounts.models import Project
from state.objects.models import StoredObject
from state.runs.models import LogChunk
from state.usage import totals
from tests.console.helpers import Person
from tests.gc.helpers import age, collect
from tests.objects.helpers import ChunkedUpload, absent, digest_of, put_object, swap_ref
from tests.runs.helpers import start_run
from tests.support.http import data


def usage_of(tenant, api=None):
    found = data((api or tenant.api).get(f"{tenant.org_path}/state/usage"))["usage"]
    return {name: (amount["count"], amount["bytes"]) for name, amount in found.items() if name != "terraform"}


def test_each_project_counts_its_own_copy(acme, rival):
    assert usage_of(acme) == {"objects": (0, 0), "logs": (0, 0)}
    mill = projects.create(acme.access, name="mill")
    for api in (acme.state, acme.connect(acme.admin_key, f"{acme.org_path}/projects/mill/state"), rival.state):
        put_object(api, b"12345")
    assert usage_of(acme)["objects"] == (2, 10)
    assert usage_of(acme, acme.connect(acme.workflow_token()))["objects"] == (1, 5)
    assert totals.by_project(Project.objects.all())[mill.id].objects == totals.Amount(1, 5)
    assert totals.of_server() == totals.Usage(totals.Amount(3, 15))


def test_the_console_sums_long_logs_only_now_and_then(acme, rival, monkeypatch):
    monkeypatch.setattr(totals, "MANY_CHUNKS", 2)
    run = start_run(acme.state, {"a": []})
    run.claim("a")
    start_run(rival.state, {"a": []})
    ours, theirs = Person(acme.member("admin")), Person(rival.member("admin"))

    def shows(size, person=ours, page="/admin/"):
        return f"{size} bytes" in person.get(page).text.replace("\xa0", " ")

    for size in (111, 222):
        data(run.append("a", "x" * 111))
        assert shows(size)
    data(run.append("a", "x" * 111))
    assert shows(222)
    assert not shows(222, theirs)
    assert shows(222, page="/admin/gc/storage/")
    assert usage_of(acme)["logs"] == (3, 333)
    monkeypatch.setattr(totals, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + totals.KEPT_SECONDS))
    assert shows(333)


STEPS = st.tuples(st.sampled_from(["put", "ref", "parts", "abandon", "log", "collect"]), st.sampled_from("aé€"))


@pytest.mark.slow
@settings(max_examples=15)
@given(steps=st.lists(STEPS, min_size=4, max_size=10))
def test_usage_is_what_is_stored_after_any_mix(acme, blob_store, steps):
    run = start_run(acme.state, {"a": []})
    run.claim("a")
    for step, letter in steps:
        content = letter.encode() * 30_000
        if step in ("put", "ref"):
            put_object(acme.state, content)
            swap_ref(acme.state, "main", digest_of(content)) if step == "ref" else acme.state.delete("/refs/main")
        elif step == "log":
            data(run.append("a", letter * 3))
        elif step == "collect":
            age()
            collect(acme.state)
            assert len(absent(acme.state, *(other.encode() * 30_000 for other in "aé€"))) >= 2
        else:
            upload = ChunkedUpload(acme.state, digest_of(content))
            upload.part(1, content)
            assert step == "abandon" or upload.complete().is_success
    objects = [acme.state.get(f"/objects/{stored.digest}").content for stored in StoredObject.objects.all()]
    logs = list(LogChunk.objects.values_list("content", flat=True))
    assert usage_of(acme) == {
        "objects": (len(objects), sum(map(len, objects))),
        "logs": (len(logs), sum(map(len, logs))),
    }
