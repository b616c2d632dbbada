from datetime import timedelta

from orunbase.core import clock
from tests.records.helpers import Agent, ok


def seed(tenant):
    agent, slug, now = Agent(tenant), tenant.organization.slug, clock.now()
    claim, name = f"claims/{slug}/shop/7.json", f"{slug}-agent"
    ok(agent.put(claim, {"repo": f"{slug}/shop", "target": "7", "agent_id": name, "status": "active"}), 201)
    times = {"updated_at": clock.rfc3339(now), "expires_at": clock.rfc3339(now + timedelta(minutes=15))}
    ok(agent.put(f"heartbeats/{name}.json", {"agent_id": name, **times}), 201)
    ok(agent.put(f"batches/{slug}.json"), 201)
    ok(agent.delete(f"batches/{slug}.json", 1))
    return {"record_path": claim}
