"""A small file system of its own, which can be filled."""

import errno
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import missing


@contextmanager
def small_disk(size="1500m"):
    with tempfile.TemporaryDirectory(prefix="orunbase-disk-") as folder:
        command = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
        if refusal := subprocess.run(command, capture_output=True, text=True).stderr:
            missing(f"A disk to fill could not be mounted: {refusal.splitlines()[0]}")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    filler = disk / "filler"
    try:
        with filler.open("wb", buffering=0) as file:
            while shutil.disk_usage(disk).free:
                try:
                    file.write(bytes(min(2**24, shutil.disk_usage(disk).free)))
                except OSError as failure:
                    if failure.errno != errno.ENOSPC:
                        raise
        yield
    finally:
        filler.unlink()
