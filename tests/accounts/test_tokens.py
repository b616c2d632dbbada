from datetime import timedelta

import pytest

from orunbase.accounts import members, organizations, tokens
from orunbase.accounts.access import Access, Actor
from orunbase.accounts.models import Project, Token
from orunbase.core import clock
from orunbase.core.errors import ApiError
from tests.support.http import data, error
from tests.support.routes import everything_stored


def test_a_key_is_stored_hashed_and_ends_at_once(acme):
    secret = acme.key(name="ci")
    assert secret[7:] not in str(everything_stored())
    data(acme.connect().get(acme.org_path, headers={"Authorization": f"bEaReR  {secret} "}))
    tokens.revoke_api_key(acme.access, "ci")
    error(acme.connect(secret).get(acme.org_path), 401, "unauthenticated")


def test_an_expired_key_is_refused_and_gives_up_its_name(acme):
    api = acme.connect(acme.key(name="ci", expires_in_days=1))
    with pytest.raises(ApiError, match="already has a live key"):
        acme.key(name="ci")
    Token.objects.update(expires_at=clock.now())
    error(api.get(acme.org_path), 401, "unauthenticated")
    data(acme.connect(acme.key(name="ci")).get(acme.org_path))
    assert sorted(token.state for token in Token.objects.all()) == ["expired", "live"]


def test_last_used_is_written_once_a_minute(acme):
    def use():
        data(acme.api.get(acme.org_path))
        return Token.objects.get().last_used_at

    first = use()
    assert first is not None
    assert use() == first
    Token.objects.update(last_used_at=first - timedelta(seconds=61))
    assert use() >= first


def test_a_denial_names_the_action_and_the_role(acme):
    refusal = error(acme.state_as(acme.key("viewer")).post("/runs"), 403, "forbidden")
    assert refusal["details"] == {"action": "state.run.write"}
    assert "builder" in refusal["message"]


def test_a_project_may_refuse_api_keys_on_its_state_routes(acme):
    Project.objects.update(api_key_enabled=False)
    error(acme.state.get("/runs"), 403, "forbidden")
    data(acme.api.get(f"{acme.project_path}/environments"))
    data(acme.state_as(acme.workflow_token()).get("/runs"))


def test_a_persons_token_follows_their_membership(acme):
    person = acme.member("builder")
    api = acme.state_as(acme.access_token(person))
    error(api.post("/runs", json={}), 422, "validation_failed")
    members.change_role(acme.access, person, "viewer")
    error(api.post("/runs", json={}), 403, "forbidden")
    members.remove(acme.access, person)
    error(api.get("/runs"), 404, "not_found")
    person.is_active = False
    person.save()
    error(api.get("/runs"), 401, "unauthenticated")


def test_an_admin_cannot_mint_an_owner(acme):
    admin = Access(Actor.of(acme.member("admin")), acme.organization, "admin")
    with pytest.raises(ApiError, match="needs the role owner"):
        tokens.create_api_key(admin, name="climb", role="owner")


def test_deleting_an_organization_ends_access_and_frees_its_slug(acme):
    key, person = acme.api, acme.connect(acme.access_token(acme.member()))
    organizations.delete(acme.access)
    error(key.get(acme.org_path), 401, "unauthenticated")
    error(person.get(acme.org_path), 404, "not_found")
    data(person.post("/v1/organizations", json={"name": "acme"}), 201)
