import json
from typing import Any

from django.core.management.base import CommandError, CommandParser

from orunbase.accounts import invitations, members, organizations, tokens
from orunbase.accounts.access import Access
from orunbase.accounts.models import User
from orunbase.accounts.policy import Role
from orunbase.api.fields import present
from orunbase.core import commands
from orunbase.workspaces import connecting, invitation_views
from orunbase.workspaces.member_views import MemberSerializer


def _access(org: str) -> Access:
    return Access.of_command_line(organizations.find(org))


class Command(commands.Command):
    help = "Add, invite, change, remove or list an organization's members."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        add = verbs.add_parser("add", help="add a person who has an account")
        invite = verbs.add_parser("invite", help="print a link by which a person joins, with an account or without")
        withdraw = verbs.add_parser("withdraw", help="end a person's invitation")
        change = verbs.add_parser("set", help="change a member's role")
        remove = verbs.add_parser("remove", help="remove a member, with their project roles")
        verbs.add_parser("list", help="list the members")
        verbs.add_parser("invitations", help="list the invitations, and what became of each")
        for verb in verbs.choices.values():
            verb.add_argument("org", help=commands.ORG)
            verb.add_argument("--json", dest="as_json", action="store_true", help="print JSON, as the API gives it")
        for verb in (add, invite, withdraw, change, remove):
            verb.add_argument("email", help=commands.EMAIL)
        role: dict[str, Any] = {"type": str.lower, "choices": Role.values}
        for verb in (add, invite):
            verb.add_argument("--role", default=Role.BUILDER.value, help="their role (default: builder)", **role)
        change.add_argument("--role", required=True, help="their new role", **role)

    def _print_json(self, as_json: bool, value: Any) -> None:
        if as_json:
            self.stdout.write(json.dumps(value, indent=2))

    def handle_add(self, org: str, email: str, role: str, as_json: bool, **_: Any) -> None:
        access, user = _access(org), User.objects.filter(email=members.checked_email(email)).first()
        if user is None:
            raise CommandError(f"Nobody has the address {email!r}. Use `member invite`, or `user create`.")
        self._print_json(as_json, present(MemberSerializer, members.add(access, user, role)))

    def handle_set(self, org: str, email: str, role: str, as_json: bool, **_: Any) -> None:
        access = _access(org)
        members.change_role(access, members.find(access.organization, email).user, role)
        self._print_json(as_json, present(MemberSerializer, members.find(access.organization, email)))

    def handle_remove(self, org: str, email: str, as_json: bool, **_: Any) -> None:
        access = _access(org)
        membership = members.find(access.organization, email)
        members.remove(access, membership.user)
        self._print_json(as_json, present(MemberSerializer, membership) | {"status": "removed"})

    def handle_list(self, org: str, as_json: bool, **_: Any) -> None:
        memberships = organizations.find(org).memberships.select_related("user").order_by("user__email")
        shown = [present(MemberSerializer, each) for each in memberships]
        self._print_json(as_json, shown)
        if not as_json:
            rows = ([each["email"], each["id"], each["roles"][0]["role"], each["status"]] for each in shown)
            self.table(["EMAIL", "ID", "ROLE", "STATUS"], rows)

    def handle_invite(self, org: str, email: str, role: str, as_json: bool, **_: Any) -> None:
        access = _access(org)
        code = invitations.create(access, email, role)
        invitation = invitation_views.presented(access.organization, digest=tokens.digest_of(code))
        self._print_json(as_json, invitation | {"token": code, "link": connecting.join_link(code)})
        if not as_json:
            self.stdout.write(connecting.join_link(code))

    def handle_withdraw(self, org: str, email: str, as_json: bool, **_: Any) -> None:
        access = _access(org)
        invitation = access.organization.invitations.filter(email=members.checked_email(email)).first()
        if not (invitation and invitations.withdraw(access, invitation)):
            raise CommandError(f"{email!r} has no open invitation to {access.organization}.")
        self._print_json(as_json, invitation_views.presented(access.organization, pk=invitation.pk))

    def handle_invitations(self, org: str, as_json: bool, **_: Any) -> None:
        history = invitations.history(organizations.find(org)).order_by("-id")
        shown = [present(invitation_views.InvitationSerializer, each) for each in history]
        self._print_json(as_json, shown)
        if not as_json:
            rows = ([each["email"], each["role"], each["status"], each["expiresAt"]] for each in shown)
            self.table(["EMAIL", "ROLE", "STATUS", "EXPIRES"], rows)
