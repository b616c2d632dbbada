"""The trip to the provider and back."""

import threading
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from orunbase.accounts import sign_ins
from orunbase.accounts.models import User
from orunbase.core.errors import ApiError
from orunbase.sso import calls
from tests.sso.helpers import START, Visit, sign_in
from tests.sso.provider import CLIENT, DISCOVERY
from tests.support.http import data
from tests.support.installation import Installation
from tests.support.programs import eventually, free_port
from tests.support.routes import everything_stored

pytestmark = pytest.mark.slow_on_postgres


def asked(url):
    return {name: value for name, (value,) in parse_qs(urlsplit(url).query).items()}


def assert_refused(visit, status, cause):
    assert (visit.page.status, visit.user, User.objects.count()) == (status, None, 0)
    assert cause in visit.page.text


def test_it_is_off_until_it_is_set(db):
    assert "Continue with" not in Client().get("/admin/login/").text
    assert {Client().post(START + page).status_code for page in ("", "callback", "join")} == {404}


def test_a_sign_in_is_among_the_persons_security_events(provider, acme):
    api = acme.connect(acme.access_token(sign_in(provider).user))
    newest = data(api.get("/v1/auth/security-events"))["securityEvents"][0]
    assert (newest["eventType"], newest["metadata"]["method"]) == ("user.signed_in", "sso")


def test_each_trip_has_its_own_state_nonce_and_challenge(provider):
    first, second = (asked(Visit(provider).leave()) for _ in range(2))
    assert all(first[name] != second[name] for name in ("state", "nonce", "code_challenge"))
    assert (
        first["response_type"],
        first["code_challenge_method"],
        first.get("prompt"),
    ) == ("code", "S256", None)
    assert set(first["scope"].split()) == {"openid", "profile", "email", "groups"}
    provider.fault(DISCOVERY, body={"scopes_supported": ["openid", "email", "profile"]})
    assert "groups" not in asked(Visit(provider).leave())["scope"]


def test_the_session_counts_as_single_sign_on_and_signing_in_again_asks_afresh(
    provider,
):
    visit = sign_in(provider)
    assert sign_ins.of_session(visit.client).method == "sso"
    assert asked(visit.leave())["prompt"] == "login"


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/cli/device", "/cli/device"),
        ("https://example.com/", "/admin/"),
        ("//example.com/", "/admin/"),
    ],
)
def test_it_leads_on_only_to_a_page_of_this_server(provider, wanted, reached):
    visit = Visit(provider).sign_in(provider.person("ada"), next=wanted)
    assert visit.page.response.redirect_chain == [(reached, 302)]


def test_a_start_under_another_name_of_the_server_moves_to_the_public_one(provider, settings):
    reply = Client().post(START, {"next": "/cli/device"}, headers={"Origin": "http://localhost:8000"})
    assert reply["Location"] == f"{settings.PUBLIC_URL}{START}?next=%2Fcli%2Fdevice"


def test_an_answer_works_once_and_only_in_the_browser_that_left(provider):
    visit = Visit(provider)
    answer = provider.answer(visit.leave(), provider.person("ada"))
    assert_refused(Visit(provider).come_back(answer), 400, "began in another browser")
    assert visit.come_back(answer).user.email == "ada@example.com"
    assert visit.come_back(answer).page.status == 400


def test_a_code_is_worth_nothing_to_another_trip(provider):
    stolen = provider.answer(Visit(provider).leave(), provider.person("ada"))
    visit = Visit(provider)
    assert_refused(
        visit.come_back(stolen.replace(asked(stolen)["state"], asked(visit.leave())["state"])),
        503,
        "invalid_grant",
    )


def test_someone_whom_the_provider_turns_away_is_told_so(provider):
    assert_refused(Visit(provider).sign_in("stranger"), 403, "the provider does not let you")


@pytest.mark.parametrize(
    ("path", "fault", "cause"),
    [
        ("/token", {"claims": {"nonce": "another"}}, "made for another sign-in"),
        ("/token", {"claims": {"nonce": None}}, "made for another sign-in"),
        ("/token", {"claims": {"aud": "another"}}, "for another client"),
        (
            "/token",
            {"claims": {"aud": ["orunbase", "another"], "azp": "another"}},
            "for another client",
        ),
        ("/token", {"claims": {"iss": "https://id.example.com"}}, "of another issuer"),
        ("/token", {"claims": {"exp": 1}}, "has expired"),
        ("/token", {"claims": {"sub": "a\0"}}, "no usable subject"),
        ("/token", {"claims": {}, "signer": "stranger"}, "not signed by the provider"),
        ("/token", {"claims": {}, "signer": "secret"}, "not signed with a public key"),
        ("/token", {"body": {"id_token": None}}, "missing or malformed"),
        ("/token", {"body": "{}"}, "holds no access token"),
        ("/jwks", {"body": {"keys": []}}, "missing or malformed"),
        ("/me", {"body": {"sub": "grace"}}, "about someone else"),
        ("/me", {"status": 502, "body": "<h1>Bad gateway</h1>"}, "answered 502"),
    ],
)
def test_an_answer_that_does_not_hold_signs_nobody_in(provider, caplog, path, fault, cause):
    provider.fault(path, **fault)
    visit = sign_in(provider)
    assert_refused(visit, 503, cause)
    assert cause in caplog.text
    assert not [secret for secret in provider.issued() if secret in caplog.text + visit.page.source]


def test_a_provider_whose_clock_is_a_little_ahead_still_works(provider):
    provider.fault("/token", claims={"iat": int(time.time()) + 30, "nbf": int(time.time()) + 30})
    assert sign_in(provider).user


def test_what_the_server_has_no_use_for_may_be_odd(provider):
    provider.fault("/token", body={"expires_in": "3599.5"})
    provider.fault(DISCOVERY, body={"scopes_supported": 7, "authorization_endpoint": f"{provider.url}/auth?p=policy"})
    assert asked(Visit(provider).leave())["p"] == "policy"
    assert sign_in(provider).user


def test_a_wrong_client_secret_is_named(provider, settings):
    settings.SSO_CLIENT_SECRET = "another"
    assert_refused(sign_in(provider), 503, "invalid_client")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"issuer": "https://id.example.com"}, "calls itself"),
        ({"token_endpoint": None}, "missing or not https"),
    ],
)
def test_a_provider_that_describes_itself_wrongly_gets_nobody(provider, change, cause):
    provider.fault(DISCOVERY, body=change)
    page = Visit(provider).post(START)
    assert (page.status, cause in page.text) == (503, True)


def test_a_provider_that_is_down_gives_a_clear_page(provider, settings):
    settings.SSO_ISSUER = f"http://127.0.0.1:{free_port()}"
    page = Visit(provider).post(START, next="/cli/device")
    assert (page.status, "cannot be reached" in page.text, page.values["next"]) == (
        503,
        True,
        "/cli/device",
    )


def test_a_provider_that_stalls_holds_few_threads_and_only_until_the_deadline(provider, monkeypatch):
    monkeypatch.setattr(calls._party, "seconds", 0.5)
    provider.fault(DISCOVERY, trickle=2)
    causes = []

    def call():
        with pytest.raises(ApiError) as refusal:
            calls.Session().get(provider.url + DISCOVERY)
        causes.append("did not answer" if "did not answer" in refusal.value.message else refusal.value.message)

    threads = [threading.Thread(target=call) for _ in range(calls.AT_ONCE + 2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert causes.count("did not answer") == calls.AT_ONCE
    assert sum("still waiting for the provider" in cause for cause in causes) == 2
    provider.reset()
    eventually(lambda: Client().post(START).status_code == 302)


def test_no_secret_code_or_token_is_stored_or_logged(provider, caplog):
    caplog.set_level("INFO", "orunbase")
    provider.issued()
    visit = Visit(provider)
    url = visit.leave(next="/join?code=of-an-invitation")
    stored = repr([row.get_decoded() for row in Session.objects.all()])
    assert visit.come_back(provider.answer(url, provider.person("ada"))).user
    stored += repr([row.get_decoded() for row in Session.objects.all()]) + repr(everything_stored()) + caplog.text
    secrets = [*provider.issued(), CLIENT["CLIENT_SECRET"], "of-an-invitation"]
    assert (len(secrets), [secret for secret in secrets if secret in stored]) == (6, [])


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (
            {"SSO_ISSUER": "https://id.example.com"},
            "ORUNBASE_SSO_CLIENT_ID and ORUNBASE_SSO_CLIENT_SECRET",
        ),
        ({"SSO_ONLY": "True"}, "also needs ORUNBASE_SSO_ISSUER"),
        (
            {
                "SSO_ISSUER": "http://id.example.com",
                "SSO_CLIENT_ID": "a",
                "SSO_CLIENT_SECRET": "b",
            },
            "https://",
        ),
    ],
)
def test_half_set_settings_stop_the_start_in_one_line(tmp_path, given, cause):
    result = Installation(tmp_path, **given).run("sso", "list", check=False)
    assert (
        result.returncode,
        len(result.stderr.splitlines()),
        cause in result.stderr,
    ) == (1, 1, True)
