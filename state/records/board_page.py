"""The board's menus and tables in the console."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet

from orunbase.accounts.models import Organization
from orunbase.ui import cells
from orunbase.ui.sections import Drawn, Section, Table
from state.records import board
from state.records.board import Agent, Claim, Name, Note, heartbeat_of
from state.records.board_query import BoardQuery
from state.records.models import Record

MAX_SHOWN_LENGTH, MAX_NOTE_LENGTH = 40, 200
MAX_OPTIONS = 100
# The console's status that each looks like. Any other calls for a person's eye.
_LOOKS = {
    **dict.fromkeys(board.FINAL_STATUSES, "succeeded"),
    **{"abandoned": "canceled", "superseded": "canceled", "failed": "failed"},
    **{board.WORKING: "running", "waiting_on_checks_or_review": "pending"},
}


def _aside(text: str) -> Any:
    return text and cells.subtle(cells.clipped(text, MAX_SHOWN_LENGTH))


def _in_words(status: str) -> str:
    return cells.clipped(status.replace("_", " "), MAX_SHOWN_LENGTH)


def _mark(status: str, before: str = "") -> Any:
    return cells.status(_LOOKS.get(status, "stale"), before + _in_words(status))


def _status(agent: Agent | None) -> Any:
    return agent and cells.joined([agent.status and _mark(agent.status), _aside(agent.phase)], " ")


def _note(note: Note | None) -> Any:
    return note and cells.joined(
        [f"“{cells.clipped(note.message, MAX_NOTE_LENGTH)}”", cells.subtle(cells.when(note.at))], " "
    )


def _work(of: Agent | Claim) -> Any:
    link = of.pull_request.startswith(("https://", "http://")) and cells.anchor(of.pull_request, "pull\xa0request")
    target = [board.work_name(of), link]
    return cells.lines([any(target) and cells.joined(target, " · "), _aside(of.branch)])


def _record(of: Agent | Claim) -> Any:
    return cells.link(Record(pk=of.record_id), "JSON")


def _count(claims: list[Claim]) -> str:
    held = sum(each.is_held for each in claims)
    return f"{held:,}" + f", and {len(claims) - held:,} expired" * (held < len(claims))


def _wants_a_person(agent: Agent) -> bool:
    return _LOOKS.get(agent.status or board.WORKING) in (None, "failed")


def hits(agents: Iterable[Agent]) -> Table:
    """For the search box."""

    def row(agent: Agent) -> list[Any]:
        url = cells.url_of(Record, "board", organization=agent.name.organization_id, q=agent.name.agent_id)
        return [cells.anchor(url, agent.name.agent_id), _status(agent), _work(agent), agent.seen_at]

    return Table("Agents", ["Agent", "Status", "Works on", "Last seen"], list(map(row, agents)))


def _agent_order(agent: Agent) -> list[str]:
    """Those that want a person come first, and the gone last. A heartbeat alone moves nobody to another page."""
    is_gone = heartbeat_of(agent) in ("ended", "dead")
    return ["2" if is_gone else "0" if _wants_a_person(agent) else "1", agent.name.organization_id, agent.path]


def _claim_order(claim: Claim) -> list[str]:
    return ["0" if claim.is_held else "1", claim.holder.organization_id, claim.path]


class BoardPage:
    def __init__(self, query: BoardQuery, records: QuerySet[Record], organizations: Iterable[Organization]) -> None:
        self.query, self.organizations = query, {each.id: each for each in organizations}
        within = query.chosen.get("organization")
        self.records = records.filter(organization=within) if within else records
        self.agents, self.claims = board.read(self.records)

    def menus(self) -> list[dict[str, Any]]:
        """Each offers the values that exist."""
        agents, chosen = self.agents.values(), self.query.chosen
        present = {
            "repository": {each.repo for each in agents} | {each.repo for each in self.claims},
            "status": {each.status for each in agents},
            "heartbeat": set(map(heartbeat_of, agents)),
        }
        organizations = [(key, each.slug) for key, each in self.organizations.items()]
        options = {"organization": organizations if len(organizations) > 1 else []}
        for name, values in present.items():
            offered = sorted({*sorted(values)[:MAX_OPTIONS], chosen.get(name, "")} - {""})
            options[name] = [(value, _in_words(value) if name == "status" else value) for value in offered]
        return [{"name": name, "options": each, "chosen": chosen.get(name)} for name, each in options.items() if each]

    def sections(self) -> list[Section]:
        counts = Counter(each.status for each in self.agents.values() if each.status).most_common(len(_LOOKS))
        links = [cells.anchor(self.query.url(status=each), _mark(each, f"{count:,} ")) for each, count in counts]
        tally = [Drawn("", "records/tally.html", {"links": links})] * bool(links)
        return [*tally, self._agents(), self._claims()]

    def _table(self, title: str, headings: list[str], rows: list[list[Any]], empty: str, **paging: Any) -> Table:
        """Each row starts with its organization's id."""
        start = int(len(self.organizations) == 1)
        lines = [[self.organizations.get(organization), *rest][start:] for organization, *rest in rows]
        empty = "Nothing matches." if self.query.chosen else empty
        return Table(title, ["Organization", *headings][start:], lines, empty, **paging)

    def _agents(self) -> Table:
        claimed: dict[Name, list[Claim]] = defaultdict(list)
        for claim in self.claims:
            claimed[claim.holder].append(claim)

        def is_kept(agent: Agent) -> bool:
            own = claimed[agent.name]
            return self.query.keeps(agent, {agent.repo, *(each.repo for each in own)}, *map(board.work_name, own))

        shown, paging = self.query.page("agents", list(filter(is_kept, self.agents.values())), _agent_order)
        notes = board.last_notes(self.records, list(filter(_wants_a_person, shown)))
        rows = [
            [
                agent.name.organization_id,
                cells.lines([agent.name.agent_id, _aside(agent.machine)]),
                cells.lines([_status(agent), _note(notes.get(agent.name))]),
                *(_work(agent), _count(claimed[agent.name])),
                *(cells.status(heartbeat_of(agent)), agent.seen_at, _record(agent)),
            ]
            for agent in shown
        ]
        headings = ["Agent", "Status", "Works on", "Claims", "Heartbeat", "Last heard", "Record"]
        return self._table("Agents", headings, rows, "No agent has sent a heartbeat.", **paging)

    def _claims(self) -> Table:
        holder = self.agents.get

        def is_kept(claim: Claim) -> bool:
            texts = board.work_name(claim), claim.branch, claim.holder.agent_id
            return self.query.keeps(holder(claim.holder), {claim.repo}, *texts)

        shown, paging = self.query.page("claims", list(filter(is_kept, self.claims)), _claim_order)
        rows = [
            [
                *(claim.holder.organization_id, _work(claim)),
                cells.status("active", "held") if claim.is_held else cells.status("expired"),
                *(claim.holder.agent_id, _status(holder(claim.holder))),
                *(cells.status(heartbeat_of(holder(claim.holder))), claim.updated_at, _record(claim)),
            ]
            for claim in shown
        ]
        headings = ["Target", "Claim", "Agent", "Status", "Heartbeat", "Updated", "Record"]
        return self._table("Active claims", headings, rows, "Nobody holds one.", **paging)
