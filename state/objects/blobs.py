"""Bytes that are too large for a row.

A file is durable before its row commits, and goes only after the row has. Each copy has a fresh
key, so a late removal cannot hit a new upload of the same bytes.
"""

import io
import logging
import re
import secrets
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import IO, Any

from django.apps import apps
from django.core.files import File
from django.core.files.storage import storages
from django.db import models, transaction

from orunbase.core import after_commit, sql
from orunbase.core.columns import BlobKeyField
from orunbase.core.units import KIB, MIB
from state.objects.models import BackupMarker, BlobOwner

logger = logging.getLogger(__name__)

MAX_INLINE_BYTES = 64 * KIB

_TAGGED = re.compile(r".*/[0-9a-f]{32}-([0-9a-f]{8})")


def _storage() -> Any:
    return storages["default"]


def own_tag() -> str:
    if owner := BlobOwner.objects.filter(pk=1).first():
        return owner.tag
    with transaction.atomic():
        return BlobOwner.objects.get_or_create(pk=1)[0].tag


class PiecesAsFile(io.RawIOBase):
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Fills the buffer, so that a peek sees a whole frame, and S3 gets whole parts, however the pieces are cut."""
        filled = 0
        while filled < len(buffer) and (rest := self._rest or memoryview(next(self._pieces, b""))):
            size = min(len(buffer) - filled, len(rest))
            buffer[filled : filled + size], self._rest = rest[:size], rest[size:]
            filled += size
        return filled


def put(folder: str, source: Any) -> str:
    """Store all that `source.read` gives, outside any transaction, and return the key."""
    name = secrets.token_hex(16)
    return str(_storage().save(f"{folder}/{name[:2]}/{name}-{own_tag()}", File(source)))


def stream(key: str) -> IO[bytes]:
    source: IO[bytes] = _storage().stream(key)
    return source


def pieces(source: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: source.read(MIB), b"")


def read(key: str) -> bytes:
    with stream(key) as source:
        return source.read()


def _is_own(key: str, tag: str) -> bool:
    tagged = _TAGGED.fullmatch(key)
    return not tagged or tagged[1] == tag


def written_here(folder: str) -> Iterator[tuple[str, datetime]]:
    """The keys and times of the folder's files, except those that another installation wrote."""
    tag = own_tag()
    return ((key, written_at) for key, written_at in _storage().walk(folder) if _is_own(key, tag))


def drop_unfinished(folder: str, idle_since: datetime) -> None:
    tag = own_tag()
    _storage().drop_unfinished(folder, lambda key, written_at: written_at < idle_since and _is_own(key, tag))


def check() -> None:
    """Raises OSError if the store does not answer, or has no room. It writes nothing."""
    _storage().check()


def prove_write() -> None:
    """Write a small file, read it back and remove it. Raises OSError, and needs no database."""
    content = secrets.token_bytes(KIB)
    key = _storage().save(f"probe-{secrets.token_hex(16)}", io.BytesIO(content))
    read_back = read(key)
    _storage().delete(key)
    if read_back != content:
        raise OSError("The blob store gave back other bytes than it was given.")


def key_columns() -> Iterator[tuple[type[models.Model], BlobKeyField]]:
    for model in apps.get_models():
        yield from ((model, field) for field in model._meta.fields if isinstance(field, BlobKeyField))


def discard(keys: Iterable[str]) -> None:
    """Remove files once the transaction that dropped their rows has committed. The sweep gets any that stay."""
    if keys := list(filter(None, keys)):
        after_commit.run(remove_now, keys)


def remove_now(keys: list[str]) -> int:
    """A backup that starts after this check no longer sees the rows, and so needs none of the files."""
    if BackupMarker.objects.filter(live_until__gt=sql.now()).exists():
        return 0
    for removed, key in enumerate(keys):
        try:
            _storage().delete(key)
        except OSError as failure:
            logger.warning("Some blobs were left for the sweep: %s", failure)
            return removed
    return len(keys)
