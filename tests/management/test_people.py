from datetime import timedelta

import pytest
from django.test import Client

from orunbase.accounts import tokens
from orunbase.accounts.models import Invitation, Token
from orunbase.core import clock
from orunbase.signin import cleanup
from tests.accounts.helpers import holder, restrict
from tests.factories import ProjectFactory, UserFactory
from tests.management.helpers import as_person, at_organization, bad_fields, invite
from tests.support.http import data, error
from tests.support.routes import everything_stored


def statuses(api):
    return [each["status"] for each in data(api.get("/invitations"))["invitations"]]


def accept(api, invited):
    return api.post("/invitations/accept", json={"token": invited["delivery"]["token"]})


def allowed(api, **query):
    permissions = data(api.get("/effective-access", params=query))["permissions"]
    return {each["action"]: each["reason"] for each in permissions if each["allow"]}


def test_a_member_is_listed_changed_and_removed_by_id_or_address(acme):
    api, user = at_organization(acme), acme.member("viewer")
    (listed,) = data(api.get("/members"))["members"]
    assert (listed["subjectType"], listed["subjectId"], listed["status"]) == ("user", user.id, "active")
    changed = data(api.patch(f"/members/{listed['id']}", json={"role": "admin"}))["member"]
    assert changed == listed | {"roles": [{"role": "admin", "scopeKind": "organization"}]}
    assert data(as_person(acme, user).get("/members"))["members"] == [changed]
    assert bad_fields(api.patch(f"/members/{user.id}", json={"role": "billing_admin"})) == ["role"]
    assert data(api.delete(f"/members/{user.email.upper()}"))["member"]["status"] == "removed"
    error(api.delete(f"/members/{user.id}"), 404, "not_found")
    error(as_person(acme, user).get("/teams"), 404, "not_found")


def test_only_an_owner_makes_or_removes_one_and_the_last_stays(acme):
    admin, owner, other = at_organization(acme), acme.member("owner"), acme.member()
    error(admin.patch(f"/members/{other.id}", json={"role": "owner"}), 403, "forbidden")
    error(admin.delete(f"/members/{owner.id}"), 403, "forbidden")
    error(admin.post("/invitations", json={"email": "a@example.com", "role": "owner"}), 403, "forbidden")
    api = as_person(acme, owner)
    error(api.delete(f"/members/{owner.id}"), 409, "conflict")
    error(api.patch(f"/members/{owner.id}", json={"role": "admin"}), 409, "conflict")
    data(api.patch(f"/members/{other.id}", json={"role": "owner"}))
    data(api.delete(f"/members/{owner.id}"))


def test_an_invitation_is_accepted_once_by_its_invitee_alone(acme, rival):
    api, user = at_organization(acme), UserFactory()
    invited = invite(api, f" {user.email.upper()} ")
    assert Client().get("/join", {"code": invited["delivery"]["token"]}).status_code == 302  # to sign in
    before = everything_stored()["accounts.Membership"]
    error(accept(api, invited), 403, "forbidden")
    error(accept(as_person(acme, UserFactory()), invited), 403, "forbidden")
    error(accept(as_person(rival, user), invited), 404, "not_found")
    error(as_person(acme, user).post("/invitations/accept", json={"token": "guess"}), 404, "not_found")
    assert everything_stored()["accounts.Membership"] == before

    joined = data(accept(as_person(acme, user), invited))
    assert (joined["membership"]["id"], joined["membership"]["role"]) == (user.id, "builder")
    assert joined["invitation"]["status"] == "accepted"
    assert (bool(joined["invitation"]["acceptedAt"]), joined["invitation"]["revokedAt"]) == (True, None)
    error(accept(as_person(acme, user), invited), 404, "not_found")
    error(api.post("/invitations", json={"email": user.email, "role": "viewer"}), 409, "conflict")
    error(api.delete(f"/invitations/{invited['invitation']['id']}"), 409, "conflict")


def test_an_invitation_that_has_ended_is_listed_for_90_days_and_opens_nothing(acme):
    api, user = at_organization(acme), UserFactory()
    replaced, withdrawn = invite(api, user.email), invite(api, user.email)
    assert statuses(api) == ["pending", "revoked"]
    assert data(api.delete(f"/invitations/{withdrawn['invitation']['id']}"))["invitation"]["revokedAt"]
    expired = invite(api, user.email)
    Invitation.objects.update(expires_at=clock.now())
    assert statuses(api) == ["expired", "revoked", "revoked"]
    for each in (replaced, withdrawn, expired):
        error(accept(as_person(acme, user), each), 404, "not_found")
    # Release 0.1.0 looks at nothing but the digest and the expiry.
    assert not Invitation.with_ended.filter(digest=tokens.digest_of(withdrawn["delivery"]["token"])).exists()
    for days, left in ((89, 3), (90, 1)):
        Invitation.with_ended.exclude(ended_at=None).update(ended_at=clock.now() - timedelta(days=days))
        cleanup.delete_expired()
        assert len(statuses(api)) == left


@pytest.mark.parametrize("end", ["revoked_at", "expires_at"])
def test_an_invitation_ends_with_the_key_that_made_it(acme, end):
    user = UserFactory()
    invited = invite(at_organization(acme, acme.key("admin", name="leaked")), user.email, "admin")
    Token.objects.filter(name="leaked").update(**{end: clock.now()})
    error(accept(as_person(acme, user), invited), 404, "not_found")
    assert statuses(at_organization(acme)) == ["revoked"]


def test_a_repeated_invitation_keeps_the_first_link_alive_and_does_not_show_it(acme):
    api, user, same = at_organization(acme), UserFactory(), {"headers": {"Idempotency-Key": "mcp_1"}}
    first, second = invite(api, user.email, **same), invite(api, user.email, **same)
    assert second == first | {"delivery": first["delivery"] | {"token": None}}
    data(accept(as_person(acme, user), first))


def test_effective_access_follows_the_role_and_the_project(acme):
    admin, viewer, raised = at_organization(acme), acme.member("viewer"), holder(acme, "admin")
    own = allowed(as_person(acme, viewer))
    assert (own["state.run.read"], "state.run.write" in own) == ("org_viewer", False)
    assert allowed(admin, subjectId=viewer.id) == allowed(as_person(acme, viewer), subjectId=viewer.id) == own
    there = allowed(admin, subjectId=raised.email, projectId=acme.project.id)
    assert (there["secret.reveal"], there["state.run.read"]) == ("project_admin", "org_viewer")
    assert "organization.member.add" not in there
    restrict(acme)
    assert allowed(admin, subjectId=viewer.id, project="bakery") == {}
    error(as_person(acme, viewer).get("/effective-access", params={"subjectId": raised.id}), 403, "forbidden")
    assert bad_fields(admin.get("/effective-access", params={"subjectId": UserFactory().id})) == ["subjectId"]


def test_effective_access_of_a_bound_or_revoked_key(acme):
    admin, other = at_organization(acme), ProjectFactory(organization=acme.organization)
    bound = at_organization(acme, acme.key("admin", name="bound", project=acme.project))
    key_id, own = Token.objects.get(name="bound").actor_id, allowed(bound)
    assert own["secret.reveal"] == "project_admin"
    assert not {"organization.member.add", "organization.api_key.create", "project.create"} & set(own)
    assert allowed(admin, subjectId=key_id, project="bakery") == own
    assert allowed(admin, subjectId=key_id, project=other.slug) == {}
    data(admin.delete(f"/api-keys/{key_id}"))
    assert allowed(admin, subjectId=key_id) == {}
