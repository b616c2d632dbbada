"""`api` is a client at a project's /state."""

import secrets
from datetime import timedelta

from orunbase.core import clock
from state.objects.models import StoredObject
from tests.catalog.helpers import advance
from tests.objects.helpers import swap_ref
from tests.runs.helpers import run_body, start_run
from tests.support.http import data


def collect(api, **body):
    return data(api.post("/gc/collect", json={"dryRun": False, **body}))["result"]


def report(api):
    return data(api.get("/gc/report"))["report"]


def age(days=30, **criteria):
    StoredObject.objects.filter(**criteria).update(touched_at=clock.now() - timedelta(days=days))


def _by_ref(api, digest):
    return swap_ref(api, secrets.token_hex(8), digest)


def _by_plan(api, digest):
    return api.post("/runs", json=run_body(api, {"a": []}, planDigest=digest))


def _by_result(api, digest):
    run = start_run(api, {"a": []})
    run.claim("a")
    return run.complete("a", resultDigest=digest)


# Each takes a client and a digest, and returns the response.
ROOT_MAKERS = {"ref": _by_ref, "head": advance, "plan": _by_plan, "result": _by_result}
