"""A few coding agents, for the board."""

from datetime import timedelta
from typing import Any

from orunbase.accounts.models import Organization
from orunbase.console.demo.history.shop import REPOSITORY
from orunbase.core import clock, group_commit
from orunbase.core.jsontext import json_text
from state.records import writes

HEARTBEAT_LIFE = timedelta(minutes=15)
# Each one's status, the minutes since its last heartbeat, and the issues that it has claimed.
_AGENTS = (("in_progress", 0, (212, 215)), ("blocked", 2, (208,)), ("in_progress", 25, (217,)), ("done", 90, ()))


def add(organization: Organization) -> None:
    """Records belong to no project, so an organization that has any is left alone: real agents read them."""
    if organization.records.exists():
        return
    records: dict[str, dict[str, Any]] = {}
    for number, (status, minutes, issues) in enumerate(_AGENTS, 1):
        name, seen_at = f"demo-agent-{number}", clock.now() - timedelta(minutes=minutes)
        times = {"updated_at": clock.rfc3339(seen_at), "expires_at": clock.rfc3339(seen_at + HEARTBEAT_LIFE)}
        common = {"schema_version": 1, "agent_id": name, "repo": REPOSITORY, **times}
        records[f"heartbeats/{name}.json"] = common | {"status": status}
        for issue in issues:
            records[f"claims/{REPOSITORY}/{issue}.json"] = common | {"status": "active", "target": str(issue)}
    group_commit.commit(
        [writes.creating(organization.id, path, json_text(data), writer="demo") for path, data in records.items()]
    )
