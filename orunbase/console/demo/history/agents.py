"""A few coding agents, for the board."""

from datetime import timedelta
from typing import Any

from orunbase.accounts.models import Organization
from orunbase.console.demo.history.shop import REMOTE, REPOSITORY
from orunbase.core import clock, group_commit
from orunbase.core.jsontext import json_text
from state.records import writes

HEARTBEAT_LIFE = timedelta(minutes=15)
BATCH = "demo-batch"
QUESTION = "Should a refund of a gift card go back to the card, or to the account? The issue does not say."
# Each one's status and phase, the minutes since its last heartbeat, and its issue, branch and pull request.
_AGENTS = (
    ("in_progress", "validating", 0, 212, "saved-baskets", 219),
    ("blocked", "implementing", 2, 208, "gift-card-refunds", None),
    ("in_progress", "implementing", 25, 217, "receipt-layout", None),
    ("done", "merged", 90, 204, "slot-time-zones", 216),
)


def add(organization: Organization) -> None:
    """Records belong to no project, so an organization that has any is left alone: real agents read them."""
    if organization.records.exists():
        return
    records: dict[str, dict[str, Any]] = {}
    for number, (status, phase, minutes, issue, branch, pull_request) in enumerate(_AGENTS, 1):
        name, seen_at = f"demo-agent-{number}", clock.now() - timedelta(minutes=minutes)
        times = {"updated_at": clock.rfc3339(seen_at), "expires_at": clock.rfc3339(seen_at + HEARTBEAT_LIFE)}
        work = {"schema_version": 1, "agent_id": name, "batch_id": BATCH, "repo": REPOSITORY, "target": str(issue)}
        work |= {"branch": branch, "phase": phase} | (
            {"pr_url": f"{REMOTE}/pull/{pull_request}"} if pull_request else {}
        )
        records[f"heartbeats/{name}.json"] = work | times | {"status": status, "machine_id": f"demo-box-{number}"}
        if status != "done":
            records[f"claims/{REPOSITORY}/{issue}.json"] = work | times | {"status": "active"}
        if status == "blocked":
            event = {"event_id": name, "type": "phase", "at": times["updated_at"], "message": QUESTION}
            records[f"events/{BATCH}/{name}.json"] = work | event
    group_commit.commit(
        [writes.creating(organization.id, path, json_text(data), writer="demo") for path, data in records.items()]
    )
