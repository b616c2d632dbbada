import pytest

from orunbase.accounts import projects
from state.secrets.models import Secret, SecretVersion
from tests.runs.helpers import start_run
from tests.runs.test_expiry import sweep_past_deadline
from tests.secrets.helpers import JOB, LeasedJob, Vault, audited
from tests.support.http import all_at_once, data, error


@pytest.fixture
def job(acme):
    Vault(acme, "staging").set("KEY", "staged")
    return LeasedJob(acme.state_as(acme.key()))


def test_the_first_rung_wins_and_a_lock_beats_them_all(acme):
    token = acme.access_token(acme.member())
    person, machine = LeasedJob(acme.state_as(token)), LeasedJob(acme.state)
    shared = Vault(acme, "workspace").set("KEY", "workspace")
    assert person.values("KEY") == {"KEY": "workspace"}
    for rung in ("project", "staging"):
        Vault(acme, rung).set("KEY", rung)
        assert person.values("KEY") == {"KEY": rung}
    Vault(acme, "staging", token).set("KEY", "mine", personal=True)
    assert [job.values("KEY")["KEY"] for job in (person, machine)] == ["mine", "staging"]
    assert person.values("env:dev/KEY") == {"KEY": "project"}
    data(Vault(acme, "workspace").revoke(shared))
    Vault(acme, "workspace").set("KEY", "locked", overridable=False)
    assert person.values("KEY") == {"KEY": "locked"}
    error(Vault(acme, "dev").post(secretKey="KEY", value="x"), 409, "conflict")
    error(machine.publish({"KEY": "x"}), 409, "conflict")


def test_serving_is_audited_without_the_value(acme, job):
    workflow = LeasedJob(
        acme.state_as(acme.workflow_token(claims={"repository": "acme/bakery", "ref": "refs/heads/x"}))
    )
    response = workflow.resolve("acme/bakery/staging/KEY", optionalRefs=["secret://ABSENT", "secret://env:typo/X"])
    assert (response.headers["Cache-Control"], data(response)["secrets"]) == ("no-store", {"KEY": "staged"})
    (entry,), (resolved,) = audited("served"), data(response)["resolved"]
    assert entry.items() >= {"decision_id": resolved["decisionId"], "job": JOB, "repository": "acme/bakery"}.items()
    assert "staged" not in str(entry)
    assert Secret.objects.get().last_used_at


def test_a_version_does_not_fall_through(acme, job):
    project = Vault(acme, "project")
    data(project.post(f"/{project.set('KEY', 'one')}/rotate", value="two"))
    assert job.values("env:dev/KEY@1") == {"KEY": "one"}
    assert error(job.resolve("KEY@2"), 404, "not_found")["details"]["reason"] == "version-unavailable"


def test_it_is_all_or_nothing_and_a_typo_widens_nothing(acme, job):
    Vault(acme, "project").set("OTHER", "x")
    refusal = error(job.resolve("KEY", "env:stagign/OTHER"), 404, "not_found")
    assert "OTHER" in refusal["message"]
    assert [entry["decision_id"] for entry in audited("refused")] == [refusal["details"]["decisionId"]]
    assert audited("served") == []
    assert LeasedJob(acme.state, "no-environment").values("OTHER") == {"OTHER": "x"}


@pytest.mark.parametrize(
    "refs",
    [[], ["KEY"] * 501, ["hunter2 x"], ["rival/KEY"], ["project:web/KEY"], ["component:db/KEY"], ["KEY", "KEY@1"]],
    ids=lambda refs: str(refs)[:30],
)
def test_bad_references(job, refs):
    response = job.resolve(*refs)
    error(response, 422, "validation_failed")
    assert "hunter2" not in response.text


def test_no_value_leaves_or_lands_without_a_live_lease_at_its_epoch(acme, job):
    def refused(**lease):
        error(job.resolve("KEY", **lease), 409, "lease_lost")
        error(job.publish({"OUT": "x"}, **lease), 409, "lease_lost")

    for wrong in ({"leaseEpoch": 2}, {"leaseEpoch": 0}, {"runnerId": "other"}, {"jobId": "other"}):
        refused(**wrong)
    holder, job.api = job.api, acme.state
    refused()
    job.api = holder
    sweep_past_deadline(JOB)
    refused()
    refused(leaseEpoch=2)
    job.run.claim(JOB)
    refused()
    assert job.values("KEY", leaseEpoch=2) == {"KEY": "staged"}
    job.run.complete(JOB, 2)
    refused(leaseEpoch=2)
    assert (len(audited("refused")), Secret.objects.count()) == (18, 1)


def test_a_contract_1_lease_has_the_epoch_0(acme, job):
    job.run = start_run(job.api, {JOB: []})
    data(job.run.verb(JOB, "/claim"))
    assert job.values("KEY", leaseEpoch=0) == {"KEY": "staged"}


def test_no_value_crosses_projects(acme, job):
    web = projects.create(acme.access, name="web")
    elsewhere = LeasedJob(acme.connect(acme.admin_key, f"{acme.org_path}/projects/{web.id}/state"))
    error(elsewhere.resolve("KEY"), 404, "not_found")
    error(elsewhere.resolve("acme/bakery/staging/KEY"), 422, "validation_failed")
    elsewhere.run = job.run
    error(elsewhere.resolve("KEY"), 404, "not_found")


def test_outputs(acme, job):
    assert data(job.publish({"A": "1", "B": "1"}))["secrets"] == [
        {"key": "A", "version": 1},
        {"key": "B", "version": 1},
    ]
    assert [row["version"] for row in data(job.publish({"A": "1", "B": "2"}))["secrets"]] == [1, 2]
    error(job.publish({"A": "3", "KEY": "mine"}), 409, "conflict")
    for bad in ({}, {"lower": "x"}, {"A": ""}):
        error(job.publish(bad), 422, "validation_failed")
    assert job.values("A", "B", "KEY") == {"A": "1", "B": "2", "KEY": "staged"}
    data(LeasedJob(acme.state).publish({"KEY": "an admin may"}))
    error(LeasedJob(acme.state, "no-environment").publish({"A": "1"}), 422, "validation_failed")


def test_a_ciphertext_from_another_row_is_a_503_and_not_the_next_rung(acme, job):
    other = Vault(acme, "project").set("KEY", "fallback")
    SecretVersion.objects.update(ciphertext=SecretVersion.objects.get(secret=other).ciphertext)
    error(job.resolve(optionalRefs=["secret://KEY"]), 503, "internal_error")


def test_racing_jobs_lose_no_version_and_no_value_reaches_disk_or_log(live, server):
    jobs = [LeasedJob(live.state_as(live.admin_key)) for _ in range(8)]

    def work(n):
        keys = ["A", "B"] if n % 2 else ["B", "A"]
        written = data(jobs[n].publish(dict.fromkeys(keys, f"plain-text-{n}")))["secrets"]
        assert set(jobs[n].values(*keys)) == {"A", "B"}
        return written[0]["version"]

    assert sorted(all_at_once(8, work)) == list(range(1, 9))
    for content in (server.log.encode(), server.installation.stored_bytes()):
        assert b"plain-text" not in content
        assert live.admin_key.encode() not in content
