import io

import pytest
from django.core.management import call_command
from django.core.management.base import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orunbase.accounts import sign_in_settings
from orunbase.accounts.models import AuditEntry, Login, Membership, Token
from orunbase.accounts.sign_ins import SignIn
from orunbase.core import clock
from orunbase.signin import logins
from orunbase.sso.models import Identity
from state.deployments.models import Protection
from state.secrets.models import Secret
from tests.console.helpers import url_of
from tests.factories import MembershipFactory
from tests.login.factors import FACTORS, Signer, path_of, with_password
from tests.login.helpers import Attempt, refresh, works
from tests.secrets.helpers import Vault
from tests.support.http import data

pytestmark = pytest.mark.slow_on_postgres

SIGN_IN = "/admin/login/"


@pytest.fixture
def signer(acme, quick_hashing):
    return lambda role="builder": Signer(with_password(acme.member(role)))


def cli_login(tenant, person):
    attempt = Attempt(tenant.connect(), "browser")
    person.post(attempt.url, decision="approve")
    return attempt.session()


def outcome(reply):
    """The reason for a refusal, which must say what to run."""
    if reply.is_success:
        return "done"
    error = reply.json()["error"]
    assert (reply.status_code, "Run `orun auth login`" in error["message"]) == (403, True), error
    return error["details"]["reason"]


def reads(tenant, login):
    return outcome(tenant.connect(login["accessToken"]).get(f"{tenant.state_path}/runs"))


def test_an_owner_requires_a_factor_only_with_one_of_their_own(acme, signer):
    owner, url = signer("owner"), url_of(acme.organization, "sign_in")
    assert signer("admin").post(url, max_sign_in_hours=1).status == 403
    assert "your own second factor first" in owner.submit(owner.get(url), requires_factor="on").text
    assert "from 5 to 1440" in owner.submit(owner.get(url), recent_sign_in_minutes=1).text
    assert "Needs a second factor" in owner.add_app().submit(owner.get(url), requires_factor="on").text
    assert AuditEntry.objects.get(action="organization.sign_in_rules_set").details == {"requires_factor": True}


def test_a_member_without_a_factor_is_led_to_one_and_logs_in_again(acme, signer):
    ada = signer()
    earlier = cli_login(acme, ada)
    sign_in_settings.change(acme.access, requires_factor=True)
    led = ada.follow(url_of(acme.project))
    assert (path_of(led), "You need a second factor for acme" in led.text) == (FACTORS, True)
    assert "Set one up" in ada.get(Attempt(acme.connect(), "browser").url).text
    assert (reads(acme, earlier), acme.state.get("/runs").status_code) == ("second_factor_required", 200)
    assert "You need" not in ada.add_app().get(url_of(acme.project)).text
    later = cli_login(acme, ada)
    assert (reads(acme, earlier), reads(acme, later)) == ("second_factor_required", "done")
    ada.remove_app()
    assert (reads(acme, later), path_of(ada.follow("/admin/"))) == ("second_factor_required", FACTORS)


@pytest.mark.parametrize("is_operator", [False, True])
def test_they_keep_their_other_organizations(acme, rival, quick_hashing, is_operator):
    user = with_password(MembershipFactory(organization=rival.organization, user__is_operator=is_operator).user)
    MembershipFactory(organization=acme.organization, user=user, role="owner")
    sign_in_settings.change(acme.access, requires_factor=True)
    ada = Signer(user)
    login = cli_login(acme, ada)
    assert (reads(acme, login), reads(rival, login)) == ("second_factor_required", "done")
    assert "second factor for acme. Set one up" in ada.get(url_of(rival.project)).text
    assert acme.project.id not in ada.get(url_of(type(acme.project))).source
    assert "Set one up" in ada.get(url_of(acme.project), 404).text
    assert ada.post(url_of(acme.organization, "sign_in")).status == 404


def test_single_sign_on_counts_and_the_list_shows_who_has_what(acme, signer):
    owner, bare, federated = signer("owner").add_app(), acme.member(), acme.member()
    Identity.objects.create(user=federated, issuer="https://id.example.com", subject="1")
    sign_in_settings.change(acme.access, requires_factor=True)
    login = logins.begin(federated, "", "", SignIn("sso", clock.now()))
    assert reads(acme, {"accessToken": login.access_secret}) == "done"
    rows = owner.get(url_of(Membership)).source.split("<tr>")
    for user, words in ((owner.user, "Authenticator app"), (bare, "None"), (federated, "Single sign-on")):
        assert any(f">{words}</td>" in row for row in rows if user.email in row)


def test_a_sign_in_and_the_logins_that_it_approved_age_together(acme, signer, wait):
    ada = signer()
    wait(minutes=50)
    login = cli_login(acme, ada)
    sign_in_settings.change(acme.access, max_sign_in_hours=1)
    assert path_of(ada.follow(url_of(acme.project))) == url_of(acme.project)
    wait(minutes=11)
    assert reads(acme, login) == "done"  # until its token runs out
    assert reads(acme, data(refresh(acme.connect(), login))) == "sign_in_too_old"
    again = ada.client.get(url_of(acme.project))["Location"]
    assert "more recent sign-in" in ada.get(again).text
    assert path_of(ada.give_password(again)) == url_of(acme.project)
    assert reads(acme, cli_login(acme, ada)) == "done"


def test_what_an_earlier_release_began_is_older_than_any_limit(acme, person, client):
    login = {"accessToken": logins.begin(person, "", "").access_secret}
    client.force_login(person, "django.contrib.auth.backends.ModelBackend")
    assert (reads(acme, login), client.get("/admin/").status_code) == ("done", 200)
    sign_in_settings.change(acme.access, max_sign_in_hours=2160)
    assert (reads(acme, login), client.get("/admin/")["Location"].startswith(SIGN_IN)) == ("sign_in_too_old", True)


def test_the_cli_needs_a_recent_sign_in_to_reveal_and_protect(acme, signer, wait):
    ada, secret = signer("admin"), Vault(acme, "staging").set("KEY", "value")
    environment = f"{acme.project_path}/environments/staging"

    def tries(token):
        api, protection = acme.connect(token), f"{environment}/protection"
        reveal = api.post(f"{environment}/config/secrets/{secret}/reveal", json={"reason": "drill"})
        return {outcome(reply) for reply in (reveal, api.put(protection, json={}), api.delete(protection))}

    sign_in_settings.change(acme.access, recent_sign_in_minutes=5)
    login = cli_login(acme, ada)
    assert tries(login["accessToken"]) == {"done"}
    wait(minutes=6)
    assert (tries(login["accessToken"]), reads(acme, login)) == ({"sign_in_too_old"}, "done")
    assert tries(cli_login(acme, ada)["accessToken"]) == {"sign_in_too_old"}  # approving renews nothing
    assert tries(acme.admin_key) == {"done"}
    attempt = Attempt(acme.connect(), "browser")
    assert path_of(ada.follow("/cli/device")) == SIGN_IN
    assert "Approve" in ada.give_password(ada.client.get(attempt.url)["Location"]).text
    assert tries(cli_login(acme, ada)["accessToken"]) == {"done"}


def test_the_console_leads_through_signing_in_and_back(acme, signer, wait):
    ada = signer("owner")
    Vault(acme, "staging").set("KEY", "value")
    sign_in_settings.change(acme.access, recent_sign_in_minutes=5)
    sent = {
        url_of(Secret.objects.get(), "reveal"): {"reason": "drill"},
        url_of(Token, "add"): {"name": "new", "role": "viewer", "where": acme.organization.id},
        url_of(acme.project.environments.get(slug="staging"), "protect"): {},
        url_of(acme.organization, "sign_in"): {"recent_sign_in_minutes": ""},
    }
    for url, fields in sent.items():
        form, entries = ada.get(url), AuditEntry.objects.count()
        wait(minutes=6)
        assert (path_of(ada.submit(form, **fields)), AuditEntry.objects.count()) == (SIGN_IN, entries), url
        back = ada.give_password(ada.client.get(url)["Location"])
        assert path_of(back) == url
        ada.submit(ada.get(url), **fields)
        assert AuditEntry.objects.count() > entries, url
    assert Protection.objects.count() == 1


def test_the_rules_cost_the_api_no_query(acme, signer):
    api = acme.state_as(cli_login(acme, signer().add_app())["accessToken"])
    sign_in_settings.change(acme.access, requires_factor=True, max_sign_in_hours=1, recent_sign_in_minutes=5)
    counts = []
    for client in (api, api, acme.state, acme.state):  # the first use of each is noted
        with CaptureQueriesContext(connection) as made:
            assert client.get("/runs").status_code == 200
        counts.append(len(made))
    assert counts[1] == counts[3] > 0


def test_an_admin_signs_a_member_out_everywhere_but_no_owner(acme, signer):
    admin, member, owner = signer("admin"), signer(), signer("owner")
    login = cli_login(acme, member)

    def sign_out(by, whom):
        return by.post(url_of(whom.user.memberships.get(), "sign_out")).status

    assert (sign_out(member, admin), sign_out(admin, owner), sign_out(admin, member)) == (404, 403, 200)
    assert [each.is_signed_in for each in (admin, owner, member)] == [True, True, False]
    assert (works(acme.connect(), login), Login.objects.live().count()) == (False, 0)
    assert AuditEntry.objects.get(action="member.signed_out").organization == acme.organization


def test_the_command_sets_shows_and_lifts_the_rules(acme):
    def rules(*options):
        call_command("org", "sign-in", "acme", *options, stdout=(printed := io.StringIO()))
        return printed.getvalue().split()[-3:]

    assert rules("--require-factor", "--max-hours", "12") == rules() == ["True", "12", "-"]
    assert rules("--no-require-factor", "--max-hours", "0", "--recent-minutes", "15") == ["False", "-", "15"]
    with pytest.raises(CommandError, match="--max-hours: Must be from 1 to 2160"):
        rules("--max-hours", "-1")
