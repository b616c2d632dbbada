"""The two ways to deploy, and what can befall each.

A fault is a context manager: it lasts while inside, and may give facts for the history. `faults` has each one's share.
Those that take long to recover from have less.
"""

import os
import re
import signal
import time
from contextlib import ExitStack, contextmanager

from tests.faults import clocks, network
from tests.faults.disk import ForgetfulDisk, SmallDisk
from tests.faults.load import SETTINGS
from tests.faults.pair import Pair
from tests.support.installation import Installation
from tests.support.nodes import TwoNodes, shared_keys
from tests.support.programs import eventually
from tests.support.s3 import S3Server


class Site(ExitStack):
    def _new_clock(self):
        return self.enter_context(clocks.Clock())

    def _install(self, folder, clock, **settings):
        installation = Installation(folder, **SETTINGS, **settings)
        installation.env |= clock.env
        return installation

    @contextmanager
    def worker_killed(self, random):
        node = random.choice(self.nodes)
        # A reload's old workers may linger, and would not be replaced.
        announced, living = list(map(int, re.findall(r"Worker (\d+) is ready", node.log))), node.worker_pids
        os.kill(random.choice([pid for pid in announced if pid in living][-node.workers :]), signal.SIGKILL)
        yield
        eventually(lambda: node.log.count("is ready") > len(announced), 120, "a new worker")

    @contextmanager
    def node_killed(self, random):
        """Sometimes every node. One that starts has its port open before it can answer, and so is silent."""
        nodes = random.sample(self.nodes, random.choice([1, 1, len(self.nodes)]))
        for node in nodes:
            node.kill()
        yield {"silences_one_node": len(nodes) < len(self.nodes)}
        for node in nodes:
            node.start()
        for node in nodes:
            node.wait_until_up()

    @contextmanager
    def node_frozen(self, random):
        nodes = random.sample(self.nodes, random.choice([1, 1, len(self.nodes)]))
        for node in nodes:
            os.killpg(node.process.pid, signal.SIGSTOP)
        yield {"silences_one_node": len(nodes) < len(self.nodes)}
        for node in nodes:
            os.killpg(node.process.pid, signal.SIGCONT)

    @contextmanager
    def reload(self, random):
        node = random.choice(self.nodes)
        reloads = node.log.count("Reloaded")
        node.process.send_signal(signal.SIGHUP)
        yield
        eventually(lambda: node.log.count("Reloaded") > reloads, 120, "the reload")
        time.sleep(0.5)  # in which clients move to the new workers

    @contextmanager
    def clock_stepped(self, random):
        """And then stepped back."""
        name, seconds = random.choice(list(self.clocks)), random.choice(clocks.STEPS)
        with self.clocks[name].stepped(seconds):
            yield {"clock": name, "step": seconds}

    def disk_full(self, random):
        return self.disk.full()


class OneMachine(Site):
    """SQLite and local files."""

    programs = ("cc", "ip")
    faults = {
        **{"power_cut": 4, "worker_killed": 4, "disk_full": 3, "node_frozen": 3, "clock_stepped": 3},
        **{"node_killed": 1, "reload": 1},
    }

    def start(self):
        self.clocks = {"machine": self._new_clock()}
        self.disk = self.enter_context(ForgetfulDisk(self.clocks["machine"].env))
        self.server = self.enter_context(self._install(self.disk.folder / "data", self.clocks["machine"]).serve())
        self.nodes = [self.server]

    @contextmanager
    def power_cut(self, random):
        with self.node_killed(random):
            self.disk.lose_power()
            yield


class SeveralNodes(Site):
    """Two nodes on PostgreSQL and S3, behind nginx. The disk is the nodes' and the database's."""

    programs = ("cc", "ip", "iptables", "nginx", "weed")
    faults = {
        **{"partition": 5, "node_frozen": 3, "clock_stepped": 3, "worker_killed": 3, "failover": 2},
        **{"postgres_restarted": 2, "disk_full": 2, "node_killed": 2, "reload": 2, "s3_away": 1},
    }

    def start(self):
        self.clocks = {name: self._new_clock() for name in ("database", "node-0", "node-1")}
        self.links = {f"node-{number}": network.Link(f"127.0.0.{number + 2}") for number in range(2)}
        self.disk = self.enter_context(SmallDisk())
        self.s3 = S3Server().start()
        self.callback(self.s3.remove)
        self.postgres = self.enter_context(Pair(self.disk.folder, self.clocks["database"].env))
        shared, names = self.s3.new_bucket() | shared_keys(), iter(self.links)

        def install(**proxied):
            name = next(names)
            url = self.postgres.url(self.links[name].address)
            return self._install(self.disk.folder / name, self.clocks[name], DATABASE_URL=url, **shared, **proxied)

        self.server = self.enter_context(TwoNodes(install, workers=2))
        self.nodes = self.server.nodes

    @contextmanager
    def partition(self, random):
        name, direction = random.choice(list(self.links)), random.choice(list(network.DIRECTIONS))
        with self.links[name].silent(direction):
            yield {"silences_one_node": True, "node": name, "direction": direction}

    def failover(self, random):
        return self.postgres.failing_over()

    @contextmanager
    def disk_full(self, random):
        with self.disk.full():
            yield
        # PostgreSQL stops for good if it cannot write its log, and an operator would start it again.
        eventually(self._postgres_is_back, 120, "PostgreSQL")

    def _postgres_is_back(self):
        self.postgres.start_what_has_stopped()
        return self.postgres.is_in_step

    @contextmanager
    def postgres_restarted(self, random):
        self.postgres.primary.stop(random.choice(["fast", "immediate"]))
        yield
        self.postgres.start_what_has_stopped()

    @contextmanager
    def s3_away(self, random):
        self.s3.stop()
        yield
        self.s3.start()


SITES = {"two-nodes": SeveralNodes, "one-machine": OneMachine}
