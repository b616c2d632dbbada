import json
from typing import Any

from django.core.management.base import CommandParser

from orunbase.accounts import key_warnings, organizations, projects, record_scopes, tokens
from orunbase.accounts.access import Access
from orunbase.accounts.models import Token, TokenKind
from orunbase.accounts.policy import Role
from orunbase.api.fields import present
from orunbase.core import clock, commands
from orunbase.workspaces.key_views import ApiKeySerializer

HEADINGS = ["ORG", "NAME", "STATE", "ROLE", "PROJECT", "READ", "WRITE", "EXPIRES", "LAST USED", "WARNING"]


class Command(commands.Command):
    help = "Create, revoke or list API keys."
    option_of = {"expires_in_days": "--expires-in-days", "read_scopes": "--read", "write_scopes": "--write"}

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        create = verbs.add_parser("create", help="create a key and print its secret, once")
        create.epilog = "--read, --write and --agent may each be given several times."
        revoke = verbs.add_parser("revoke", help="end a key at once")
        for verb in (create, revoke):
            verb.add_argument("org", help=commands.ORG)
            verb.add_argument("name", help="the key's name, which runs and the audit trail show")
        create.add_argument("--role", type=str.lower, choices=Role.values, help="default: builder, or none with scopes")
        create.add_argument("--project", metavar="SLUG", help="confine the key to one project")
        create.add_argument("--read", action="append", default=[], metavar="SCOPE", help="records that it may read")
        create.add_argument("--write", action="append", default=[], metavar="SCOPE", help="records that it may write")
        create.add_argument(
            "--agent", action="append", default=[], metavar="OWNER/REPO", help="the scopes of an agent working there"
        )
        create.add_argument("--expires-in-days", type=int, metavar="N", help="default: never")
        listing = verbs.add_parser("list", help="list the keys")
        listing.add_argument("org", nargs="?", help=commands.ORG_OR_ALL)
        listing.add_argument("--json", dest="as_json", action="store_true", help="print the API's keys, with warnings")

    def handle_create(self, org: str, name: str, role: str | None, project: str | None, **options: Any) -> None:
        organization = organizations.find(org)
        agent = [scope for repository in options["agent"] for scope in record_scopes.for_agent(repository)]
        read, write = options["read"] + agent, options["write"] + agent
        _, secret = tokens.create_api_key(
            Access.of_command_line(organization),
            name=name,
            role=role or ("" if read or write else Role.BUILDER),
            project=projects.find(organization, project) if project is not None else None,
            read_scopes=read,
            write_scopes=write,
            expires_in_days=options["expires_in_days"],
        )
        self.stdout.write(secret)

    def handle_revoke(self, org: str, name: str, **_: Any) -> None:
        tokens.revoke_api_key(Access.of_command_line(organizations.find(org)), name)

    def handle_list(self, org: str | None, as_json: bool, **_: Any) -> None:
        keys = key_warnings.with_warning(Token.objects.filter(kind=TokenKind.API_KEY, organization__deleted_at=None))
        if org:
            keys = keys.filter(organization=organizations.find(org))
        keys = keys.select_related("organization", "project").order_by("organization__slug", "name", "id")
        if as_json:
            self.stdout.write(json.dumps(list(map(_as_json, keys)), indent=2))
        else:
            self.table(HEADINGS, map(_row, keys))


def _as_json(key: Any) -> dict[str, Any]:
    return present(ApiKeySerializer, key) | {"orgId": key.organization_id, "warnings": key.warning.split()}


def _row(key: Any) -> list[object]:
    read, write = (",".join(scope or '""' for scope in held) for held in (key.read_scopes, key.write_scopes))
    times = map(clock.rfc3339, (key.expires_at, key.last_used_at))
    return [key.organization, key.name, key.state, key.role, key.project, read, write, *times, key.warning]
