import csv
import json
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db.models import QuerySet

from orunbase.accounts import organizations
from orunbase.accounts.access import Access
from orunbase.accounts.models import AuditEntry
from orunbase.api import parameters
from orunbase.api.fields import present
from orunbase.core import clock, commands, keyset
from orunbase.workspaces import trail

ROWS_PER_QUERY = 1000
HEADINGS = "id time organization project actor_type actor_id actor_name actor_handle action target request_id details"


def _oldest_first(entries: QuerySet[Any]) -> Iterator[Any]:
    """In short queries, so that a slow reader holds no transaction open."""
    after = None
    while rows := keyset.page(entries, ["id"], after, ROWS_PER_QUERY).rows:
        yield from rows
        after = [rows[-1].pk]


def _inert(value: object) -> str:
    """A spreadsheet would run a cell that begins as a formula does."""
    text = commands.printable("" if value is None else str(value))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _cells(entry: Any) -> list[str]:
    where = [entry.event_id, clock.rfc3339(entry.created_at), entry.organization, entry.project]
    who = [entry.actor_kind, entry.actor_id, entry.actor_name, entry.actor_handle]
    details = json.dumps(entry.details, ensure_ascii=False)
    what = [
        entry.action,
        entry.target,
        entry.request_id,
        details if details.isprintable() else json.dumps(entry.details),
    ]
    return [_inert(each) for each in (*where, *who, *what)]


class Command(commands.Command):
    help = "Export the audit trail."
    option_of = {"from": "--from", "to": "--to", "type": "--type", "actorId": "--actor", "project": "--project"}

    def add_arguments(self, parser: CommandParser) -> None:
        export = self.verbs(parser).add_parser("export", help="write entries to standard output, oldest first")
        export.add_argument("org", nargs="?", help=f"{commands.ORG} (default: all, and what concerns accounts)")
        shape = export.add_mutually_exclusive_group()
        shape.add_argument("--format", type=str.lower, choices=["csv", "jsonl"], help="CSV (the default) or JSON lines")
        shape.add_argument("--json", dest="format", action="store_const", const="jsonl", help="as --format jsonl")
        export.add_argument("--from", metavar="TIME", help="the first date or time, in UTC unless it has an offset")
        export.add_argument("--to", metavar="TIME", help="the last date or time")
        export.add_argument("--type", metavar="ACTION", help="only this action, or with member.* all that begin so")
        export.add_argument("--actor", dest="actorId", metavar="WHO", help="a key's id, or a person's id or address")
        export.add_argument("--project", metavar="SLUG", help="only this project's")

    def handle_export(self, org: str | None, format: str | None, **filters: Any) -> None:
        entries, scope = AuditEntry.objects.all(), parameters.Scope(None, "")
        if org is not None:
            access = Access.of_command_line(organizations.find(org))
            entries, scope = entries.filter(organization=access.organization), parameters.scope(access, filters)
        elif filters["project"]:
            raise CommandError("--project needs an organization.")
        found = trail.matching(entries, filters, scope)
        if format == "jsonl":
            for entry in _oldest_first(found):
                self.stdout.write(json.dumps(present(trail.AuditEntrySerializer, entry)))
        else:
            writer = csv.writer(self.stdout, quoting=csv.QUOTE_ALL)
            writer.writerow(HEADINGS.split())
            writer.writerows(map(_cells, _oldest_first(found.prefetch_related("organization", "project"))))
