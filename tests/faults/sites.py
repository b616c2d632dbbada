"""The two ways to deploy, and what can befall each. A fault is a context manager: it lasts while inside."""

import os
import signal
from contextlib import ExitStack, contextmanager
from itertools import count

from tests.faults.disk import filled, small_disk
from tests.faults.load import SETTINGS
from tests.support.installation import Installation
from tests.support.nodes import TwoNodes, shared_keys
from tests.support.postgres import Cluster
from tests.support.programs import eventually
from tests.support.s3 import S3Server


class OneMachine(ExitStack):
    """SQLite and local files."""

    faults = ("worker_killed", "node_killed", "disk_full")

    def start(self):
        self.disk = self.enter_context(small_disk())
        self.server = self.enter_context(Installation(self.disk / "data", **SETTINGS).serve())
        self.nodes = [self.server]

    @contextmanager
    def worker_killed(self, random):
        node = random.choice(self.nodes)
        ready = node.log.count("is ready")
        os.kill(random.choice(node.worker_pids), signal.SIGKILL)
        yield
        eventually(lambda: node.log.count("is ready") > ready, 120, "a new worker")

    @contextmanager
    def node_killed(self, random):
        """Sometimes every node."""
        nodes = random.sample(self.nodes, random.randint(1, len(self.nodes)))
        for node in nodes:
            node.kill()
        yield
        for node in nodes:
            node.start()
        for node in nodes:
            node.wait_until_up()

    def disk_full(self, random):
        return filled(self.disk)


class SeveralNodes(OneMachine):
    """Two nodes on PostgreSQL and S3, behind nginx. The disk is the nodes' and the database's."""

    faults = (*OneMachine.faults, "postgres_restarted", "s3_away")

    def start(self):
        self.disk = self.enter_context(small_disk())
        self.s3 = S3Server().start()
        self.callback(self.s3.remove)
        self.postgres = Cluster(durable=True, parent=self.disk).start()
        self.callback(self.postgres.remove)
        shared = {"DATABASE_URL": self.postgres.new_database(), **self.s3.new_bucket(), **shared_keys(), **SETTINGS}
        folders = (self.disk / f"node-{number}" for number in count())
        nodes = TwoNodes(lambda **proxied: Installation(next(folders), **shared, **proxied), workers=2)
        self.server = self.enter_context(nodes)
        self.nodes = self.server.nodes

    @contextmanager
    def disk_full(self, random):
        with filled(self.disk):
            yield
        # PostgreSQL stops for good if it cannot write its log, and an operator would start it again.
        eventually(self._postgres_is_back, 120, "PostgreSQL")

    def _postgres_is_back(self):
        if not self.postgres.is_running:
            self.postgres.start()
        return self.server.api().get("/v1/ready").status_code == 200

    @contextmanager
    def postgres_restarted(self, random):
        self.postgres.stop(random.choice(["fast", "immediate"]))
        yield
        self.postgres.start()

    @contextmanager
    def s3_away(self, random):
        self.s3.stop()
        yield
        self.s3.start()


SITES = {"one-machine": OneMachine, "two-nodes": SeveralNodes}
