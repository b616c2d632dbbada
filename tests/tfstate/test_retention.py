from datetime import timedelta

import pytest
from django.core.files.storage import default_storage

from orunbase.accounts.retention import TFSTATE, set_days
from orunbase.core import clock
from state.tfstate import old_versions, verification
from state.tfstate.models import State, Version
from tests.console.helpers import Person, url_of
from tests.tfstate.backend import Backend, document, ok


def write(backend, *days_ago, **attributes):
    """A negative age is of a rejected write."""
    for serial, days in enumerate(days_ago, 1):
        reply = backend.post(document(serial, **attributes), "broken" if days < 0 else None)
        assert reply.status_code == (409 if days < 0 else 200)
        Version.objects.filter(number=serial).update(created_at=clock.now() - timedelta(days=abs(days)))


def left(tenant):
    while old_versions.remove_some():
        pass
    assert [fault for state in State.objects.all() for fault in verification.terraform_state(state)] == []
    return sorted(Version.objects.filter(state__project=tenant.project).values_list("number", flat=True))


@pytest.mark.parametrize(
    ("days_ago", "kept"),
    [
        ((400,), [1]),
        ((400, 29), [1, 2]),
        ((400, 300, 200, 100, 31, 29, 1), [5, 6, 7]),
        ((400, -300, -200, -100, 90), [5]),
        ((400, 300, -200, -100), [2, 3, 4]),
    ],
)
def test_what_was_current_at_any_time_of_the_period_stays(acme, backend, monkeypatch, days_ago, kept):
    monkeypatch.setattr(old_versions, "VERSIONS_PER_BATCH", 2)
    write(backend, *days_ago)
    current = ok(backend.get())
    assert len(left(acme)) == len(days_ago)
    set_days(acme.access, TFSTATE, 30)
    assert (left(acme), ok(backend.get())) == (kept, current)


def test_a_deleted_state_keeps_its_last_version_and_another_organization_all(acme, rival, backend):
    for each in (backend, Backend(rival)):
        write(each, 400, 300)
    ok(backend.send("DELETE"))
    set_days(acme.access, TFSTATE, 30)
    assert (left(acme), left(rival)) == ([2], [1, 2])
    ok(backend.post(document(9)))
    assert left(acme) == [2, 3]


def test_files_go_with_their_versions_and_the_console_says_so(acme, backend, transactional_db):
    write(backend, 400, 300, large={"text": "x" * 100_000})
    files = list(Version.objects.order_by("number").values_list("blob", flat=True))
    set_days(acme.access, TFSTATE, 30)
    assert left(acme) == [2]
    assert [default_storage.exists(each) for each in files] == [False, True]
    admin, state = Person(acme.member("admin")), State.objects.get()
    assert "removed those before version 2" in admin.get(url_of(state)).text
    assert "removed the version before" in admin.get(url_of(state, "compare")).text
    assert "Retention has removed it" in admin.get(url_of(state, "download", version=1), 404).text
