"""Blobs as files, on the disk before `save` returns."""

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import FileSystemStorage

from orunbase.core.disk import KEPT_FREE_BYTES, SYNCED_EVERY_BYTES
from orunbase.core.keyfiles import create_private, make_private_folder, sync_folder
from orunbase.core.units import MIB


@lru_cache(4096)
def _sync_way_to(folder: Path, depth: int) -> None:
    """Whoever made these folders may not have synced them yet, or may have been killed first."""
    for parent in folder.parents[:depth]:
        sync_folder(parent)


def _require_room(path: Path) -> None:
    if shutil.disk_usage(path).free < KEPT_FREE_BYTES:
        raise OSError(errno.ENOSPC, f"The disk has less than {KEPT_FREE_BYTES // MIB} MiB free, and takes no blob")


class LocalStorage(FileSystemStorage):
    def _save(self, name: str, content: Any) -> str:
        path = Path(self.path(name))
        make_private_folder(path.parent)
        try:
            with open(create_private(path), "wb") as file:
                while piece := content.read(MIB):
                    _require_room(path)
                    file.write(piece)
                    if file.tell() % SYNCED_EVERY_BYTES < len(piece):
                        os.fdatasync(file.fileno())
                file.flush()
                os.fsync(file.fileno())
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        sync_folder(path.parent)
        _sync_way_to(path.parent, depth=name.count("/") + 1)
        return name

    def stream(self, name: str) -> IO[bytes]:
        return open(self.path(name), "rb")

    def walk(self, folder: str) -> Iterator[tuple[str, datetime]]:
        """Every file below the folder, with the time when it was written."""
        for parent, _, names in os.walk(self.path(folder)):
            for path in (Path(parent, name) for name in names):
                with suppress(FileNotFoundError):
                    yield str(path.relative_to(self.location)), datetime.fromtimestamp(path.stat().st_mtime, UTC)

    def drop_unfinished(self, folder: str, is_abandoned: Callable[[str, datetime], bool]) -> None:
        """Half a file is a file, which `walk` shows."""

    def check(self) -> None:
        _require_room(make_private_folder(Path(self.location)))
