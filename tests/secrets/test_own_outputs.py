"""A run reads its own outputs, whatever other runs publish."""

import pytest

from orunbase.accounts.retention import RUNS, set_days
from state.runs import retention
from state.secrets import verification
from state.secrets.models import Secret
from tests.runs.helpers import bare
from tests.runs.test_retention import age
from tests.secrets.helpers import LeasedJob, Vault, audited
from tests.support.http import data, error


def publishing(tenant, value):
    job = LeasedJob(tenant.state)
    data(job.publish({"DB_URL": value}))
    return job


@pytest.fixture
def ours(acme):
    """Another run has published since."""
    job = publishing(acme, "ours")
    publishing(acme, "theirs")
    return job


def test_a_run_gets_its_own_version_and_any_other_the_latest(acme, ours):
    reply = data(ours.resolve("DB_URL"))
    assert (reply["secrets"], reply["resolved"][0]["version"]) == ({"DB_URL": "ours"}, 1)
    assert audited("served")[0]["version"] == 1
    assert ours.values("acme/bakery/staging/DB_URL") == {"DB_URL": "ours"}
    assert ours.values(optionalRefs=["secret://DB_URL"]) == {"DB_URL": "ours"}
    assert ours.values("DB_URL@2") == LeasedJob(acme.state).values("DB_URL") == {"DB_URL": "theirs"}


def test_an_unchanged_value_counts_as_published(acme):
    publishing(acme, "same")
    ours = publishing(acme, "same")
    publishing(acme, "theirs")
    assert ours.values("DB_URL") == {"DB_URL": "same"}


def test_the_runs_last_word_counts(acme, ours):
    data(ours.publish({"DB_URL": "ours again"}))
    publishing(acme, "theirs again")
    assert ours.values("DB_URL") == {"DB_URL": "ours again"}


def test_the_winning_row_is_found_as_usual(acme, ours):
    data(Vault(acme, "staging").revoke(Secret.objects.get().id))
    error(ours.resolve("DB_URL"), 404, "not_found")
    publishing(acme, "a new row")
    publishing(acme, "its second version")
    assert ours.values("DB_URL") == {"DB_URL": "its second version"}
    Vault(acme, "workspace").set("DB_URL", "locked", overridable=False)
    assert ours.values("DB_URL") == {"DB_URL": "locked"}


def test_retention_forgets_with_the_run_and_keeps_the_secret(acme, ours):
    bare(ours.run.complete(ours.job))
    age(ours.run, 2)
    set_days(acme.access, RUNS, 1)
    while retention.remove_expired():
        pass
    assert [output.version for output in Secret.objects.get().outputs.all()] == [2]
    assert LeasedJob(acme.state, runId=ours.run.id).values("DB_URL") == {"DB_URL": "theirs"}


def test_verify_finds_an_output_whose_version_is_missing(ours):
    secret = Secret.objects.get()
    assert list(verification.secret(secret)) == []
    secret.outputs.update(version=3)
    assert "lacks a version that a run published" in next(verification.secret(secret))
