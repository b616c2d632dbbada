"""The checker passes a sound history, and fails it with any one fault put in."""

import pytest

from tests.faults import checker
from tests.faults.history import Call

pytestmark = pytest.mark.one_database

LEASE_SECONDS = 6
EVENTS = [
    [1, "state.run.created", None, None, None],
    [2, "state.job.claimed", "job", "a", 1],
    [3, "state.job.lease_expired", "job", "a", 1],
    [4, "state.job.claimed", "job", "b", 2],
    [5, "state.job.succeeded", "job", "b", 2],
]


def call(client, kind, key, at, status=200, **facts):
    return Call(client, kind, key, at, at + 0.1, status, facts)


def sound():
    """Runner a goes silent and rightly loses its lease. Runner b sits out an outage. One write's reply is lost."""
    return {
        "first write": call("a", "write", "record", 1, version=1, value="one"),
        "beaten write": call("b", "write", "record", 1, 409, version=1, value="other"),
        "second write": call("a", "write", "record", 2, version=2, value="two"),
        "unanswered write": call("a", "write", "record", 3, 0, version=3, value="three"),
        "read": call("b", "read", "record", 4, version=2, value="two"),
        "first claim": call("a", "claim", "run/job", 1, epoch=1, seq=2, expires=7),
        "second claim": call("b", "claim", "run/job", 8, epoch=2, seq=4, expires=14),
        "late heartbeat": call("a", "heartbeat", "run/job", 9, 409, epoch=1),
        **{f"outage {at}": call("b", "heartbeat", "run/job", at, 503, epoch=2) for at in range(10, 20, 2)},
        "completion": call("b", "complete", "run/job", 20, epoch=2, seq=5),
        "log": call("a", "log", "run", 21, head=5, events=EVENTS),
    }


FAULTS = {
    "won twice": {"beaten write": call("b", "write", "record", 1, version=1, value="other")},
    "after version 2 was acknowledged": {"read": call("b", "read", "record", 4, version=1, value="one")},
    "read at version 0": {"read": call("b", "read", "record", 4, 404, version=0, value=None)},
    "another value": {"read": call("b", "read", "record", 4, version=2, value="torn")},
    "Nobody read": {"read": call("b", "read", "record", 1.5, version=1, value="one")},
    "complete of run/job is not in the event log": {"log": call("a", "log", "run", 21, head=4, events=EVENTS[:4])},
    "has a gap": {"log": call("a", "log", "run", 21, head=5, events=EVENTS[:2] + EVENTS[3:])},
    "to b while a held it": {"first claim": call("a", "claim", "run/job", 1, epoch=1, seq=2, expires=9)},
    "while a held it": {"late heartbeat": call("a", "heartbeat", "run/job", 9, epoch=1, expires=15)},
    "named a missing object": {"ref": call("a", "read", "ref", 5, dangles=True)},
    "b was healthy and lost": {"completion": call("b", "complete", "run/job", 20, 409, epoch=2)},
    "got 500": {"unanswered write": call("a", "write", "record", 3, 500, version=3, value="three")},
}


def test_a_sound_history_passes():
    assert checker.violations(list(sound().values()), LEASE_SECONDS) == []


@pytest.mark.parametrize("verdict", FAULTS)
def test_each_fault_is_found(verdict):
    (violation,) = checker.violations(list((sound() | FAULTS[verdict]).values()), LEASE_SECONDS)
    assert verdict in violation
