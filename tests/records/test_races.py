from collections import Counter

from tests.records.helpers import CLAIM, Agent, ok
from tests.support.http import all_at_once


def test_of_32_writers_exactly_one_wins_each_create_update_and_delete(live):
    agents = [Agent(live) for _ in range(32)]

    def winner(call, status):
        statuses = all_at_once(32, lambda n: call(agents[n], n).status_code)
        assert Counter(statuses) == {status: 1, 409: 31}
        return statuses.index(status)

    for version in (1, 3):
        creator = winner(lambda agent, n: agent.put(CLAIM, n), 201)
        assert ok(agents[0].get(CLAIM))["data"] == creator
        updater = winner(lambda agent, n, v=version: agent.put(CLAIM, n, version=v), 200)
        assert [ok(agents[0].get(CLAIM))[name] for name in ("data", "version")] == [updater, version + 1]
        winner(lambda agent, n, v=version: agent.delete(CLAIM, v + 1), 200)
