"""Each operation has the API's effect, and is audited."""

import re
from datetime import timedelta

import pytest

from catalog.models import Entity
from links.models import Link
from orunbase.accounts.models import AuditEntry, Organization, Project, Token
from orunbase.core import clock
from orunbase.server import purge
from state.gc.models import Storage
from state.objects.models import StoredObject
from state.runs.models import Job, Memo, Run
from state.secrets.models import Secret
from state.tfstate.models import State
from tests.console.helpers import Person, url_of
from tests.factories import UserFactory
from tests.runs.helpers import RunClient, start_run
from tests.support.routes import everything_stored, seed_everything
from tests.tfstate.backend import Backend

pytestmark = pytest.mark.slow_on_postgres


def did(person):
    return list(AuditEntry.objects.filter(actor_id=person.user.id).order_by("id").values_list("action", flat=True))


def test_an_operator_sets_up_an_organization(db):
    operator = Person(UserFactory(is_operator=True))
    operator.post(url_of(Organization, "add"), name="Acme Inc")
    organization = Organization.objects.get(slug="acme-inc")
    assert "Choose another" in operator.post(url_of(Organization, "add"), name="Acme Inc").text
    operator.post(url_of(organization, "settings"), name="Acme")
    operator.post(url_of(organization, "retention"), run_retention_days=30)
    operator.post(url_of(Project, "add"), organization=organization.id, name="Shop")
    project = organization.projects.get()
    operator.post(url_of(project, "settings"), name="Shop", claim_wait_seconds=20)
    operator.post(url_of(project, "environment"), name="Canary")
    operator.post(url_of(project, "ci"), oidc_enabled="on", allowed_environments="live\r\n\r\nqa\r\n")
    organization, project = Organization.objects.get(), Project.objects.get()
    assert (organization.name, organization.run_retention_days, project.claim_wait_seconds) == ("Acme", 30, 20)
    assert (project.allowed_environments, project.api_key_enabled) == (["live", "qa"], False)
    assert project.environments.filter(slug="canary").exists()
    assert {action.partition(".")[0] for action in did(operator)} >= {"organization", "project", "environment"}
    assert "ORUN_WORKSPACE=acme-inc export ORUN_PROJECT=shop" in operator.get("/admin/connect/").text


def test_the_last_owner_stays(acme, owner):
    membership = owner.user.memberships.get()
    assert "owner" in owner.post(url_of(membership, "role"), role="viewer").text
    owner.post(url_of(membership, "delete"))
    assert owner.user.memberships.get().role == "owner"
    admin = Person(acme.member("admin"))
    admin.post(url_of(admin.user.memberships.get(), "role"), role="owner")
    assert admin.user.memberships.get().role == "admin"
    owner.post(url_of(admin.user.memberships.get(), "role"), role="owner")
    owner.post(url_of(membership, "delete"))
    assert not owner.user.memberships.exists()


def test_a_key_shows_once_and_is_revoked(acme, owner):
    form = {"name": "bot", "where": acme.project.id, "role": "viewer", "agent": "acme/shop"}
    assert "claims/" in owner.post(url_of(Token, "add"), **form, read_scopes="claims//x").text
    assert "claims/" in owner.post(url_of(Token, "check"), name="read_scopes", value="claims//x").source
    secret = re.search("sk_[0-9a-f]{64}", owner.post(url_of(Token, "add"), **form).text)[0]
    api = acme.connect(secret)
    assert "claims/acme/shop" in api.get("/v1/whoami").text
    assert not any(secret in page.source for page in owner.crawl().values())
    owner.post(url_of(Token.objects.get(name="bot"), "revoke"))
    assert api.get("/v1/whoami").status_code == 401
    assert did(owner) == ["api_key.created", "api_key.revoked"]


def test_linking_and_unlinking(acme, owner):
    refused = owner.post(url_of(Link, "add"), project=acme.project.id, remote_url="https://me:hunter2@")
    assert "hunter2" not in refused.source
    owner.post(url_of(Link, "add"), project=acme.project.id, remote_url=" git@github.com:acme/bakery.git ")
    link = Link.objects.get(project=acme.project)
    assert f"/v1/hooks/github/{link.id}" in owner.post(url_of(link, "webhook")).text
    owner.post(url_of(link, "delete"))
    assert not Link.objects.active().exists()
    assert len(did(owner)) == 3


def test_a_runs_page_says_why_jobs_wait_and_cancels(acme, owner):
    run = start_run(acme.state, {"a": [], "b": ["a"], "c": ["b"], "d": [], "e": ["d"]})
    run.finish("a", "failed")
    text = owner.get(url_of(Run.objects.get())).text
    assert text.count("Blocked until a is retried") == 2
    for said in ("Waits for d (queued)", "Ready. No runner has claimed it yet.", "--job a --retry"):
        assert said in text
    owner.post(url_of(Run.objects.get(), "cancel"))
    assert run.summary()["status"] == "canceled"
    assert len(did(owner)) == 1


def test_runs_are_found_by_id_commit_or_name(acme, owner, seeded):
    other = start_run(acme.state, {"a": []})
    for term in (seeded["run_id"].lower(), " acme-seed ", "acmec0f"):
        text = owner.get(url_of(Run, q=term)).text
        assert (seeded["run_id"] in text, other.id in text) == (True, False), term


def test_a_log_opens_at_its_end_one_attempt_at_a_time(acme, owner):
    run = start_run(acme.state, {"a": []})
    run.claim("a")
    run.append("a", "first try\n")
    run.complete("a", outcome="failed")
    run.claim("a", retry=True)
    lines = [f"{number} {'x' * 50_000}\n" for number in range(40)]
    for line in lines:
        run.append("a", line)
    job = Job.objects.get()
    window = owner.get(url_of(job, "text")).response.json()
    assert window["text"].endswith(lines[-1])
    assert len(window["text"]) < 600_000
    text = window["text"]
    while window["has_more"]:
        window = owner.get(url_of(job, "text", before=window["start"])).response.json()
        text = window["text"] + text
    assert text == owner.get(url_of(job, "download")).source == "".join(lines)
    assert owner.get(url_of(job, "download", attempt=1)).source == "first try\n"


def test_clearing_a_memoized_result(acme, owner, seeded):
    owner.post(url_of(Job.objects.get(pk=Memo.objects.get().maker_key), "forget"))
    assert not Memo.objects.exists()
    assert len(did(owner)) == 1
    assert RunClient(acme.state, seeded["run_id"]).summary()["jobCounts"]["succeeded"] == 1


def test_force_unlock_breaks_only_the_lock_that_was_shown(acme, owner, seeded):
    state, backend = State.objects.get(), Backend(acme, name=seeded["tfstate_name"])
    owner.post(url_of(state, "unlock"), lock_id="an-earlier-lock")
    assert backend.lock("mine").status_code == 423
    owner.post(url_of(state, "unlock"), lock_id=state.lock_id)
    owner.post(url_of(state, "restore"), version=1)
    first = owner.get(url_of(state, "download", version=1)).response.json()
    assert backend.get().json()["resources"] == first["resources"]
    assert {action.partition(".")[0] for action in did(owner)} == {"tfstate"}


def test_a_secret_shows_only_through_an_audited_reveal(acme, owner):
    refused = owner.post(url_of(Secret, "add"), rung=acme.project.id, key="not a key", value="hush")
    assert "hush" not in refused.source
    owner.post(url_of(Secret, "add"), rung=acme.project.id, key="KEY", value="hush\r\nhush\r\n")
    secret = Secret.objects.get()
    owner.post(url_of(secret, "rotate"), value="newer")
    assert ">hush\nhush\n<" in owner.post(url_of(secret, "reveal"), reason="drill", version=1).source
    owner.post(url_of(secret, "revoke"))
    assert "newer" not in owner.post(url_of(secret, "reveal"), reason="too late").text
    assert did(owner) == ["secret.created", "secret.rotated", "secret.revealed", "secret.revoked"]


def test_an_entity_shows_its_relations_both_ways(owner, seeded):
    api, database = (Entity.objects.filter(ref__endswith=name, environment="staging").get() for name in ("-api", "-db"))
    assert url_of(database) in owner.get(url_of(api)).links
    assert url_of(api) in owner.get(url_of(database)).links
    assert ">About acme</h1>" in owner.get(url_of(api)).source


def test_a_dry_run_leads_to_a_collection(acme, owner, seeded):
    StoredObject.objects.update(touched_at=clock.now() - timedelta(days=30))
    storage, before = Storage.objects.get(), StoredObject.objects.count()
    tried = owner.post(url_of(storage, "try"), grace_days=7)
    assert StoredObject.objects.count() == before
    collect = next(link for link in tried.links if "/collect/" in link)
    assert "for good" in owner.get(collect).text
    assert "in 1 object." in owner.post(collect, grace_days=7).text
    assert StoredObject.objects.count() == before - 1


def test_deleting_an_organization_erases_all_of_it_and_nothing_else(acme, rival, owner, monkeypatch):
    for tenant in (rival, acme):
        seed_everything(tenant)
    theirs = {model: [row for row in rows if "rival" in row] for model, rows in everything_stored().items()}
    url = url_of(acme.organization, "delete")
    assert "Runs 3 Deployments 4 Terraform states 1 Secrets 3" in owner.get(url).text
    assert "Nothing was deleted" in owner.post(url, slug="acne").text
    owner.post(url, slug="acme")
    assert acme.api.get(acme.org_path).status_code == 401
    monkeypatch.setattr(purge, "ROWS_PER_BATCH", 2)
    while purge.erase_some():
        pass
    left = everything_stored()
    ids = (acme.organization.id, acme.project.id)
    (trace,) = [row for rows in left.values() for row in rows if any(each in row for each in ids)]
    assert "organization.deleted" in trace
    assert {model: [row for row in rows if "rival" in row] for model, rows in left.items()} == theirs
    assert Organization.objects.get() == rival.organization
