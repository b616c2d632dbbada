import sys
from getpass import getpass
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import transaction

from orunbase.accounts import members, organizations, sign_outs
from orunbase.accounts.access import COMMAND_LINE, Access
from orunbase.accounts.models import Login, User
from orunbase.accounts.policy import Role
from orunbase.core import clock, commands
from orunbase.signin.factors import changes


def read_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass("Password: ")
    if getpass("Password again: ") != password:
        raise CommandError("The two passwords differ.")
    return password


def find(email: str) -> User:
    user = User.objects.filter(email=members.checked_email(email)).first()
    if user is None:
        raise CommandError(f"Nobody has the address {email!r}. `orunbase user list` shows who is here.")
    return user


class Command(commands.Command):
    help = "Create, disable or list people, set a password, reset second factors, or end their logins."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        create = verbs.add_parser("create", help="create a person; the password comes from a prompt or a pipe")
        create.add_argument("--org", help="an organization to join")
        create.add_argument("--role", type=str.lower, choices=Role.values, help="the role there (default: builder)")
        create.add_argument("--operator", action="store_true", help="may manage every organization")
        verbs.add_parser("password", help="set a person's password, from a prompt or a pipe")
        verbs.add_parser("logins", help="list a person's CLI logins")
        sign_out = verbs.add_parser("sign-out", help="end a person's console sessions and CLI logins")
        sign_out.add_argument("--login", metavar="ID", help="end only this CLI login")
        verbs.add_parser("reset-factors", help="remove a person's second factors, and sign them out")
        verbs.add_parser("hand-over", help="disable an account, and give its address to a new one")
        verbs.add_parser("disable", help="end a person's sessions, CLI logins and invitations, and let them in no more")
        verbs.add_parser("enable", help="let a disabled person sign in again")
        for verb in verbs.choices.values():
            verb.add_argument("email", help=commands.EMAIL)
        verbs.add_parser("list", help="list people and their roles").add_argument(
            "org", nargs="?", help=commands.ORG_OR_ALL
        )

    def handle_create(self, email: str, org: str | None, role: str | None, operator: bool, **_: Any) -> None:
        if role and not org:
            raise CommandError("--role needs --org.")
        email = members.checked_email(email)
        organization = organizations.find(org) if org else None
        password = read_password()
        with transaction.atomic():
            user = members.create_user(COMMAND_LINE, email=email, password=password, operator=operator)
            if organization:
                members.add(Access.of_command_line(organization), user, role or Role.BUILDER)
        self.stdout.write(user.id)

    def handle_password(self, email: str, **_: Any) -> None:
        members.set_password(COMMAND_LINE, find(email), read_password())

    def handle_logins(self, email: str, **_: Any) -> None:
        rows = (
            [login.id, login.host, login.address, *map(clock.rfc3339, (login.created_at, login.last_used_at))]
            for login in Login.objects.live().filter(user=find(email)).order_by("created_at")
        )
        self.table(["ID", "HOST", "ADDRESS", "LOGGED IN", "LAST USED"], rows)

    def handle_sign_out(self, email: str, login: str | None, **_: Any) -> None:
        if login is None:
            sign_outs.end_all(COMMAND_LINE, find(email), "ended by a command")
        else:
            sign_outs.end_login(COMMAND_LINE, find(email), login.strip(), "ended by a command")

    def handle_reset_factors(self, email: str, **_: Any) -> None:
        changes.reset(COMMAND_LINE, find(email))

    def handle_hand_over(self, email: str, **_: Any) -> None:
        former = find(email)
        self.stdout.write(members.hand_over(COMMAND_LINE, former, None if settings.SSO_ONLY else read_password()).id)

    def handle_disable(self, email: str, **_: Any) -> None:
        _set_active(find(email), False)

    def handle_enable(self, email: str, **_: Any) -> None:
        _set_active(find(email), True)

    def handle_list(self, org: str | None, **_: Any) -> None:
        users = User.objects.order_by("email").prefetch_related("memberships__organization")
        if org:
            users = users.filter(memberships__organization=organizations.find(org))
        self.table(["EMAIL", "ID", "ROLES"], ([user.email, user.id, ", ".join(_roles(user))] for user in users))


def _set_active(user: User, is_active: bool) -> None:
    as_it_is: dict[str, Any] = {"display_name": user.display_name, "is_operator": user.is_operator}
    members.change_account(COMMAND_LINE, user, is_active=is_active, **as_it_is)


def _roles(user: User) -> list[str]:
    memberships = [member for member in user.memberships.all() if not member.organization.deleted_at]
    return ["operator"] * user.is_operator + [f"{member.role} of {member.organization}" for member in memberships]
