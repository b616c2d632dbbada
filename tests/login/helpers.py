"""The CLI's side of a login, and a person's browser."""

from urllib.parse import urlsplit

from django.conf import settings
from django.test import Client

from tests.support.http import data


class Browser(Client):
    """Signed in to the console, with CSRF checks on."""

    def __init__(self, user):
        super().__init__(enforce_csrf_checks=True)
        self.force_login(user, "django.contrib.auth.backends.ModelBackend")

    def submit(self, url, **fields):
        """Post to this URL, with the CSRF token that an earlier page gave."""
        path = urlsplit(url)._replace(scheme="", netloc="").geturl()
        self.get("/cli/device")
        return self.post(path, {"csrfmiddlewaretoken": self.cookies[settings.CSRF_COOKIE_NAME].value, **fields})


class Attempt:
    def __init__(self, api, flow, host="laptop"):
        self.api, self.on_device = api, flow == "device"
        path = "/v1/auth/cli/device/start" if self.on_device else "/v1/auth/cli/start"
        self.started = data(api.post(path, json={"host": host}), 201)
        self.url = self.started["verificationUrl" if self.on_device else "authorizeUrl"]

    def decide(self, browser, decision="approve"):
        return browser.submit(self.url, code=self.started.get("userCode", ""), decision=decision)

    def poll(self, api=None):
        api = api or self.api
        if self.on_device:
            return api.post("/v1/auth/cli/device/poll", json={"deviceCode": self.started["deviceCode"]})
        return api.post("/v1/auth/cli/token", json={"grantType": "cli_code", "cliCode": self.started["cliCode"]})

    def is_pending(self):
        reply = self.poll()
        if self.on_device:
            return data(reply) == {"status": "pending", "error": "authorization_pending"}
        return (reply.status_code, reply.json()["error"]["code"]) == (400, "validation_failed")

    def session(self):
        answer = data(self.poll())
        assert not self.on_device or answer["status"] == "complete"
        return answer["session"] if self.on_device else answer


def log_in(api, user):
    attempt = Attempt(api, "browser")
    attempt.decide(Browser(user))
    return attempt.session()


def refresh(api, session):
    return api.post("/v1/auth/cli/token", json={"grantType": "refresh_token", "refreshToken": session["refreshToken"]})


def works(api, session):
    status = api.get("/v1/auth/profile", headers={"Authorization": f"Bearer {session['accessToken']}"}).status_code
    assert status in (200, 401)
    return status == 200
