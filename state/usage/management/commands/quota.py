from argparse import SUPPRESS, ArgumentTypeError
from typing import Any

from django.core.management.base import CommandError, CommandParser

from orunbase.accounts import organizations
from orunbase.accounts.access import Access
from orunbase.accounts.models import Organization
from orunbase.core import commands, units
from state.usage import quotas

DEFAULT = "default"


def _size(text: str) -> int | None:
    if (size := units.parse_size(text)) is None and text.lower() != DEFAULT:
        raise ArgumentTypeError(f"must be {units.SIZE_HINT}, 0 or {DEFAULT}")
    return size


def _count(text: str) -> int | None:
    if not (text.isdecimal() or text.lower() == DEFAULT):
        raise ArgumentTypeError(f"must be a whole number, or {DEFAULT}")
    return int(text) if text.isdecimal() else None


class Command(commands.Command):
    help = "Set organizations' quotas, or list their use."
    option_of = {quotas.STORED_BYTES: "--stored-bytes", quotas.RUNS_PER_DAY: "--runs-per-day"}

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        change = verbs.add_parser("set", help="set an organization's quotas", argument_default=SUPPRESS)
        change.add_argument("org", help="its slug or id")
        others = f"0 is no quota, and '{DEFAULT}' the server's"
        change.add_argument("--stored-bytes", type=_size, metavar="SIZE", help=f"such as 20GiB; {others}")
        change.add_argument("--runs-per-day", type=_count, metavar="N", help=others)
        listing = verbs.add_parser("list", help="list the quotas in force, with their use")
        listing.add_argument("org", nargs="?", help="its slug or id (default: all)")

    def handle_set(self, org: str, **options: Any) -> None:
        if not (limits := {quota: options[quota] for quota in quotas.LABELS if quota in options}):
            raise CommandError("Nothing to change. Give --stored-bytes or --runs-per-day.")
        quotas.change(Access.of_command_line(organizations.find(org)), limits)
        self.handle_list(org)

    def handle_list(self, org: str | None, **_: Any) -> None:
        chosen = [organizations.find(org)] if org else Organization.objects.live().order_by("slug")
        rows = [(each.slug, use.quota, use, f"{use.percent}%") for each in chosen for use in quotas.uses(each)]
        self.table(["ORGANIZATION", "QUOTA", "USE", "SHARE"], rows)
