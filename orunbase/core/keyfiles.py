"""Private files in the data folder."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def make_private_folder(path: Path) -> Path:
    if not path.parent.exists():
        make_private_folder(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_private(path: Path, text: str, *, replace: bool = True) -> None:
    """Write a file of mode 0600 durably. No reader sees half of it."""
    with tempfile.NamedTemporaryFile("w", dir=make_private_folder(path.parent), delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    if replace:
        os.replace(draft.name, path)
    else:
        with suppress(FileExistsError):
            os.link(draft.name, path)
        os.unlink(draft.name)
    sync_folder(path.parent)


def read_or_generate(path: Path) -> str:
    """The key in this file. Processes that race to make it all end up with the same one."""
    if not path.exists():
        write_private(path, secrets.token_hex(32) + "\n", replace=False)
    return path.read_text().strip()
