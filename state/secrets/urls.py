from django.urls import include, path

from state.runs import converters  # noqa: F401
from state.secrets.views.leased import JobSecrets
from state.secrets.views.management import Secrets

_secrets = [
    path("secrets", Secrets.as_view({"get": "list", "post": "create"})),
    path("secrets/import", Secrets.as_view({"post": "import_many"})),
    path("secrets/syncs", Secrets.as_view({"post": "record_sync"})),
    path("secrets/<secret_id>", Secrets.as_view({"delete": "revoke"})),
    path("secrets/<secret_id>/rotate", Secrets.as_view({"post": "rotate"})),
    path("secrets/<secret_id>/versions", Secrets.as_view({"get": "versions"})),
    path("secrets/<secret_id>/reveal", Secrets.as_view({"post": "reveal"})),
]

state = [
    path("runs/<run:run_id>/secrets/resolve", JobSecrets.as_view({"post": "resolve"})),
    path("runs/<run:run_id>/output-secrets", JobSecrets.as_view({"post": "publish"})),
]
organization = [
    path("config/", include(_secrets)),
    path("projects/<project>/config/", include(_secrets)),
    path("projects/<project>/environments/<environment>/config/", include(_secrets)),
]
