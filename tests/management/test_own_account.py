import pytest
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.test import Client

from orunbase.accounts import members
from orunbase.accounts.access import COMMAND_LINE
from orunbase.accounts.models import AuditEntry
from orunbase.signin import logins
from tests.login.factors import PASSWORD, Signer, code_of, with_password
from tests.management.helpers import bad_fields
from tests.support.http import data, error

pytestmark = pytest.mark.usefixtures("quick_hashing")


def own(acme, user):
    return acme.connect(acme.access_token(user), "/v1/auth")


def events(api):
    return data(api.get("/security-events"))["securityEvents"]


def test_a_person_lists_and_ends_their_own_logins_only(acme):
    user, other = acme.member(), acme.member("owner")
    lost, api = logins.begin(user, "laptop", "127.0.0.1"), own(acme, user)
    path = f"/cli/sessions/{lost.login.id}"
    for stranger in (own(acme, other), acme.connect(acme.admin_key, "/v1/auth")):
        assert data(stranger.get("/cli/sessions"))["sessions"] == events(stranger) == []
        for send in (stranger.get, stranger.delete):
            error(send(path), 404, "not_found")
    (listed,) = data(api.get("/cli/sessions"))["sessions"]
    assert (listed["id"], listed["host"], listed["revokedAt"]) == (lost.login.id, "laptop", None)
    ended = data(api.delete(path))["session"]
    assert ended["revokedAt"]
    assert data(api.delete(path))["session"] == data(api.get(path))["session"] == ended
    error(acme.connect(lost.access_secret).get("/v1/auth/profile"), 401, "unauthenticated")
    assert [each["eventType"] for each in events(api)] == ["login.ended"]


def test_a_person_changes_their_name(acme):
    user = acme.member("admin")
    api = own(acme, user)

    def named(**body):
        return data(api.patch("/profile", json=body))["user"]["displayName"]

    assert named(displayName=" Ada ") == named() == "Ada"
    data(api.post(f"{api.root}{acme.org_path}/projects", json={"name": "shop"}), 201)
    assert AuditEntry.objects.get(target="shop").actor_name == "Ada"
    assert named(displayName=None) == user.email
    for bad in ("two\nlines", "a" * 101, 7):
        assert bad_fields(api.patch("/profile", json={"displayName": bad})) == ["displayName"]
    error(acme.api.patch("/v1/auth/profile", json={"displayName": "Ada"}), 403, "forbidden")


def test_sign_ins_and_wrong_guesses_are_recorded(acme):
    user, key = with_password(acme.member()), generate_totp_secret()
    TOTP.activate(user, key)
    guesser = Client(REMOTE_ADDR="192.0.2.7", headers={"User-Agent": "Lynx"})
    guesser.post("/admin/login/", {"username": user.email.upper(), "password": "a wrong guess"})
    signer = Signer(user)
    signer.give_code(code_of(key, periods_ahead=9))
    signer.give_code(code_of(key))
    found = events(own(acme, user))
    assert [(each["eventType"], each["outcome"], each["ip"], each["userAgent"]) for each in found] == [
        ("user.signed_in", "success", "127.0.0.1", None),
        ("user.sign_in_failed", "failure", "127.0.0.1", None),
        ("user.sign_in_failed", "failure", "192.0.2.7", "Lynx"),
    ]
    assert (found[0]["metadata"]["method"], found[1]["metadata"]["reason"]) == ("factor", "wrong code")
    assert "a wrong guess" not in str(found)


def test_a_stranger_writes_no_more_than_the_lock_allows(acme):
    user, before = acme.member(), AuditEntry.objects.count()
    for name, password in [(user.email, ""), (PASSWORD, "x"), *[(user.email, "x")] * 7]:
        Client().post("/admin/login/", {"username": name, "password": password})
    assert AuditEntry.objects.count() - before == len(events(own(acme, user))) == 5


def test_an_address_that_is_handed_over_leaves_its_history_behind(acme):
    Signer(former := with_password(acme.member()))
    user = members.hand_over(COMMAND_LINE, former, PASSWORD)
    assert [each["eventType"] for each in events(own(acme, user))] == ["user.created"]
