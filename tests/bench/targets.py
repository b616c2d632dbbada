"""The servers under load: Orunbase, which is started here, and others that already run."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from tests.bench.wire import loopback_address
from tests.support import processes
from tests.support.installation import MANAGE, Installation, Server
from tests.support.postgres import Cluster

DATABASES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}
REFERENCE = "reference"
WORKERS = 2


def on_each(sqlite, postgres):
    return dict(zip(DATABASES.values(), (sqlite, postgres), strict=True))


def baseline_of(name):
    return f"{name}, baseline"


@dataclass(eq=False)
class Target:
    name: str
    url: str
    token: str
    pids: list  # whose CPU counts as the server's, with their children's
    database_pids: list = field(default_factory=list, kw_only=True)  # those of them that are PostgreSQL's
    seeded: dict = field(default_factory=dict, kw_only=True)

    @property
    def address(self):
        return loopback_address(self.url)

    async def once(self, seed, *arguments):
        """What `seed` stored on this server, the first time that it was asked for."""
        if (seed, arguments) not in self.seeded:
            self.seeded[seed, arguments] = await seed(self, *arguments)
        return self.seeded[seed, arguments]


@dataclass(eq=False)
class Orunbase(Target):
    database: str
    server: Server

    def database_connections(self):
        workers = self.server.worker_pids
        if url := self.server.installation.env.get("ORUNBASE_DATABASE_URL"):
            return sum(remote == urlsplit(url).port for _, _, remote in processes.sockets(workers))
        return sum(name.endswith(".sqlite3-wal") for pid in workers for name in processes.open_files(pid))


def _require_other_code(release, installation):
    command = [release / "bin/python", "-c", "import orunbase; print(orunbase.__file__)"]
    found = subprocess.check_output(command, env=installation.env, cwd=installation.folder, text=True, timeout=60)
    if Path(found.strip()).parents[1].samefile(MANAGE.parent):
        sys.exit(f"{release} runs this checkout, so it is no baseline.")


@contextmanager
def orunbase(database, max_connections=200, release=None, **settings):
    """A new installation as a user would run it: commits reach the disk, and each request needs its token.

    It runs this checkout, or else what is installed in the virtual environment `release`.
    """
    with ExitStack() as stack:
        folder, database_pids = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="orunbase-bench-"))), []
        if database == "postgres":
            cluster = Cluster(durable=True, max_connections=max_connections).start()
            stack.callback(cluster.remove)
            settings["DATABASE_URL"] = cluster.new_database()
            database_pids.append(int((cluster.folder / "data/postmaster.pid").read_text().split()[0]))
        installation = Installation(folder / "data", **settings)
        installation.program, name = [sys.executable, str(MANAGE)], DATABASES[database]
        if release:
            installation.program, name = [str(release / "bin/orunbase")], baseline_of(name)
            # Either of these could lead it to import this checkout.
            installation.folder = folder
            installation.env.pop("PYTHONPATH", None)
            _require_other_code(release, installation)
        server = stack.enter_context(installation.serve(WORKERS))
        grant = ["--role", "builder", "--read", "", "--write", ""]
        token = installation.run("token", "create", "default", "bench", *grant).stdout.strip()
        pids = [server.process.pid, *database_pids]
        yield Orunbase(name, server.url, token, pids, database, server, database_pids=database_pids)
