"""Chromium and the `orun` CLI, against the real server and the real provider."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from orunbase.accounts import invitations
from orunbase.accounts.models import Membership, User
from orunbase.sso import mappings
from tests.browser.conftest import chromium  # noqa: F401
from tests.clients.orun import output_of
from tests.clients.test_orun_sign_in import orun  # noqa: F401
from tests.login.factors import PASSWORD, with_password
from tests.sso.helpers import START
from tests.sso.provider import CLIENT


@pytest.fixture(scope="module")
def server_settings(running_provider):
    return running_provider.settings


@pytest.fixture
def page(chromium, server, provider):  # noqa: F811
    with chromium.new_context(base_url=server.url) as context:
        page, problems, ours = context.new_page(), [], (server.url, provider.url)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda message: problems.extend([message.text] * (message.type == "error")))
        page.on("request", lambda sent: problems.extend([sent.url] * (not sent.url.startswith(ours))))
        yield page
    assert problems == []


def through_provider(page, subject):
    page.get_by_role("button", name="Continue with Acme ID").click()
    page.get_by_label("Subject").fill(subject)
    page.get_by_role("button", name="Go on").click()


@pytest.mark.slow_on_postgres
def test_an_owner_joins_their_account_and_maps_a_group_and_a_newcomer_follows_a_link(page, live, server, provider):
    owner = with_password(live.member("owner"))
    page.goto("/admin/sso/groupmapping/")
    through_provider(page, provider.person("ada", email=owner.email))
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Map a group").click()
    page.get_by_label("Group").fill("bakers")
    page.get_by_label("Where", exact=True).select_option(live.project.id)
    page.get_by_role("button", name="Map a group").click()
    expect(page.get_by_role("status")).to_contain_text("at their next sign-in")

    page.context.clear_cookies()
    code = invitations.create(live.access, "grace@example.com", "viewer")
    page.goto(f"/join?code={code}")
    through_provider(page, provider.person("grace", groups=["bakers"]))
    page.get_by_role("button", name="Join").click()
    expect(page.get_by_role("status")).to_contain_text("You have joined")
    assert live.project.roles.get().membership.user.email == "grace@example.com"
    assert not [secret for secret in [*provider.issued(), CLIENT["CLIENT_SECRET"], code] if secret in server.log]


@pytest.mark.slow_on_postgres
@pytest.mark.parametrize("options", [[], ["--device"]])
def test_orun_auth_login_goes_through_it(orun, page, live, provider, options):  # noqa: F811
    mappings.create(live.access, "bakers", "builder")
    process, printed = orun.start("auth", "login", "--no-link", *options), ""
    try:
        while not (url := re.search(r"http://\S+/cli/\S+", printed)):
            printed += (line := process.stdout.readline())
            assert line, printed
        page.goto(url[0])
        through_provider(page, provider.person("ada", groups=["bakers"]))
        if options:
            page.get_by_label("Code").fill(re.search(r"Code: (\S+)", printed)[1])
            page.keyboard.press("Enter")
        page.get_by_role("button", name="Approve").click()
        assert "logged in as ada@example.com" in output_of(process)
    finally:
        process.kill()
    assert "acme/bakery" in orun("cloud", "link", "--workspace", "acme")


@pytest.mark.slow_on_sqlite
def test_sign_ins_at_one_moment_leave_an_owner(server, live, provider):
    mappings.create(live.access, "owners", "owner")

    def up_to_the_callback(subject, groups):
        browser = httpx.Client(base_url=server.url, verify=False)
        browser.get(START)
        left = browser.post(START, data={"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
        return browser, provider.answer(left.headers["Location"], provider.person(subject, groups=groups))

    def come_back(trip):
        with closing(trip[0]) as browser:
            return browser.get(trip[1]).status_code

    for groups, owners in [(["owners"], 3), ([], 1)] * 2:
        trips = [up_to_the_callback(subject, groups) for subject in ("ada", "grace", "lin")]
        with ThreadPoolExecutor(3) as pool:
            assert set(pool.map(come_back, trips)) == {302}
        assert (Membership.objects.filter(role="owner").count(), User.objects.count()) == (owners, 3)
