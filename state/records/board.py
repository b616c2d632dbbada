"""Who holds which claim, as agent-coord would judge from the fields that it writes. Other records are passed over."""

import json
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Substr
from django.utils import timezone

from orunbase.core import clock, search
from orunbase.core.columns import starts_with
from state.records.models import Record

ROWS_PER_FETCH = 100
MAX_TEXT_LENGTH = 512
STALE_SPANS = 4
NOTES_READ = 500

WORKING = "in_progress"
# After one of these an agent sends no more heartbeats, so its silence is no failure.
FINAL_STATUSES = ("done", "merged", "ready", "ready_gates_clean", "ready_no_merge_authority", "abandoned", "superseded")
# The client now replaces these as it writes, but its older heartbeats have them.
_SYNONYMS = {
    **dict.fromkeys(("complete", "completed"), "done"),
    **dict.fromkeys(("ready_to_merge", "ready_handoff", "ready_for_coordinator"), "ready"),
    **dict.fromkeys(("in_process", "claimed", "implementing", "validating", "pushing"), WORKING),
}


class Name(NamedTuple):
    organization_id: str
    agent_id: str


class Agent(NamedTuple):
    record_id: int
    path: str
    name: Name
    status: str
    liveness: str
    seen_at: datetime
    # The rest is as its last heartbeat says, or empty.
    phase: str
    repo: str
    target: str
    branch: str
    pull_request: str
    batch: str
    machine: str

    @property
    def texts(self) -> tuple[str, ...]:
        """What a search reads."""
        return self.name.agent_id, self.phase, work_name(self), self.branch, self.batch, self.machine


class Claim(NamedTuple):
    record_id: int
    path: str
    holder: Name
    repo: str
    target: str
    branch: str
    pull_request: str
    is_held: bool
    updated_at: datetime


class Note(NamedTuple):
    at: datetime
    message: str


class Board(NamedTuple):
    agents: dict[Name, Agent]
    claims: list[Claim]


def work_name(of: Agent | Claim) -> str:
    """As agent-coord writes it, such as acme/shop#7."""
    return "#".join(filter(None, (of.repo, of.target)))


def heartbeat_of(agent: Agent | None) -> str:
    return "none" if agent is None else "ended" if agent.status in FINAL_STATUSES else agent.liveness


def read(records: QuerySet[Record]) -> Board:
    now = clock.now()
    agents = {agent.name: agent for agent in _agents(records, now)}
    return Board(agents, list(_claims(records, agents, now)))


def agents_named(records: QuerySet[Record], text: str, most: int) -> list[Agent]:
    """By the names of their heartbeats' files, so that no other is parsed."""
    files = _in_folder(records, "heartbeats/").alias(file=Substr("path", len("heartbeats/") + 1))
    keys = list(files.filter(search.words_in(["file"], text)).values_list("pk", flat=True)[:most])
    return _agents(records.filter(pk__in=keys), clock.now()) if keys else []


def last_notes(records: QuerySet[Record], agents: Collection[Agent]) -> dict[Name, Note]:
    """The last message of each, among the events of its batch."""
    folders = {each.name: f"events/{each.batch}/" for each in agents if each.batch}
    if not folders:
        return {}
    places = {(name.organization_id, folder) for name, folder in folders.items()}
    within = Q(*(Q(organization=key) & starts_with("path", folder) for key, folder in places), _connector=Q.OR)
    events = records.filter(within, data__contains='"message"').order_by("-updated_at")
    found = [
        (Note(_moment(data.get("at")) or row.updated_at, message), name)
        for row, name, data in _parsed(events[:NOTES_READ])
        if (message := _text(data.get("message"))) and name in folders and row.path.startswith(folders[name])
    ]
    return {name: note for note, name in sorted(found)}


def _text(value: Any) -> str:
    """Text that a page and its links can hold."""
    text = str(value)[:MAX_TEXT_LENGTH] if isinstance(value, str | int) else ""
    return text.encode(errors="replace").decode().replace("\0", "").strip()


def _in_folder(records: QuerySet[Record], folder: str) -> QuerySet[Record]:
    return records.filter(starts_with("path", folder)).order_by("organization_id", "path")


def _parsed(rows: QuerySet[Record]) -> Iterator[tuple[Any, Name, dict[str, Any]]]:
    """The row, the agent and the data of each record that names an agent."""
    columns = ("id", "organization_id", "path", "updated_at", "data")
    for row in rows.prefetch_related(None).values_list(*columns, named=True).iterator(ROWS_PER_FETCH):
        try:
            data = json.loads(row.data)
        except (RecursionError, ValueError):  # valid, but too deep or with too long a number for Python
            continue
        if isinstance(data, dict) and isinstance(data.get("agent_id"), str):
            yield row, Name(row.organization_id, data["agent_id"][:MAX_TEXT_LENGTH]), data


def _moment(text: Any) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else timezone.make_aware(moment)).astimezone(UTC)
    except (TypeError, ValueError, OverflowError):
        return None


def _liveness(seen_at: datetime | None, expires_at: datetime | None, now: datetime) -> str:
    if not (seen_at and expires_at):
        return "unknown"
    if expires_at <= seen_at or now - seen_at >= STALE_SPANS * (expires_at - seen_at):
        return "dead"
    return "live" if now < expires_at else "stale"


def _status(reported: Any) -> str:
    word = _text(reported).lower().replace("-", "_")
    return _SYNONYMS.get(word, word)


def _agents(records: QuerySet[Record], now: datetime) -> list[Agent]:
    """Oldest first, so that the last word of an agent with two records counts."""
    found = []
    for row, name, data in _parsed(_in_folder(records, "heartbeats/")):
        seen_at = _moment(data.get("updated_at"))
        liveness = _liveness(seen_at, _moment(data.get("expires_at")), now)
        work = (_text(data.get(field)) for field in ("phase", "repo", "target", "branch", "pr_url", "batch_id"))
        machine = " · ".join(filter(None, (_text(data.get(field)) for field in ("host", "machine_id", "operator"))))
        said = (_status(data.get("status")), liveness, seen_at or row.updated_at, *work, machine)
        found.append(Agent._make((row.id, row.path, name, *said)))
    return sorted(found, key=lambda agent: agent.seen_at)


def _is_held(holder: Agent | None, expires_at: datetime | None, now: datetime) -> bool:
    """Whether the client refuses another agent. The claim's own expiry counts only where no heartbeat decides."""
    if holder and holder.liveness != "unknown":
        return holder.liveness != "dead"
    return expires_at is not None and now < expires_at


def _claims(records: QuerySet[Record], agents: dict[Name, Agent], now: datetime) -> Iterator[Claim]:
    for row, holder, data in _parsed(_in_folder(records, "claims/").filter(data__contains='"status":"active"')):
        if data.get("status") == "active":
            repo, _, target = row.path.removeprefix("claims/").removesuffix(".json").rpartition("/")
            is_held = _is_held(agents.get(holder), _moment(data.get("expires_at")), now)
            repo, target = _text(data.get("repo")) or repo, _text(data.get("target")) or target
            branch, pull_request = _text(data.get("branch")), _text(data.get("pr_url"))
            yield Claim(row.id, row.path, holder, repo, target, branch, pull_request, is_held, row.updated_at)
