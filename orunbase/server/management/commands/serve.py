import argparse
import asyncio
import json
import logging
import os
import resource
import secrets
import shutil
import socket
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from orunbase.core import commands
from orunbase.core.keyfiles import make_private_folder
from orunbase.core.units import MIB
from orunbase.server.processes import control, cores, orders, stores
from orunbase.server.processes.supervisor import Supervisor
from orunbase.settings import environment

logger = logging.getLogger("orunbase.server")

# With more, two nodes could want more connections than PostgreSQL allows by default.
MAX_DEFAULT_WORKERS = 4
# Left alone, glibc gives each thread a heap, puts blocks of up to 32 MiB there, and keeps the room that they took.
ALLOCATOR = {"MALLOC_ARENA_MAX": 1, "MALLOC_MMAP_THRESHOLD_": 4 * MIB, "MALLOC_TRIM_THRESHOLD_": 8 * MIB}


def default_workers() -> int:
    return min(len(cores.usable()), MAX_DEFAULT_WORKERS)


class Command(commands.Command):
    help = "Serve the API and the console."
    migrates = checks_database = False  # each generation sees to both, once the port is ours

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument(
            "--workers", type=int, default=default_workers(), metavar="N", help="processes (default: %(default)s)"
        )
        parser.add_argument("--reloading", action="store_true", help=argparse.SUPPRESS)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["workers"] < 1:
            raise CommandError("--workers must be at least 1.")
        if descriptors := os.environ.get(orders.DESCRIPTORS):
            from orunbase.server.processes.generation import Generation  # here, as the supervisor serves no request

            stores.refuse_a_move()
            Generation(descriptors).run(options["workers"], reloading=options["reloading"])
        else:
            _supervise(options["host"], options["port"], options["workers"])


def _supervise(host: str, port: int, workers: int) -> None:
    listener = _listen(host, port)
    port = listener.getsockname()[1]
    make_private_folder(settings.DATA_DIR)
    _allow_many_files()
    # Only named here: the settings make it if metrics are on. In memory, as a full disk kills whoever writes to a
    # mapped file.
    counts = Path(os.environ.get("TMPDIR", "/dev/shm"), f"orunbase-metrics-{secrets.token_hex(16)}")
    env = environment.WITHOUT_THE_FILE | {
        **{name: os.environ.get(name, str(value)) for name, value in ALLOCATOR.items()},
        "ORUNBASE_LISTEN_URL": f"http://{f'[{host}]' if ':' in host else host}:{port}",
        "ORUNBASE_METRICS_FOLDER": str(counts),
        orders.STORES: json.dumps(stores.current()),
    }
    command = [*_program(), "serve", "--workers", str(workers)]
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, counts, ignore_errors=True)
        try:
            commands = stack.enter_context(control.listening(port))
        except OSError as failure:
            logger.warning("The data folder takes no socket, so only SIGHUP can reload this server: %s", failure)
            commands = None
        if status := asyncio.run(Supervisor(listener, partial(_listen, host, port), command, env).run(commands)):
            sys.exit(status)


def _program() -> list[str]:
    """The installed script names its own Python, so a link to it may be turned to another release's."""
    if Path(sys.argv[0]).name == "orunbase":
        return sys.argv[:1]
    return [sys.executable, *sys.orig_argv[1 : 1 - len(sys.argv)]]


def _allow_many_files() -> None:
    """Every waiting request is an open file, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2**16 if hard == resource.RLIM_INFINITY else hard
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except (OSError, OverflowError) as failure:
        raise CommandError(f"Choose another --host or --port. Cannot listen on {host} port {port}: {failure}") from None
