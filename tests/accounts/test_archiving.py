import pytest

from orunbase.accounts.models import AuditEntry, Project
from state.deployments.models import Component
from tests.console.helpers import Person, url_of
from tests.environments.helpers import SHIP, deploy, protect, protection_path, refused_run
from tests.runs.helpers import run_body
from tests.secrets.helpers import Vault
from tests.support.http import data, error
from tests.tfstate.backend import Backend, document, ok

BOTH = {SHIP: [], "api.staging.ship": []}


def slugs(api, path, **query):
    return [each["slug"] for each in data(api.get(path, params=query))[path.rpartition("/")[2]]]


def audited():
    entries = AuditEntry.objects.filter(action__regex="archived|restored").order_by("id")
    return list(entries.values_list("action", "target"))


def test_an_archived_project_takes_no_new_run_and_loses_nothing(acme):
    run, backend, vault = deploy(acme.state), Backend(acme), Vault(acme, "project")
    ok(backend.post(document(1)))
    secret = vault.set("KEY", "value")
    before = data(acme.api.get(acme.project_path))["project"]
    assert (before["status"], before["archivedAt"], before["updatedAt"]) == ("active", None, before["createdAt"])

    archived = data(acme.api.delete(acme.project_path))["project"]
    assert (archived["status"], archived["orgId"]) == ("archived", acme.organization.id)
    assert archived["archivedAt"] == archived["updatedAt"] > archived["createdAt"]
    assert data(acme.api.delete(acme.project_path)) == data(acme.api.get(acme.project_path)) == {"project": archived}
    for fields in ({}, {"labels": {"dryRun": "true"}}):
        assert refused_run(acme.state, **fields)[0] == "archived"
    data(acme.state.post("/runs", json=run_body(acme.state, {SHIP: []}, runId=run.id)))
    run.finish(SHIP)
    assert (run.summary()["status"], ok(backend.get()), vault.reveal(secret)) == ("succeeded", document(1), "value")
    assert (
        "archived"
        in error(acme.api.post(f"{acme.org_path}/projects", json={"name": "bakery"}), 409, "conflict")["message"]
    )

    assert data(acme.api.patch(acme.project_path, json={"archived": False}))["project"]["archivedAt"] is None
    deploy(acme.state)
    assert audited() == [("project.archived", "bakery"), ("project.restored", "bakery")]


def test_lists_leave_out_what_is_archived_but_for_a_bound_keys_project(acme):
    projects, environments = f"{acme.org_path}/projects", f"{acme.project_path}/environments"
    data(acme.api.delete(f"{environments}/DEV"))
    data(acme.api.delete(acme.project_path))
    assert (slugs(acme.api, projects), slugs(acme.api, environments)) == ([], ["production", "staging"])
    assert slugs(acme.api, environments, includeArchived="true") == ["dev", "production", "staging"]
    bound = acme.connect(acme.key(project=acme.project))
    assert slugs(acme.api, projects, includeArchived="true") == slugs(bound, projects) == ["bakery"]
    refusal = error(acme.api.get(projects, params={"includeArchived": "yes"}), 422, "validation_failed")
    assert "includeArchived" in refusal["message"]


def test_an_archived_environment_refuses_only_deployments_to_it(acme):
    protection, path = protect(acme), f"{acme.project_path}/environments/production"
    archived = data(acme.api.delete(path))["environment"]
    assert (archived["status"], archived["projectId"]) == ("archived", acme.project.id)
    reason, message = refused_run(acme.state, {"api.Production.ship": [], "api.staging.ship": []})
    assert (reason, "production is archived" in message) == ("archived", True)
    deploy(acme.state, BOTH, environment="staging")
    deploy(acme.state, BOTH, labels={"dryRun": "true"})
    assert data(acme.api.get(f"{acme.project_path}/environments/{archived['id']}"))["environment"] == archived
    assert data(acme.api.get(protection_path(acme)))["protection"] == protection
    assert data(acme.api.patch(path, json={"archived": False}))["environment"]["status"] == "active"
    deploy(acme.state, BOTH)
    error(acme.api.delete(f"{acme.project_path}/environments/nowhere"), 404, "not_found")


def test_a_lane_cannot_take_another_environments_run_to_an_archived_one(acme):
    whole, staged = deploy(acme.state, BOTH), deploy(acme.state, BOTH, environment="staging")
    data(acme.api.delete(f"{acme.project_path}/environments/production"))
    for asked in ({"environment": "production"}, {}):
        assert refused_run(acme.state, BOTH, runId=staged.id, **asked)[0] == "archived"
    for run, environment in ((staged, "Staging"), (whole, "production")):
        data(acme.state.post("/runs", json=run_body(acme.state, BOTH, runId=run.id, environment=environment)))


def test_a_builder_may_not_archive(acme):
    builder = acme.connect(acme.key("builder"))
    for path in (acme.project_path, f"{acme.project_path}/environments/dev"):
        error(builder.delete(path), 403, "forbidden")
        error(builder.patch(path, json={"archived": True}), 403, "forbidden")


def test_by_command(acme, orunbase):
    orunbase("project", "archive", "acme", "bakery")
    orunbase("env", "archive", "acme", "bakery", "Dev")
    assert "archived" in orunbase("project", "list")
    assert "dev is archived" in orunbase("env", "show", "acme", "bakery", "dev")
    orunbase("project", "restore", "acme", "bakery")
    assert orunbase("env", "restore", "acme", "bakery", "dev") == "dev is active.\n"
    assert [action for action, _ in audited()] == [
        *("project.archived", "environment.archived", "project.restored", "environment.restored")
    ]


@pytest.mark.slow_on_postgres
def test_in_the_console(acme):
    deploy(acme.state, BOTH)
    admin, staging = Person(acme.member("admin")), acme.project.environments.get(slug="staging")
    overview = url_of(Component, project=acme.project.id)
    assert url_of(staging) in admin.get(overview).links
    for place in (staging, acme.project):
        page = admin.post(url_of(place, "archive"))
        assert "takes no new runs" in page.text
        assert page.source.count(">Webhooks</h2>") == (place == acme.project)
        assert (url_of(place, "restore") in page.links, url_of(place, "archive") in page.links) == (True, False)
        assert url_of(place) in admin.get(url_of(type(place), status="archived")).links
    assert url_of(staging) not in admin.get(overview).links
    assert url_of(acme.project) not in admin.get(url_of(Project, status="active")).links
    assert "Connect orun" not in admin.get("/admin/connect/").text
    for place in (staging, acme.project):
        admin.post(url_of(place, "restore"))
    deploy(acme.state, BOTH)
