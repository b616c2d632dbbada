"""One HTTP client for both the in-process application and the real server."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import httpx
from django.test import Client

from orunbase.api.waiting import Wait
from orunbase.core.errors import NotYet
from tests.support import contract

# Shared, as each new one loads the middleware.
_client = Client(enforce_csrf_checks=True)


class InProcess(httpx.BaseTransport):
    def handle_request(self, request):
        headers = {name: value for name, value in request.headers.items() if not name.startswith("content-")}
        if "content-md5" in request.headers:
            headers["content-md5"] = request.headers["content-md5"]
        _client.cookies.clear()
        response = _client.generic(
            request.method,
            request.url.raw_path.decode(),
            request.read(),
            request.headers.get("content-type", "application/octet-stream"),
            headers=headers,
        )
        if isinstance(refusal := getattr(response, "refusal", None), NotYet):  # as the server's handler does
            wait([refusal.answer], refusal.seconds)
            return self.handle_request(request)
        match = response.wsgi_request.resolver_match
        if isinstance(response, Wait) and not response.content:  # nothing can change here, so its time is up at once
            request_id, response = response["X-Request-Id"], response.resume(None)
            response["X-Request-Id"] = request_id
        reply = httpx.Response(response.status_code, headers=list(response.items()), content=response.getvalue())
        contract.check(match, request.method, reply)
        return reply


class Api(httpx.Client):
    """Paths are relative to the base. A full URL, such as `api.root + "/v1/…"`, escapes it."""

    def __init__(self, base_url, token, transport):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=base_url, headers=headers, transport=transport, timeout=120, trust_env=False)
        self.token = token
        self.root = str(self.base_url.copy_with(path="/")).rstrip("/")


def data(response, status=200):
    """The envelope's data, of a reply that must have this status."""
    assert response.status_code == status, response.text
    return response.json()["data"]


def error(response, status, code):
    """The envelope's error, of a reply that must be this refusal."""
    assert response.status_code == status, response.text
    refusal = response.json()["error"]
    assert refusal["code"] == code, refusal
    return refusal


def all_at_once(count, call):
    """The results of `call(0)` to `call(count - 1)`, released together from threads."""
    barrier = threading.Barrier(count)

    def racer(index):
        barrier.wait()
        return call(index)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(racer, range(count)))
