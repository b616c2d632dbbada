"""The base of every `orunbase` command."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NoReturn

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError, NotSupportedError

from orunbase.core import database_checks, disk, migrating, sql
from orunbase.core.errors import ApiError

# The help of arguments that many commands take.
ORG = "the organization's slug or id"
ORG_OR_ALL = f"{ORG} (default: all)"
EMAIL = "the person's address"


class OneLineParser(CommandParser):
    def error(self, message: str) -> NoReturn:
        if self.called_from_command_line:
            self.exit(2, f"{self.prog}: {message} (see --help)\n")
        raise CommandError(message)


def printable(text: str) -> str:
    """Clients choose some of this text, and a control character could forge a row or drive the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def _cell(value: object) -> str:
    return printable("-" if value in (None, "") else str(value))


class Command(BaseCommand):
    """Migrates first, and turns a mistake into one line on standard error.

    A command with verbs adds them with `verbs(parser)` and has a `handle_<verb>` method for each.
    """

    requires_system_checks = ()
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }
    migrates = True
    checks_database = True
    draws_on_reserve = True
    # The options that stand for fields which a refusal may name.
    option_of: ClassVar[dict[str, str]] = {}

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **options)
        # Django offers no hook for the parser's class.
        parser.__class__ = OneLineParser
        return parser

    def verbs(self, parser: CommandParser) -> "argparse._SubParsersAction[CommandParser]":
        return parser.add_subparsers(dest="verb", required=True, parser_class=OneLineParser)

    def execute(self, *args: Any, **options: Any) -> Any:
        if self.draws_on_reserve:
            disk.draw_on_reserve()
        try:
            if self.checks_database:
                database_checks.require_suitable()
            if self.migrates:
                migrating.migrate()
            return super().execute(*args, **options)
        except ApiError as refusal:
            field, colon, cause = refusal.message.partition(":")
            raise CommandError(self.option_of.get(field, field) + colon + cause) from refusal
        except (*sql.OUTAGES, NotSupportedError) as failure:
            raise CommandError(f"The database failed: {' '.join(str(failure).split())}") from failure
        except DatabaseError as failure:
            if cure := database_checks.lacking_privilege(failure):
                raise CommandError(cure) from failure
            raise
        except OSError as failure:
            raise CommandError(str(failure)) from failure

    def run_from_argv(self, argv: list[str]) -> None:
        options = vars(self._parser_for(argv).parse_args(argv[2:]))
        try:
            self.execute(*options.pop("args", ()), **options)
        except CommandError as mistake:
            if options["traceback"]:
                raise
            self.stderr.write(f"orunbase {argv[1]}: {mistake}")
            sys.exit(mistake.returncode)
        except KeyboardInterrupt:
            sys.exit(130)

    def _parser_for(self, argv: list[str]) -> CommandParser:
        self._called_from_command_line = True
        return self.create_parser(argv[0], argv[1])

    def handle(self, *args: Any, **options: Any) -> None:
        getattr(self, f"handle_{options['verb'].replace('-', '_')}")(**options)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        lines = [list(headings), *(list(map(_cell, row)) for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            self.stdout.write("  ".join(map(str.ljust, line, widths)).rstrip())
