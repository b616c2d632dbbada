import pytest
from django.core.management import CommandError, call_command

from tests.tfstate.backend import audited, document, history, ok

NAME = ("acme", "bakery", "network", "staging")


@pytest.fixture
def tfstate(capsysbinary):
    def run(*arguments):
        call_command("tfstate", *arguments)
        return capsysbinary.readouterr().out

    return run


def test_pull_needs_no_server_and_gives_the_exact_bytes(on_test_database, transactional_db, backend):
    content = '{"serial": 1, "name": "é", "large": "%s"}' % ("x" * 100_000)
    ok(backend.post(content.encode()))
    assert on_test_database().run("tfstate", "pull", *NAME).stdout == content


def test_a_rejected_version_is_listed_pulled_and_restored(backend, tfstate):
    ok(backend.post(document(1)))
    assert backend.post(document(2), "broken").status_code == 409
    rows = [line.split()[:3] for line in tfstate("versions", *NAME).decode().splitlines()[1:]]
    assert rows == [["2", "rejected:", "lock_broken"], ["1", "current", "1"]]
    assert tfstate("pull", *NAME) == document(1)
    assert tfstate("pull", *NAME, "--version", "2") == document(2)
    assert tfstate("restore", *NAME, "--version", "2") == b"3\n"
    assert ok(backend.get()) == document(2)
    assert history() == [(1, ""), (2, "lock_broken"), (3, "")]
    assert audited()[-1] == (
        "restored",
        {"version": 3, "serial": 2, "lineage": "first", "restored_from": 2, "replaced": 1},
    )


def test_restore_waits_for_the_lock_to_go(backend, tfstate, rival):
    ok(backend.post(document(1)))
    ok(backend.post(document(2)))
    ok(backend.lock())
    assert b"key_" in tfstate("list", "acme")
    assert b"network" not in tfstate("list", "rival")
    with pytest.raises(CommandError, match="holds the lock"):
        tfstate("restore", *NAME, "--version", "1")
    assert ok(backend.get()) == document(2)
    tfstate("unlock", *NAME)
    tfstate("restore", *NAME, "--version", "1")
    assert ok(backend.get()) == document(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (NAME, "has no current state"),
        ((*NAME, "--version", "0"), "has no version 0"),
        ((*NAME, "--version", "9" * 30), "has no version 999"),
        ((*NAME[:3], "production"), "has no state 'network/production'"),
        ((*NAME[:3], ""), "1 to 255 characters"),
        (("acme", "nowhere", *NAME[2:]), "has no project"),
    ],
)
def test_pull_names_what_is_missing(backend, tfstate, arguments, message):
    ok(backend.post(document()))
    ok(backend.send("DELETE"))
    with pytest.raises(CommandError, match=message):
        tfstate("pull", *arguments)
