"""One round: faults, one after another, under load."""

import random
import time
from collections import Counter
from dataclasses import dataclass
from itertools import cycle, islice

from tests.faults import checker
from tests.faults.load import LEASE_SECONDS, Load

CALM_SECONDS = 1.5
# Some outlast a lease, which must then not count against its runner.
OUTAGE_SECONDS = (0.2, 1, 2, LEASE_SECONDS + 2)


@dataclass
class Outcome:
    faults: Counter
    calls: list
    violations: list


def play(site_class, fault_count, seed, say=lambda line: None):
    chance = random.Random(seed)
    faults = list(islice(cycle(site_class.faults), fault_count))
    chance.shuffle(faults)
    with site_class() as site:
        site.start()
        with Load(site.server, seed) as load:
            for number, fault in enumerate(faults, 1):
                time.sleep(CALM_SECONDS)
                seconds = chance.choice(OUTAGE_SECONDS)
                say(f"{number} of {fault_count}: {fault} for {seconds} s")
                with getattr(site, fault)(chance):
                    time.sleep(seconds)
            time.sleep(CALM_SECONDS)
        load.read_back(site.server)
        violations = checker.violations(load.calls, LEASE_SECONDS)
        verdict = site.server.installation.run("verify", check=False)
        violations += [f"verify failed:\n{verdict.stdout}{verdict.stderr}"] * bool(verdict.returncode)
        violations += [f"The server crashed:\n{site.server.log}"] * (" crashed\n" in site.server.log)
    return Outcome(Counter(faults), load.calls, violations)
