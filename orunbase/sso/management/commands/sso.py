from typing import Any

from django.core.management.base import CommandError, CommandParser

from orunbase.accounts.access import COMMAND_LINE
from orunbase.core import clock, commands
from orunbase.sso import identities
from orunbase.sso.models import Identity


class Command(commands.Command):
    help = "List who accounts are at the identity provider, or forget that."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        verbs.add_parser("list", help="list identities, with their groups at the last sign-in")
        forget = verbs.add_parser("forget", help="sign people out, and let their address join the account anew")
        whose = forget.add_mutually_exclusive_group(required=True)
        whose.add_argument("email", nargs="?", help=commands.EMAIL)
        whose.add_argument("--issuer", metavar="URL", help="everyone of this issuer, after a move to another")

    def handle_list(self, **_: Any) -> None:
        rows = (
            [each.user.email, each.issuer, each.subject, clock.rfc3339(each.signed_in_at), ", ".join(each.groups)]
            for each in Identity.objects.select_related("user").order_by("user__email")
        )
        self.table(["EMAIL", "ISSUER", "SUBJECT", "SIGNED IN", "GROUPS"], rows)

    def handle_forget(self, email: str | None, issuer: str | None, **_: Any) -> None:
        whose = {"issuer": issuer.strip().rstrip("/")} if issuer else {"user__email": (email or "").strip().lower()}
        found = Identity.objects.filter(**whose).select_related("user").order_by("user__email")
        if not found:
            raise CommandError(f"No identity is of {issuer or email!r}. `orunbase sso list` shows them.")
        for identity in found:
            identities.forget(COMMAND_LINE, identity)
            self.stdout.write(identity.user.email)
