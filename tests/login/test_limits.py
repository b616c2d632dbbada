from django.test import Client

from orunbase.accounts.models import RateCounter
from tests.login.helpers import Attempt, Browser, log_in, refresh
from tests.support.http import all_at_once, data, error


def test_all_workers_share_the_limit_on_starts(live):
    apis, paths = [live.connect() for _ in range(36)], ["/v1/auth/cli/start", "/v1/auth/cli/device/start"]
    # No proxy is trusted, so the header changes nothing.
    replies = all_at_once(36, lambda n: apis[n].post(paths[n % 2], headers={"X-Forwarded-For": f"192.0.2.{n}"}))
    assert sorted(reply.status_code for reply in replies) == [201] * 30 + [429] * 6
    assert all(1 <= int(reply.headers["Retry-After"]) <= 60 for reply in replies if reply.status_code == 429)


def test_starts_are_counted_for_each_address_and_minute(db, wait):
    def start(address):
        return Client(REMOTE_ADDR=address).post("/v1/auth/cli/start", {}, "application/json").status_code

    for _ in range(2):
        assert [start("192.0.2.1") for _ in range(31)] == [201] * 30 + [429]
        assert start("192.0.2.2") == 201
        wait(seconds=60)


def test_polls_are_counted_for_each_code(anonymous):
    hasty, patient = Attempt(anonymous, "device"), Attempt(anonymous, "device")
    assert all(hasty.is_pending() for _ in range(60))
    error(hasty.poll(), 429, "rate_limited")
    assert patient.is_pending()


def test_guesses_at_a_user_code_are_counted_for_each_person(acme, anonymous, person):
    attempt, browser = Attempt(anonymous, "device"), Browser(person)
    assert {browser.submit(attempt.url, code="AAAA-AAAA").status_code for _ in range(10)} == {404}
    refused = attempt.decide(Browser(person))
    assert (refused.status_code, "Retry-After" in refused) == (429, True)
    assert attempt.decide(Browser(acme.member())).status_code == 200


def test_failed_refreshes_count_and_a_limited_one_spends_nothing(anonymous, person, wait):
    session, unknown = log_in(anonymous, person), {"refreshToken": "unknown"}
    error(refresh(anonymous, unknown), 401, "unauthenticated")
    RateCounter.objects.update(attempts=599)
    error(refresh(anonymous, unknown), 401, "unauthenticated")
    error(refresh(anonymous, session), 429, "rate_limited")
    wait(minutes=2)
    data(refresh(anonymous, session))
