from argparse import BooleanOptionalAction
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import transaction

from orunbase.accounts import organizations, retention, sign_in_settings
from orunbase.accounts.access import COMMAND_LINE, Access
from orunbase.accounts.models import Organization
from orunbase.core import commands


class Command(commands.Command):
    help = "Create, change, delete or list organizations."
    option_of = {
        **{kind.column: f"--{kind.name}" for kind in retention.KINDS},
        "run_retention_days": "--runs or --retention-days",
        "max_sign_in_hours": "--max-hours",
        "recent_sign_in_minutes": "--recent-minutes",
    }

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        create = verbs.add_parser("create", help="create an organization and print its id")
        create.add_argument("slug", help="its name in addresses: a-z, 0-9 and -")
        create.add_argument("--name", help="the name to show (default: the slug)")
        change = verbs.add_parser("set", help="change an organization")
        change.add_argument("org", help=commands.ORG)
        change.add_argument("--name", help="the name to show")
        change.add_argument("--retention-days", type=int, metavar="N", help="the same as `retention --runs`")
        keeping = verbs.add_parser("retention", help="change how long an organization keeps its history, and show it")
        keeping.add_argument("org", help=commands.ORG)
        for kind in retention.KINDS:
            keeping.add_argument(f"--{kind.name}", type=int, metavar="DAYS", help=f"{kind.label}; 0 is for ever")
        rules = verbs.add_parser("sign-in", help="change an organization's sign-in rules, and show them")
        rules.add_argument("org", help=commands.ORG)
        rules.add_argument("--require-factor", action=BooleanOptionalAction, help="of every member")
        rules.add_argument("--max-hours", type=int, metavar="N", help="how long a sign-in lasts; 0 is no limit")
        rules.add_argument("--recent-minutes", type=int, metavar="N", help="how long it is recent; 0 is no limit")
        delete = verbs.add_parser("delete", help="end everyone's access at once, and erase all that it holds")
        delete.add_argument("org", help=commands.ORG)
        delete.add_argument(
            "--confirm", required=True, metavar="SLUG", help="its slug, as only a backup brings it back"
        )
        verbs.add_parser("list", help="list the organizations")

    def handle_create(self, slug: str, name: str | None, **_: Any) -> None:
        self.stdout.write(organizations.create(COMMAND_LINE, name=name or slug, slug=slug).id)

    @transaction.atomic
    def handle_set(self, org: str, name: str | None, retention_days: int | None, **_: Any) -> None:
        if name is None and retention_days is None:
            raise CommandError("Nothing to change. Give --name or --retention-days.")
        access = Access.of_command_line(organizations.find(org))
        if name is not None:
            organizations.rename(access, name)
        if retention_days is not None:
            retention.set_days(access, retention.RUNS, retention_days or None)

    @transaction.atomic
    def handle_retention(self, org: str, **options: Any) -> None:
        access = Access.of_command_line(organizations.find(org))
        for kind in retention.KINDS:
            if (days := options[kind.name]) is not None:
                retention.set_days(access, kind, days or None)
        kept = {kind.name.upper(): getattr(access.organization, kind.column) for kind in retention.KINDS}
        self.table(list(kept), [list(kept.values())])

    def handle_sign_in(
        self, org: str, require_factor: bool | None, max_hours: int | None, recent_minutes: int | None, **_: Any
    ) -> None:
        organization, fields = organizations.find(org), sign_in_settings.FIELDS
        limits = {"max_sign_in_hours": max_hours, "recent_sign_in_minutes": recent_minutes}
        rules = {name: limit or None for name, limit in limits.items() if limit is not None}
        if rules := rules | ({} if require_factor is None else {"requires_factor": require_factor}):
            sign_in_settings.change(Access.of_command_line(organization), **rules)
        self.table(
            ["REQUIRES A FACTOR", "MAX HOURS", "RECENT MINUTES"], [[getattr(organization, each) for each in fields]]
        )

    def handle_delete(self, org: str, confirm: str, **_: Any) -> None:
        organization = organizations.find(org)
        if confirm.strip().lower() != organization.slug:
            raise CommandError(f"--confirm must be {organization.slug}. Nothing was deleted.")
        organizations.delete(Access.of_command_line(organization))

    def handle_list(self, **_: Any) -> None:
        rows = (
            Organization.objects.live().order_by("slug").values_list("slug", "id", "ref", "run_retention_days", "name")
        )
        self.table(["SLUG", "ID", "REF", "RETENTION DAYS", "NAME"], rows)
