from typing import Any

from django.core.management.base import CommandParser
from django.db.models import Count

from links.models import Issuer, IssuerKind
from links.oidc import issuers
from orunbase.accounts.access import COMMAND_LINE
from orunbase.core import commands


class Command(commands.Command):
    help = "List, add or remove the OIDC issuers whose tokens CI may sign in with."
    option_of = {"url": "URL", "repo_host": "--repo-host", "keys_url": "--keys-url"}

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        add = verbs.add_parser("add", help="let projects write trust rules for an issuer")
        remove = verbs.add_parser("remove", help="delete an issuer's trust rules, and end its tokens at once")
        for verb in (add, remove):
            verb.add_argument("url", metavar="URL", help="the iss claim of its tokens")
        add.add_argument(
            "--kind", required=True, type=str.lower, choices=IssuerKind.values, help="whose claims its tokens have"
        )
        add.add_argument(
            "--repo-host", default="", metavar="HOST", help="for github: linked repositories there may use the exchange"
        )
        add.add_argument("--keys-url", default="", metavar="URL", help="where its keys are, if not on its own host")
        verbs.add_parser("list", help="list the issuers")

    def handle_add(self, url: str, kind: str, repo_host: str, keys_url: str, **_: Any) -> None:
        issuer = issuers.add(COMMAND_LINE, url, kind, repo_host=repo_host, keys_url=keys_url)
        self.stdout.write(f"{issuer} is listed. A project's admins can now write trust rules for it.")

    def handle_remove(self, url: str, **_: Any) -> None:
        self.stdout.write(f"The issuer is removed. Trust rules deleted with it: {issuers.remove(COMMAND_LINE, url)}.")

    def handle_list(self, **_: Any) -> None:
        listed = Issuer.objects.listed().annotate(rule_count=Count("rules")).order_by("url")
        self.table(
            ["URL", "KIND", "REPO HOST", "KEYS URL", "RULES"],
            listed.values_list("url", "kind", "repo_host", "keys_url", "rule_count"),
        )
