"""One spelling for each git remote. A remote may hold a password, so no message repeats any of it."""

import re
from urllib.parse import quote, unquote

from orunbase.core import errors

MAX_INPUT = 1024
MAX_OUTPUT = 512

_AZURE = "dev.azure.com"
_VISUAL_STUDIO = ".visualstudio.com"
_HOST_ALIASES = {"ssh.github.com": "github.com", "ssh.dev.azure.com": _AZURE, "vs-ssh.visualstudio.com": _AZURE}
_AZURE_FILLERS = {"v3", "defaultcollection", "_git", "_ssh", "_optimized", "_full"}

_HOST = r"(?:[^/]*@)?(?P<host>[a-z0-9][a-z0-9._-]*)"
# An @ after the host is refused: it is the end of a password that has a / in it.
_PATH = r"(?P<path>[^@?#]*)(?:[?#][^@]*)?"
_URL = re.compile(rf"(?!file:)[a-z][a-z0-9+.-]*://{_HOST}(?::[0-9]*)?/{_PATH}")
_SCP_OR_BARE = re.compile(rf"{_HOST}[:/]{_PATH}")
_SUFFIX = re.compile(r"(\.git|/)+$")


def _refusal(message: str = "") -> errors.ApiError:
    usual = "Must be a git remote with a host, an owner and a repository, like git@github.com:acme/shop.git."
    return errors.invalid("remoteUrl", message or usual)


def _recoded(segment: str) -> str:
    try:
        text = unquote(segment, errors="strict")
    except UnicodeError:
        raise _refusal() from None
    if not text.isprintable():
        raise _refusal()
    return quote(text.lower(), safe="").lower()


def normalise(remote: str) -> str:
    """`host/owner/repository`, without the scheme, credentials, port and `.git`."""
    if len(remote) > MAX_INPUT:
        raise _refusal(f"Must be at most {MAX_INPUT} characters.")
    remote = remote.strip().lower()
    parts = (_URL if "://" in remote else _SCP_OR_BARE).fullmatch(remote)
    if not parts:
        raise _refusal()
    host = _HOST_ALIASES.get(parts["host"], parts["host"])
    path = _SUFFIX.sub("", "/".join(map(_recoded, parts["path"].split("/"))))
    segments = [segment for segment in path.split("/") if segment]
    if host.endswith(_VISUAL_STUDIO):
        host, segments = _AZURE, [host.removesuffix(_VISUAL_STUDIO), *segments]
    if host == _AZURE:
        segments = _SUFFIX.sub("", "/".join(part for part in segments if part not in _AZURE_FILLERS)).split("/")
    if len(segments) < 2 or {".", ".."} & set(segments):
        raise _refusal()
    if host == _AZURE and len(segments) == 2:
        # Azure leaves out a project that has its repository's name.
        segments.append(segments[-1])
    normal = "/".join([host, *segments])
    if len(normal) > MAX_OUTPUT:
        raise _refusal(f"Must be at most {MAX_OUTPUT} characters without its scheme and credentials.")
    return normal
