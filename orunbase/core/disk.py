"""The room that is left on the data folder's disk, and a reserve with which to get out of a full one.

SQLite needs room even to delete. So `serve` keeps a file that holds nothing, which only a command gives up.
"""

import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from orunbase.core import sql
from orunbase.core.keyfiles import open_private
from orunbase.core.units import MIB

logger = logging.getLogger(__name__)

FULL_BYTES = 4 * MIB  # less may not do for one transaction
KEPT_FREE_BYTES = 64 * MIB  # from blobs, for the database, which leases need
# For large files, as a commit on the same disk waits behind all that one sync writes.
SYNCED_EVERY_BYTES = 8 * MIB

_last_logged = (False, False)


def free_bytes() -> int:
    return shutil.disk_usage(settings.DATA_DIR).free


def is_full() -> bool:
    return free_bytes() < FULL_BYTES


def is_low() -> bool:
    """Under a tenth of the disk is free, though 256 MiB is little on any disk, and 10 GiB plenty."""
    usage = shutil.disk_usage(settings.DATA_DIR)
    return usage.free < min(max(usage.total // 10, 256 * MIB), 10 * 1024 * MIB)


def warning() -> str:
    if not is_low():
        return ""
    state = "is full" if is_full() else f"has only {free_bytes() // MIB:,} MiB free"
    return f"The disk of {settings.DATA_DIR} {state}. Enlarge it, or set retention and run `orunbase gc --delete`."


def log_changes() -> None:
    global _last_logged
    if (state := (is_low(), is_full())) != _last_logged:
        logger.warning("%s", warning() or "The disk has room again.")
        _last_logged = state


def _reserve() -> Path:
    return Path(settings.DATA_DIR, "reserve")


def keep_reserve() -> None:
    size = settings.DISK_RESERVE_MIB * MIB
    if not sql.POSTGRES and free_bytes() > size + 2 * KEPT_FREE_BYTES:
        # Some file systems cannot set room aside.
        with open(open_private(_reserve()), "rb+") as file, suppress(OSError):
            if file.seek(0, os.SEEK_END) != size:
                file.truncate(0)
                os.posix_fallocate(file.fileno(), 0, size)


def draw_on_reserve() -> None:
    """Half of it, as a running server may use that up before the next command."""
    with suppress(OSError):
        if is_full():
            os.truncate(_reserve(), _reserve().stat().st_size // 2)
