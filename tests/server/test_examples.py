"""Each example of the API reference is taken from its page and run by a shell, with curl, against seeded data."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.db import transaction

from catalog.models import Doc, Head
from links.oidc import keys
from orunbase.accounts import invitations
from orunbase.accounts.models import Login
from orunbase.server import echo
from orunbase.server.reference import routes
from state.secrets.models import Secret
from tests.environments.helpers import Approver
from tests.links import github, seed
from tests.login.helpers import Attempt, log_in
from tests.objects.helpers import ChunkedUpload, digest_of, put_object
from tests.records.helpers import Agent
from tests.runs.helpers import start_run
from tests.support.http import data
from tests.support.programs import require
from tests.support.routes import seed_everything

pytestmark = pytest.mark.one_database

CONTENT = json.dumps(github.push()).encode()


class Front(BaseHTTPRequestHandler):
    """Hands curl's request to the application in the test's own transaction, so that each example can be undone."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.reply = self.server.api.request(
            self.command, self.path, headers=dict(self.headers), content=body
        )
        self.send_response_only(reply.status_code)
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer


class Reader:
    """Someone who copies examples from the reference, and sets the variables that its pages ask for."""

    def __init__(self, tenant, client, front, file, issuer):
        self.tenant, self.client, self.front, self.issuer = tenant, client, front, issuer
        seeded, self.person = seed_everything(tenant), Approver(tenant, "owner", "reader").user
        session = log_in(front.api, self.person)
        file.write_bytes(CONTENT)
        self.usual = {name.upper(): str(value) for name, value in seeded.items()} | {
            "ORUN_BACKEND_URL": f"http://127.0.0.1:{front.server_port}",
            "ORUN_TOKEN": tenant.admin_key,
            "ORUN_WORKSPACE": "acme",
            "ORUN_PROJECT": "bakery",
            "ACCESS_TOKEN": session["accessToken"],
            "REFRESH_TOKEN": session["refreshToken"],
            "LOGIN_ID": Login.objects.get(user=self.person).id,
            "DEVICE_CODE": Attempt(front.api, "device").started["deviceCode"],
            "AGENT_COORD_API_TOKEN": Agent(tenant).token,
            "ORUNBASE_METRICS_TOKEN": "for-metrics",
            "DOCTOR_TOKEN": echo.new_token(),
            "ENVIRONMENT": "staging",
            "FILE": str(file),
            "DIGEST": put_object(tenant.state, CONTENT),
            "ISSUER": seed.ISSUER,
            "REMOTE_URL": "git@github.com:acme/bakery.git",
            "VERSION": "1",
        }

    def own_values(self, name):
        """For the routes that want another row than the one that is seeded for all."""
        tenant, level = self.tenant, name.rpartition("_")[2]
        if name.startswith("Secrets_"):
            scope = {"organization": "workspace"}.get(level, level)
            return {"SECRET_ID": Secret.objects.filter(scope=scope).earliest("created_at").id}
        if name.startswith("Webhook") and "_enable_" in name:
            self.run(name.replace("enable", "disable"))
        if name.endswith("Verbs_claim"):
            return {"RUN_ID": start_run(tenant.state, {"new": []}).id, "JOB_ID": "new"}
        match name:
            case "Acceptance_create":
                newcomer = tenant.member("viewer")
                newcomer.memberships.all().delete()
                code = invitations.create(tenant.access, newcomer.email, "viewer")
                return {"INVITATION_CODE": code, "ACCESS_TOKEN": tenant.access_token(newcomer)}
            case "GitHubWebhook_create":
                return {"WEBHOOK_SECRET": data(self.run("ProjectLinks_webhook_secret"))["secret"]}
            case "OidcExchange_create":
                return {"OIDC_TOKEN": self.issuer.token()}
            case "JobSecrets_resolve":
                self.run("Secrets_create_environment")
            case "ProjectMembers_destroy":
                self.run("ProjectMembers_update")
            case "OneEnvironment_protection" | "OneEnvironment_unprotect":
                return {"ENVIRONMENT": "production"}
            case "NamedEnvironment_destroy":
                return {"ENVIRONMENT": "dev"}
            case "OneRecord_update":
                return {"RECORD_PATH": "heartbeats/new.json"}
            case "Refs_update":
                return {"REF_NAME": "new"}
            case "Runs_create":
                return {"DIGEST": put_object(tenant.state, b'{"jobs": []}', "plan")}
            case "ProjectCatalog_advance":
                return {"DIGEST": Head.objects.earliest("id").digest}
            case "OrganizationCatalog_doc":
                return {"DIGEST": Doc.objects.earliest("id").digest}
            case "Uploads_start" | "Uploads_put_part" | "Uploads_complete":
                upload = ChunkedUpload(tenant.state, digest_of(b"new"))
                data(upload.part(1, b"new"))
                return {"DIGEST": digest_of(b"new"), "UPLOAD_ID": upload.id}
            case "TerraformState_create" | "TerraformState_update" | "TerraformState_partial_update":
                return {"TFSTATE_NAME": "new/staging"}
            case "TerraformState_destroy":
                self.run("TerraformState_create")
                return {"TFSTATE_NAME": "new/staging"}
        return {}

    def run(self, name):
        page = self.client.get("/api", {"route": name}).text
        command = unescape(re.search("<pre[^>]*>(.*?)</pre>", page, re.DOTALL)[1])
        told = re.findall(r"export (\w+)=", page) + re.findall(r"<tr><td[^>]*><code>([A-Z_]+)</code></td>", page)
        values = self.usual | self.own_values(name)
        env = {"PATH": os.environ["PATH"]} | {variable: values[variable] for variable in told}
        self.front.reply = None
        with ThreadPoolExecutor(1) as pool:
            shell = pool.submit(subprocess.run, ["sh", "-uc", command], env=env, capture_output=True, timeout=60)
            while not (self.front.reply or shell.done()):
                self.front.handle_request()
        assert (shell.result().returncode, shell.result().stderr) == (0, b""), name
        return self.front.reply


def test_every_route_has_an_example_that_succeeds(acme, anonymous, client, settings, tmp_path):
    require("curl"), require("openssl")
    failures = {}
    with HTTPServer(("127.0.0.1", 0), Front) as front, github.Issuer() as issuer:
        front.api, front.timeout = anonymous, 0.1
        settings.OIDC_ISSUER, settings.METRICS_TOKEN = issuer.url, "for-metrics"
        keys.signing_keys.cache_clear()
        reader = Reader(acme, client, front, tmp_path / "a file", issuer)
        for name in routes.by_name():
            seeded = transaction.savepoint()
            reply = reader.run(name)
            # A claim that is refused, and a delivery that is passed over, have a status of success too.
            if not reply.is_success or re.search('"(claimed|recorded)":false', reply.text):
                failures[name] = f"{reply.status_code} {reply.text[:300]}"
            transaction.savepoint_rollback(seeded)
    assert failures == {}
