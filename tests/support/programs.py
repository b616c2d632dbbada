"""Other programs that tests need."""

import itertools
import os
import shutil
import socket
import time
from contextlib import suppress
from pathlib import Path

import pytest

_BLOCK, _ports_tried = 200, itertools.count()


def missing(reason):
    """Skip, or in CI fail, for want of a program."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(name, path=None):
    return shutil.which(name, path=path) or missing(f"{name} is not installed")


def free_port():
    """From a block of this process's own, below the ports that the kernel gives to outgoing connections."""
    for _ in range(_BLOCK):
        port = 10_000 + os.getpid() % 100 * _BLOCK + next(_ports_tried) % _BLOCK
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("No port is free.")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(check, seconds=30, what="the condition", every=0.05):
    """Poll until `check` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(every)
    return result


def sample(name):
    """A folder of objects that the real CLI made. They are not ours to ship, so tests skip without them."""
    folder = Path(os.environ.get("ORUN_SAMPLES_DIR", "")) / name
    if "ORUN_SAMPLES_DIR" not in os.environ or not folder.is_dir():
        pytest.skip("ORUN_SAMPLES_DIR does not name a folder of objects recorded from orun")
    return folder
