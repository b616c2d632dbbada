from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orunbase.accounts import members, project_roles, projects
from orunbase.accounts.models import AuditEntry, Membership, ProjectRole, Token
from orunbase.core import clock, sql
from tests.accounts.helpers import holder, open_neighbour, restrict
from tests.environments.helpers import Approver, deploy, outcome, pipeline, protect, refused_run
from tests.factories import UserFactory
from tests.links import github
from tests.runs.helpers import bare, start_run
from tests.secrets.helpers import LeasedJob, Vault
from tests.support.http import data, error
from tests.tfstate.backend import Backend, document, ok


def client_of(tenant, user):
    return tenant.connect(tenant.access_token(user))


def slugs(tenant, api):
    return [project["slug"] for project in data(api.get(f"{tenant.org_path}/projects"))["projects"]]


def audited(prefix):
    entries = AuditEntry.objects.filter(action__startswith=prefix).order_by("id")
    return [(entry.action, entry.target, entry.project.slug) for entry in entries]


def test_who_sees_a_restricted_project(acme):
    tokens = {
        f"{role} member": acme.access_token(acme.member(role)) for role in ("owner", "admin", "builder", "viewer")
    }
    tokens |= {f"{role} key": acme.key(role) for role in ("owner", "admin", "builder", "viewer")}
    tokens |= {"bound key": acme.key("viewer", project=acme.project), "CI": acme.workflow_token()}
    tokens |= {"holder": acme.access_token(holder(acme, "viewer"))}
    github.link(acme, projectSlug="bakery")

    def sightings(api):
        resolved = data(api.get("/v1/cli/links/resolve", params={"remoteUrl": "github.com/acme/bakery"}))["links"]
        paths = (acme.project_path, "/v1/organizations/_local/projects/_local")
        return {bool(slugs(acme, api)), bool(resolved), *(api.get(f"{path}/state/runs").is_success for path in paths)}

    assert all(sightings(acme.connect(token)) == {True} for token in tokens.values())
    restrict(acme)
    blind = {"builder member", "viewer member", "builder key", "viewer key"}
    assert {who: sightings(acme.connect(token)) for who, token in tokens.items()} == {
        who: {who not in blind} for who in tokens
    }


def test_restricting_and_renaming_are_audited_once_and_happen_together_or_not_at_all(acme):
    error(acme.api.patch(acme.project_path, json={"name": " ", "restricted": True}), 422, "validation_failed")
    error(acme.api.patch(acme.project_path, json={"restricted": "yes"}), 422, "validation_failed")
    assert data(acme.api.patch(acme.project_path, json={}))["project"]["restricted"] is False
    for _ in range(2):
        project = data(acme.api.patch(acme.project_path, json={"name": "Ovens", "restricted": True}))["project"]
    assert project.items() >= {"id": acme.project.id, "slug": "bakery", "name": "Ovens", "restricted": True}.items()
    assert data(acme.api.get(f"{acme.org_path}/projects"))["projects"] == [project]
    data(acme.api.patch(acme.project_path, json={"restricted": False}))
    assert [action for action, *_ in audited("project.")][1:] == [
        *("project.renamed", "project.restricted", "project.unrestricted")
    ]


def test_a_role_is_given_changed_and_removed_from_the_next_request(acme, rival):
    restrict(acme)
    user, path = acme.member("viewer"), f"{acme.project_path}/members"
    api = client_of(acme, user)

    def may():
        return [api.get(path).status_code, api.get(f"{acme.project_path}/cli/links").status_code]

    assert may() == [404, 404]
    for role, statuses in {"viewer": [403, 403], "builder": [403, 200], "admin": [200, 200]}.items():
        for _ in range(2):
            member = data(acme.api.put(f"{path}/{user.email.upper()}", json={"role": role}))["member"]
        assert (member, may()) == ({"email": user.email, "role": role}, statuses)
    assert data(api.get(path)) == {"members": [member], "nextCursor": None}
    error(api.put(f"{path}/{user.email}", json={"role": "owner"}), 422, "validation_failed")
    error(api.put(f"{path}/{rival.member().email}", json={"role": "viewer"}), 404, "not_found")
    assert data(acme.api.delete(f"{path}/{user.email}"))["member"] == member
    assert may() == [404, 404]
    error(acme.api.delete(f"{path}/{user.email}"), 404, "not_found")
    given, removed = (("member.project_role_" + what, user.email, "bakery") for what in ("given", "removed"))
    assert audited("member.") == [given, given, given, removed]


def test_a_role_on_a_project_never_lowers_one(acme):
    restrict(acme)
    assert start_run(acme.state_as(acme.access_token(holder(acme, "viewer", member="builder"))), {"a": []}).frontier()


def test_leaving_ends_project_roles_and_a_rejoin_inherits_none(acme):
    restrict(acme)
    user = holder(acme, "admin")
    members.remove(acme.access, user)
    assert not ProjectRole.objects.exists()
    members.add(acme.access, user, "builder")
    assert slugs(acme, client_of(acme, user)) == []


def test_a_role_that_an_earlier_release_left_behind_gives_nothing_and_is_cleared(acme):
    restrict(acme)
    user, stays = holder(acme, "admin"), holder(acme, "viewer")
    sql.execute("DELETE FROM accounts_membership WHERE user_id = %s", user.id)
    members.add(acme.access, user, "builder")
    assert slugs(acme, client_of(acme, user)) == []
    assert len(data(acme.api.get(f"{acme.project_path}/members"))["members"]) == 1
    project_roles.forget_orphans()
    assert ProjectRole.objects.get().membership.user == stays


@pytest.mark.django_db(transaction=True)
def test_verify_finds_a_role_through_another_organization(acme, rival, orunbase):
    holder(acme, "admin")
    assert "All is sound" in orunbase("verify")
    ProjectRole.objects.update(membership=Membership.objects.get(user=rival.member()))
    with pytest.raises(CommandError, match="1 problem"):
        orunbase("verify")


def test_a_change_by_hand_stops_a_role_following_groups(acme):
    user = UserFactory()
    members.add(acme.access, user, "viewer", from_groups=True)
    project_roles.give(acme.access, acme.project, user.email, "builder", from_groups=True)
    marks = ProjectRole.objects.values_list("membership__from_groups", "from_groups")
    assert marks.get() == (True, True)
    project_roles.give(acme.access, acme.project, user.email, "builder")
    assert marks.get() == (True, False)
    members.change_role(acme.access, user, "viewer")
    assert marks.get() == (False, False)


def link(tenant, api, remote, **fields):
    return api.post(f"{tenant.org_path}/cli/links", json={"remoteUrl": f"https://github.com/{remote}", **fields})


def test_an_outsider_meets_only_a_taken_slug_and_a_taken_repository(acme):
    restrict(acme)
    api = client_of(acme, acme.member("builder"))
    error(api.post(f"{acme.org_path}/projects", json={"name": "bakery"}), 409, "conflict")
    error(link(acme, api, "other/thing", projectSlug="bakery"), 409, "conflict")
    assert data(link(acme, api, "other/bakery"), 201)["link"]["projectSlug"] == "bakery-2"
    github.link(acme, "https://github.com/acme/ovens", projectSlug="bakery", providerRepoId="7")
    for remote, fields in [("acme/ovens", {"projectSlug": "mine"}), ("acme/renamed", {"providerRepoId": "7"})]:
        assert "bakery" not in error(link(acme, api, remote, **fields), 409, "conflict")["message"]
    assert acme.project.links.get().remote_url == "github.com/acme/ovens"


def test_a_projects_builder_links_that_project_and_no_other(acme):
    open_neighbour(acme)
    projects.create(acme.access, name="spare")
    api = client_of(acme, holder(acme, "builder"))
    for remote, fields in [("acme/shop", {}), ("acme/new", {}), ("acme/new", {"projectSlug": "spare"})]:
        error(link(acme, api, remote, **fields), 403, "forbidden")
    own = data(link(acme, api, "acme/bakery"), 201)["link"]
    assert data(api.get(f"{acme.org_path}/cli/links"))["links"] == [own]


def test_a_protections_roles_mean_the_role_in_the_project(acme):
    protect(acme, deployers=["role:admin"], approvers=["role:admin"], approvals=1)
    starter, approver = holder(acme, "builder"), Approver(acme, "viewer")
    state = acme.state_as(acme.access_token(starter))
    assert "may not deploy" in refused_run(state)[1]
    project_roles.give(acme.access, acme.project, starter.email, "admin")
    run = deploy(state)
    error(approver.decide("approve", run), 403, "forbidden")
    project_roles.give(acme.access, acme.project, approver.user.email, "admin")
    approver.approve(run)
    assert outcome(run) == "granted"


@pytest.mark.parametrize("who", ["a raised role", "a named member", "a named key"])
def test_an_approval_stops_counting_when_its_giver_loses_the_project(acme, who):
    approver = Approver(acme, "builder")
    names = {"a raised role": "role:admin", "a named member": f"user:{approver.user.email}", "a named key": "key:bot"}
    if who == "a named key":
        approver.api = acme.connect(acme.key("builder", name="bot"))
    if who == "a raised role":
        project_roles.give(acme.access, acme.project, approver.user.email, "admin")
    protect(acme, approvers=[names[who]], approvals=1)
    run = deploy(pipeline(acme))
    approver.approve(run)
    if who == "a raised role":
        project_roles.remove(acme.access, acme.project, approver.user.email)
    else:
        restrict(acme)
    assert outcome(run) == "awaiting_approval"


def test_overlays_and_secrets_follow_the_role_in_the_project(acme):
    shared = Vault(acme, "workspace").set("SHARED", "everyones")
    user = holder(acme, "builder")
    token = acme.access_token(user)
    Vault(acme, "staging", token).set("MINE", "my own", personal=True)
    assert LeasedJob(acme.state_as(token)).values("MINE", "SHARED") == {"MINE": "my own", "SHARED": "everyones"}
    error(Vault(acme, "project", token).post(secretKey="A", value="a"), 403, "forbidden")
    project_roles.give(acme.access, acme.project, user.email, "admin")
    own = Vault(acme, "project", token)
    assert own.reveal(own.set("A", "a")) == "a"
    error(own.post(f"/{shared}/reveal", reason="curious"), 404, "not_found")
    error(Vault(acme, "workspace", token).post(f"/{shared}/reveal", reason="curious"), 403, "forbidden")
    project_roles.remove(acme.access, acme.project, user.email)
    error(Vault(acme, "staging", token).post(secretKey="MINE", value="again", personal=True), 403, "forbidden")


def test_terraforms_allowance_lasts_only_as_long_as_the_role(acme):
    restrict(acme)
    user = holder(acme, "builder")
    backend = Backend(acme, acme.access_token(user))
    ok(backend.lock("a"))
    Token.objects.filter(user=user).update(expires_at=clock.now() - timedelta(minutes=1))
    ok(backend.post(document(1), "a"))
    project_roles.give(acme.access, acme.project, user.email, "viewer")
    assert backend.post(document(2), "a").status_code == 403
    project_roles.remove(acme.access, acme.project, user.email)
    assert backend.get().status_code == 401


def test_a_job_verb_makes_no_more_queries_for_a_role_on_a_restricted_project(acme):
    def queries(token):
        run, counts = start_run(acme.state_as(token), {"a": [], "b": ["a"]}), []
        for verb in (lambda: run.verb("a", ":claim"), lambda: run.heartbeat("a"), lambda: run.complete("a")):
            with CaptureQueriesContext(connection) as made:
                bare(verb())
            counts.append(len(made))
            assert sum("accounts_" in query["sql"] for query in made) == 2  # the token, then the tenant
        return counts

    usual = queries(acme.key("builder"))
    restrict(acme)
    assert queries(acme.access_token(holder(acme, "builder"))) == usual
    assert queries(acme.key("builder", project=acme.project)) == usual


def test_the_commands(acme, orunbase):
    email = acme.member("builder").email
    orunbase("project", "create", "acme", "vault", "--restricted")
    assert [line.split()[1] for line in orunbase("project", "list", "--restricted").splitlines()[1:]] == ["vault"]
    orunbase("project", "grant", "acme", "vault", f" {email.upper()}", "--role", "Viewer")
    assert orunbase("project", "roles", "acme", "vault").splitlines()[1].split() == [email, "viewer", "builder"]
    orunbase("project", "revoke", "acme", "vault", email)
    with pytest.raises(CommandError, match="holds no role"):
        orunbase("project", "revoke", "acme", "vault", email)
    orunbase("project", "set", "acme", "vault", "--no-restricted")
    assert "vault" not in orunbase("project", "list", "--restricted")
