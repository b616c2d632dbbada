"""Django settings. docs/settings.md describes the variables that they read."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import lazy

from orunbase.core.keyfiles import read_or_generate
from orunbase.settings import environment as env
from orunbase.settings.console import *  # noqa: F403
from orunbase.settings.console import CONSOLE_APPS, CONSOLE_MIDDLEWARE
from orunbase.settings.mail import *  # noqa: F403
from orunbase.settings.sso import *  # noqa: F403
from orunbase.settings.storage import storages

django_stubs_ext.monkeypatch()

DATA_DIR = Path(env.text("DATA_DIR", "orunbase-data")).expanduser().resolve()
LEASE_SECONDS = env.number("LEASE_SECONDS", 60, minimum=1)
# Longer than Go's clients keep an idle connection (90 s), so that a claim never meets a closing one.
KEEP_ALIVE_SECONDS = env.number("KEEP_ALIVE_SECONDS", 120, minimum=1)
MAX_HOLD_SECONDS = env.number("MAX_HOLD_SECONDS", 0, minimum=0)
STALL_SECONDS = env.number("STALL_SECONDS", 60, minimum=1)
GC_MIN_GRACE_SECONDS = env.number("GC_MIN_GRACE_SECONDS", 3600, minimum=0)
SERVER_AUDIT_RETENTION_DAYS = env.number("SERVER_AUDIT_RETENTION_DAYS", 0, minimum=0)
MAX_OBJECT_BYTES = env.number("MAX_OBJECT_BYTES", 2**30, minimum=1)
DISK_RESERVE_MIB = env.number("DISK_RESERVE_MIB", 64, minimum=0)
MASTER_KEYS = env.keys("MASTER_KEYS")
OIDC_ISSUER = env.web_address("OIDC_ISSUER", "https://token.actions.githubusercontent.com")
OIDC_REPO_HOST = env.host("OIDC_REPO_HOST", "github.com")
# What the upper layers do for an issuer's JWT: at its first use, to list its projects, and once expired.
JWT_SIGN_IN = "links.oidc.bearers.sign_in"
JWT_PROJECTS = "links.oidc.bearers.projects_for"
JWT_GRACE = "state.runs.grace.require"
TRUSTED_PROXIES = env.networks("TRUSTED_PROXIES")
WEBHOOK_ALLOWED_NETWORKS = env.networks("WEBHOOK_ALLOWED_NETWORKS")
METRICS_TOKEN = env.text("METRICS_TOKEN")
if METRICS_TOKEN and (_counts := env.text("METRICS_FOLDER")):
    # Where the workers of `serve` share their counts. prometheus_client reads the variable as it is imported.
    try:
        Path(_counts).mkdir(0o700, exist_ok=True)
    except OSError as _failure:
        raise ImproperlyConfigured(f"Metrics need a temporary folder. Mount one, or set TMPDIR: {_failure}") from None
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = _counts
TOKEN_REQUESTS_PER_MINUTE = env.number("TOKEN_REQUESTS_PER_MINUTE", 0, minimum=0)
QUOTA_STORED_BYTES = env.size("QUOTA_STORED_BYTES")
QUOTA_RUNS_PER_DAY = env.number("QUOTA_RUNS_PER_DAY", 0, minimum=0)
# What judges new work by the quotas. It sums what several apps store, so it lies above them.
ADMIT_RUN = "state.usage.quotas.admit_run"
ADMIT_OBJECT = "state.usage.quotas.admit_object"
ORGANIZATION_CREATORS = env.choice("ORGANIZATION_CREATORS", "members", "operators", "anyone")

# `serve` passes its listening address to its workers in ORUNBASE_LISTEN_URL.
PUBLIC_URL = env.origin("PUBLIC_URL") or env.text("LISTEN_URL", "http://127.0.0.1:8000")
_public_host = (urlsplit(PUBLIC_URL).hostname or "").removesuffix(".")
if _public_host in ("0.0.0.0", "::"):
    ALLOWED_HOSTS = ["*"]
    PUBLIC_URL = f"http://localhost:{urlsplit(PUBLIC_URL).port or 80}"
else:
    ALLOWED_HOSTS = [f"[{_public_host}]" if ":" in _public_host else _public_host, "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
SECURE_HSTS_SECONDS = 30 * 86400 if SESSION_COOKIE_SECURE else 0
SILENCED_SYSTEM_CHECKS = [
    "security.W008",  # Terraform follows a redirected POST with a GET, and reports success.
    *("security.W005", "security.W021"),  # HSTS for a domain's other hosts is not this server's to decide.
]

# Lazy, so that a command which needs no key leaves no data folder behind.
SECRET_KEY_FILE = DATA_DIR / "secret.key"
SECRET_KEY = env.text("SECRET_KEY") or lazy(read_or_generate, str)(SECRET_KEY_FILE)

DATABASES = {"default": env.database(DATA_DIR)}
# For each worker. Two nodes of four workers then fit the 100 that PostgreSQL allows by default.
DATABASE_CONNECTIONS = env.number("DATABASE_CONNECTIONS", 11, minimum=5)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
STORAGES = storages(DATA_DIR)

INSTALLED_APPS = [
    "orunbase.server",
    "orunbase.console",
    "state.insights",
    "state.gc",
    "state.usage",
    "state.environments",
    "orunbase.notifications",
    "catalog",
    "state.secrets",
    "state.tfstate",
    "state.records",
    "state.runs",
    "state.policies",
    "state.deployments",
    "state.objects",
    "links",
    "orunbase.sso",
    "orunbase.workspaces",
    "orunbase.signin",
    "orunbase.outbox",
    "orunbase.accounts",
    *CONSOLE_APPS,
]
MIDDLEWARE = ["orunbase.api.middleware.api_shortcut", *CONSOLE_MIDDLEWARE]
ROOT_URLCONF = "orunbase.server.urls"
AUTH_USER_MODEL = "accounts.User"

USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"

# Each route states its own limit, which orunbase.api.bodies and the ASGI handler enforce.
DATA_UPLOAD_MAX_MEMORY_SIZE = None

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "orunbase.server.openapi.DescribedSchema",
    "NON_FIELD_ERRORS_KEY": "body",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Orunbase",
    "DESCRIPTION": "Terraform state also takes the methods LOCK and UNLOCK, which OpenAPI cannot describe.",
    "VERSION": None,
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "COMPONENT_SPLIT_PATCH": False,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "APPEND_COMPONENTS": {"securitySchemes": {name: {"type": "http", "scheme": name} for name in ("bearer", "basic")}},
    "PREPROCESSING_HOOKS": ["orunbase.server.openapi.describable"],
    "POSTPROCESSING_HOOKS": [],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "orunbase": {"level": "INFO"},
        "django": {"handlers": [], "level": "WARNING"},
        # Every request already has its line; this logger adds only tracebacks.
        "django.request": {"level": "ERROR", "filters": ["tracebacks"]},
    },
    "filters": {
        "tracebacks": {
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: record.exc_info and getattr(record, "status_code", None) != 503,
        }
    },
}
