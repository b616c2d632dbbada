"""Reading the ORUNBASE_* variables, with one clear error for each mistake."""

import ipaddress
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

MIN_KEY_LENGTH = 32


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"ORUNBASE_{name}", "").strip() or default


def items(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def keys(name: str) -> list[str]:
    if any(len(key) < MIN_KEY_LENGTH for key in items(name)):
        raise ImproperlyConfigured(
            f"Each key in ORUNBASE_{name} must be at least {MIN_KEY_LENGTH} characters. "
            "`openssl rand -hex 32` makes one."
        )
    return items(name)


def networks(name: str) -> list[str]:
    try:
        return [str(ipaddress.ip_network(item, strict=False)) for item in items(name)]
    except ValueError as mistake:
        raise ImproperlyConfigured(f"ORUNBASE_{name} takes IP addresses or networks: {mistake}.") from None


def number(name: str, default: int, *, minimum: int) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < minimum:
        raise ImproperlyConfigured(f"ORUNBASE_{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def origin(name: str) -> str:
    value = text(name).rstrip("/")
    parts = urlsplit(value)
    if value and (parts.scheme not in ("http", "https") or not parts.hostname or parts.path or parts.username):
        raise ImproperlyConfigured(f"ORUNBASE_{name} must be a scheme and a host, like https://state.example.com.")
    return value


def database(data_dir: Path) -> dict[str, Any]:
    url = text("DATABASE_URL")
    if not url:
        return {
            "ENGINE": "orunbase.core.backends.sqlite",
            "NAME": str(data_dir / "orunbase.sqlite3"),
            "CONN_MAX_AGE": None,
            "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 120},
        }
    # The URL holds a password, so no message repeats it.
    wrong = ImproperlyConfigured(
        "ORUNBASE_DATABASE_URL must look like postgres://user:password@host:5432/name, "
        "with special characters in the password percent-encoded. Leave it unset for SQLite."
    )
    if not url.startswith(("postgres://", "postgresql://")):
        raise wrong
    try:
        config = environ.Env.db_url_config(url, engine="orunbase.core.backends.postgresql")
    except ValueError:
        raise wrong from None
    if not config.get("NAME"):
        raise wrong
    # Only orunbase.core.sql prepares statements; the ORM binds its parameters in the client.
    options = {"connect_timeout": 5, "prepare_threshold": 0, "application_name": "orunbase"}
    return {**config, "CONN_MAX_AGE": None, "OPTIONS": options | config.get("OPTIONS", {})}
