"""The agent-coord CLI's own integration suite, and the protocol with plain curl."""

import json
import os
import subprocess

import pytest

from tests.records.helpers import CLAIM, Agent
from tests.support.programs import require


def test_the_clients_own_suite_passes(live, server):
    folder = os.environ.get("AGENT_COORD_DIR") or pytest.skip("AGENT_COORD_DIR does not name a checkout of the client")
    first, second, mirrored = (
        f"claims/shakacode/{name}" for name in ("api.json", "scoped-secondary", "mirrored-delete")
    )
    both = [mirrored, f"archive/{mirrored}"]
    env = {
        "AGENT_COORD_API_URL": server.url,
        "AGENT_COORD_API_TOKEN": Agent(live).token,
        "SCOPED_CLAIM_PREFIX": first,
        "SCOPED_SECONDARY_CLAIM_PREFIX": second,
        "SCOPED_AGENT_COORD_API_TOKEN": Agent(live, [first, second], [first], name="scoped").token,
        "ARCHIVE_AGENT_COORD_API_TOKEN": Agent(live, ["archive"], ["archive"]).token,
        "MIRRORED_CLAIM_PREFIX": mirrored,
        "MIRRORED_AGENT_COORD_API_TOKEN": Agent(live, both, both).token,
    }
    command = [require("ruby"), "test/http_backend_integration_test.rb"]
    result = subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "11 runs" in result.stdout
    assert "0 failures, 0 errors, 0 skips" in result.stdout


def test_a_claim_is_made_and_released_with_curl(live, server):
    bearer = f"Authorization: Bearer {Agent(live).token}"

    def curl(path, *options):
        command = [
            require("curl"),
            "-sS",
            "--fail-with-body",
            "--noproxy",
            "*",
            "-H",
            bearer,
            *options,
            server.url + path,
        ]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    assert curl("/v1/health") == {"status": "ok"}
    curl(f"/v1/state/{CLAIM}", "-X", "PUT", "-H", "If-None-Match: *", "-d", '{"data":{"status":"active"}}')
    version = curl(f"/v1/state/{CLAIM}")["version"]
    curl(f"/v1/state/{CLAIM}", "-X", "PUT", "-H", f"If-Match: {version}", "-d", '{"data":{"status":"released"}}')
    (entry,) = curl("/v1/state", "-G", "--data-urlencode", "prefix=claims/acme/shop", "-d", "limit=100")["entries"]
    assert (entry["data"], entry["version"]) == ({"status": "released"}, 2)
