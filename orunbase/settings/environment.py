"""Reading the ORUNBASE_* variables, with one clear error for each mistake."""

import io
import ipaddress
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dotenv.parser
import environ
import idna
from django.core.exceptions import ImproperlyConfigured
from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from orunbase.core import units

MIN_KEY_LENGTH = 32
_DEFAULT_PORTS = {"http": 80, "https": 443}


def _read_file(path: str) -> None:
    try:
        content = Path(path).expanduser().read_text("utf-8-sig")
    except (OSError, UnicodeError) as failure:
        cause = failure.strerror if isinstance(failure, OSError) else "it is not UTF-8"
        raise ImproperlyConfigured(f"Cannot read ORUNBASE_ENV_FILE, {path}: {cause}.") from None
    for line in dotenv.parser.parse_stream(io.StringIO(content)):
        if line.error or (line.key and line.value is None):
            # A line's position is that of the blank ones before it.
            number = line.original.line + re.split(r"\S", line.original.string)[0].count("\n")
            raise ImproperlyConfigured(f"Line {number} of {path} is not NAME=value.")
    dotenv.load_dotenv(stream=io.StringIO(content), interpolate=False)


# What `serve` hands to each generation, so that the file is read afresh.
WITHOUT_THE_FILE = dict(os.environ)
if _file := os.environ.get("ORUNBASE_ENV_FILE", "").strip():
    _read_file(_file)


NAMES_READ = {"ORUNBASE_ENV_FILE"}  # so that `doctor` can tell a misspelt one


def text(name: str, default: str = "") -> str:
    NAMES_READ.add(f"ORUNBASE_{name}")
    return os.environ.get(f"ORUNBASE_{name}", "").strip() or default


def unquoted(name: str, default: str = "") -> str:
    """Docker's --env-file keeps the quotes that a shell would drop. Not for a key, which would become another."""
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", text(name)).strip() or default


def _items(value: str) -> list[str]:
    return value.replace(",", " ").split()


def choice(name: str, default: str, *others: str) -> str:
    value = unquoted(name, default).lower()
    if value not in (default, *others):
        raise ImproperlyConfigured(f"ORUNBASE_{name} must be one of {', '.join((default, *others))}, not {value!r}.")
    return value


def keys(name: str) -> list[str]:
    given = _items(text(name))
    if any(len(key) < MIN_KEY_LENGTH for key in given):
        raise ImproperlyConfigured(
            f"Each key in ORUNBASE_{name} must be at least {MIN_KEY_LENGTH} characters. "
            "`openssl rand -hex 32` makes one."
        )
    return given


def networks(name: str) -> list[str]:
    try:
        return [str(ipaddress.ip_network(item, strict=False)) for item in _items(unquoted(name))]
    except ValueError as mistake:
        raise ImproperlyConfigured(f"ORUNBASE_{name} takes IP addresses or networks: {mistake}.") from None


def number(name: str, default: int, *, minimum: int) -> int:
    value = unquoted(name, str(default))
    if not value.isdecimal() or int(value) < minimum:
        raise ImproperlyConfigured(f"ORUNBASE_{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def size(name: str) -> int:
    if (byte_count := units.parse_size(value := unquoted(name, "0"))) is None:
        raise ImproperlyConfigured(f"ORUNBASE_{name} must be {units.SIZE_HINT}, not {value!r}.")
    return byte_count


def host(name: str, default: str) -> str:
    return re.sub("^https?://", "", unquoted(name, default).lower()).rstrip("/")


def web_address(name: str, default: str = "") -> str:
    value = unquoted(name, default)
    if value and not value.lower().startswith(("http://", "https://")):
        raise ImproperlyConfigured(f"ORUNBASE_{name} must start with https:// or http://.")
    return value


def origin(name: str) -> str:
    """As a browser writes it in its Origin header: in lower case and ASCII, and with no default port."""
    if not (value := unquoted(name).rstrip("/")):
        return ""
    wrong = ImproperlyConfigured(f"ORUNBASE_{name} must be a scheme and a host, like https://state.example.com.")
    try:
        parts = urlsplit(value)
        hostname, port = parts.hostname or "", parts.port
        hostname = hostname if hostname.isascii() else idna.encode(hostname, uts46=True).decode()
    except ValueError:
        raise wrong from None
    has_more = parts.path or parts.query or parts.fragment or parts.username
    if parts.scheme not in _DEFAULT_PORTS or not re.fullmatch(r"[\w.:-]+", hostname) or has_more:
        raise wrong
    address = f"{parts.scheme}://[{hostname}]" if ":" in hostname else f"{parts.scheme}://{hostname}"
    return address if port in (None, _DEFAULT_PORTS[parts.scheme]) else f"{address}:{port}"


def database(data_dir: Path) -> dict[str, Any]:
    url = unquoted("DATABASE_URL")
    if not url:
        return {
            "ENGINE": "orunbase.core.backends.sqlite",
            "NAME": str(data_dir / "orunbase.sqlite3"),
            "CONN_MAX_AGE": None,
            "OPTIONS": {"timeout": 120},
        }
    # The URL holds a password, so no message repeats it.
    wrong = ImproperlyConfigured(
        "ORUNBASE_DATABASE_URL must look like postgres://user:password@host:5432/name, "
        "with special characters in the password percent-encoded. Leave it unset for SQLite."
    )
    if not url.lower().startswith(("postgres://", "postgresql://")):
        raise wrong
    try:
        config = environ.Env.db_url_config(url, engine="orunbase.core.backends.postgresql")
        if "," in config["HOST"]:
            # django-environ gives a host that has no port another's.
            hosts = conninfo_to_dict(f"postgres://{urlsplit(url).netloc.rpartition('@')[2]}")
            config |= {"HOST": hosts["host"], "PORT": hosts.get("port", "")}
    except (ValueError, ProgrammingError):
        raise wrong from None
    if not config.get("NAME"):
        raise wrong
    options = {"connect_timeout": 5, "application_name": "orunbase", "target_session_attrs": "read-write"}
    return {**config, "CONN_MAX_AGE": None, "OPTIONS": options | config.get("OPTIONS", {})}
