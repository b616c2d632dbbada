"""Writers of every kind against a collector in another process, with no grace at all."""

import json
import random
import time
from functools import partial

from tests.catalog.helpers import advance
from tests.gc.helpers import ROOT_MAKERS, collect
from tests.objects.helpers import absent, blob, digest_of, large, put_object, swap_ref, tree
from tests.objects.on_both_stores import server_settings  # noqa: F401
from tests.runs.helpers import start_run
from tests.support.http import all_at_once, data, error
from tests.support.programs import eventually

ROUNDS = 8


def family(name):
    """A tree, first, over a small blob and a large one."""
    small, big = blob(name.encode()), large(name)
    return [tree({"big": big, "small": small}), small, big]


def push(api, contents, add_root):
    """As the CLI does. With no grace the collector may win, and then the root must be refused."""

    def attempt():
        missing = data(api.post("/objects/missing", json={"digests": list(map(digest_of, contents))}))["missing"]
        for content in contents:
            if digest_of(content) in missing:
                put_object(api, content)
        reply = add_root(api, digest_of(contents[0]))
        return reply.is_success or not error(reply, 412, "object_missing")

    eventually(attempt, 120, "a push to get past the collector")
    assert absent(api, *contents) == []
    return contents


def move_a_ref(api, deletions):
    """In a circle, so that each move takes up what has lately become garbage, until the collector has had its share."""
    previous = None
    for turn in range(1000):
        contents = push(api, family(f"ref {turn % 3}"), lambda api, to, old=previous: swap_ref(api, "main", to, old))
        previous = digest_of(contents[0])
        if turn > 2 * ROUNDS and sum(deletions) > 2 * ROUNDS:
            return contents
    raise AssertionError("the collector never got its turn")


def advance_heads(api):
    return [content for n in range(ROUNDS) for content in push(api, family(f"head {n}"), advance)]


def create_runs(api):
    plans = [json.dumps({"jobs": [], "n": n}).encode() for n in range(ROUNDS)]
    return [content for plan in plans for content in push(api, [plan], ROOT_MAKERS["plan"])]


def claim_memoized(api):
    """A result may be collected before its job cites it. A claim that hits must find it whole."""
    jobs = {f"{role}{n}": [] for role in ("first", "again") for n in range(2 * ROUNDS)}
    plan = b'{"jobs":"memoized"}'
    push(api, [plan], ROOT_MAKERS["plan"])
    run, hit = start_run(api, jobs, planDigest=digest_of(plan)), []
    for n in range(2 * ROUNDS):
        contents = family(f"result {n}")
        run.claim(f"first{n}")
        for content in reversed(contents):
            put_object(api, content)
        assert run.complete(f"first{n}", resultDigest=digest_of(contents[0]), jobInputHash=f"in{n}").is_success
        if run.claim(f"again{n}", hermetic=True, jobInputHash=f"in{n}").get("cached"):
            hit += contents
    return hit


def test_nothing_reachable_is_ever_missing(live, server):
    key, pauses, deletions, finished = live.admin_key, random.Random(0), [], []
    writers = [partial(move_a_ref, deletions=deletions), advance_heads, create_runs, claim_memoized]

    def write(writer):
        try:
            return writer(live.state_as(key))
        finally:
            finished.append(writer)

    def keep_collecting(api):
        while len(finished) < len(writers):
            deletions.append(collect(api, graceDays=0)["deletedObjects"])
            time.sleep(pauses.choice([0] * 9 + [0.2]))

    with server.installation.serve(workers=1) as other:
        collector = other.api(key, live.state_path)
        collect(collector)
        _, *rooted = all_at_once(5, lambda n: write(writers[n - 1]) if n else keep_collecting(collector))
        collect(collector, graceDays=0)
    assert all(rooted)
    assert absent(live.state, *(content for contents in rooted for content in contents)) == []
