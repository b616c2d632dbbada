import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from orunbase.accounts import organizations
from orunbase.accounts.access import Access
from orunbase.core import commands
from state.records import transfer


class Command(commands.Command):
    help = "Export or import an organization's records."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        export = verbs.add_parser("export", help="write every record and tombstone as JSON Lines")
        load = verbs.add_parser("import", help="read an export, or replies of another server's GET /v1/state")
        for verb in (export, load):
            verb.add_argument("org", help=commands.ORG)
        load.add_argument("file", nargs="?", default="-", help="the file to read (default: standard input)")

    def handle_export(self, org: str, **_: Any) -> None:
        for line in transfer.export_lines(Access.of_command_line(organizations.find(org))):
            sys.stdout.buffer.write(f"{line}\n".encode())

    def handle_import(self, org: str, file: str, **_: Any) -> None:
        access = Access.of_command_line(organizations.find(org))
        try:
            with open(sys.stdin.fileno() if file == "-" else file, encoding="utf-8-sig") as source:
                counts = transfer.import_lines(access, source)
        except UnicodeDecodeError:
            raise CommandError("The input is not UTF-8. Save it as that. Nothing was imported.") from None
        self.stdout.write(
            f"{counts['written']} written, {counts['unchanged']} unchanged, "
            f"{counts['kept']} passed over for a later version here."
        )
        if counts["partial"]:
            self.stderr.write("The last reply has a next_cursor, so that server holds more. List it with no limit.")
        if counts["filtered"]:
            self.stderr.write("A reply was filtered by its token's scopes, so that server may hold more.")
