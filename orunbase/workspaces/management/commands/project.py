from argparse import BooleanOptionalAction
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import transaction

from orunbase.accounts import archiving, organizations, project_roles, projects
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.accounts.policy import PROJECT_ROLES
from orunbase.core import commands


def _found(org: str, slug: str) -> tuple[Access, Project]:
    access = Access.of_command_line(organizations.find(org))
    return access, projects.find(access.organization, slug)


class Command(commands.Command):
    help = "Create, change, archive or list projects, and give people roles on them."
    option_of = {"claim_wait_seconds": "--claim-wait"}

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        create = verbs.add_parser("create", help="create a project and print its id")
        change = verbs.add_parser("set", help="change a project")
        roles = verbs.add_parser("roles", help="list who holds a role on a project")
        grant = verbs.add_parser("grant", help="give a member a role on a project")
        revoke = verbs.add_parser("revoke", help="take a member's role on a project away")
        archive = verbs.add_parser("archive", help="let a project take no new runs; all that it holds stays")
        restore = verbs.add_parser("restore", help="let an archived project take runs again")
        for verb in (create, change, roles, grant, revoke, archive, restore):
            verb.add_argument("org", help=commands.ORG)
            verb.add_argument("slug", help="the project's slug")
        for verb in (create, change):
            verb.add_argument("--name", help="the name to show")
            verb.add_argument("--restricted", action=BooleanOptionalAction, help="hide it from most members")
        change.add_argument("--claim-wait", type=int, metavar="SECONDS", help="hold early claims this long; 0 is off")
        for verb in (grant, revoke):
            verb.add_argument("email", help=commands.EMAIL)
        choices = [role.value for role in PROJECT_ROLES]
        grant.add_argument("--role", required=True, type=str.lower, choices=choices, help="their role on the project")
        listing = verbs.add_parser("list", help="list the projects")
        listing.add_argument("org", nargs="?", help=commands.ORG_OR_ALL)
        listing.add_argument("--restricted", action="store_true", help="only the restricted ones")

    @transaction.atomic
    def handle_create(self, org: str, slug: str, name: str | None, restricted: bool | None, **_: Any) -> None:
        access = Access.of_command_line(organizations.find(org))
        project = projects.create(access, name=name or slug, slug=slug)
        if restricted:
            projects.set_restricted(access, project, restricted)
        self.stdout.write(project.id)

    @transaction.atomic
    def handle_set(
        self, org: str, slug: str, name: str | None, claim_wait: int | None, restricted: bool | None, **_: Any
    ) -> None:
        if name is None and claim_wait is None and restricted is None:
            raise CommandError("Nothing to change. Give --name, --claim-wait, --restricted or --no-restricted.")
        access, project = _found(org, slug)
        if name is not None:
            projects.rename(access, project, name)
        if claim_wait is not None:
            projects.set_claim_wait(access, project, claim_wait)
        if restricted is not None:
            projects.set_restricted(access, project, restricted)

    def handle_archive(self, org: str, slug: str, **_: Any) -> None:
        archiving.set_archived(*_found(org, slug), True)

    def handle_restore(self, org: str, slug: str, **_: Any) -> None:
        archiving.set_archived(*_found(org, slug), False)

    def handle_grant(self, org: str, slug: str, email: str, role: str, **_: Any) -> None:
        project_roles.give(*_found(org, slug), email, role)

    def handle_revoke(self, org: str, slug: str, email: str, **_: Any) -> None:
        project_roles.remove(*_found(org, slug), email)

    def handle_roles(self, org: str, slug: str, **_: Any) -> None:
        held = _found(org, slug)[1].roles.select_related("membership__user").order_by("membership__user__email")
        self.table(["EMAIL", "ROLE", "ACTS AS"], ([one.membership.user.email, one.role, one.effective] for one in held))

    def handle_list(self, org: str | None, restricted: bool, **_: Any) -> None:
        found = organizations.find(org).projects if org else Project.objects.filter(organization__deleted_at=None)
        rows = (found.filter(restricted=True) if restricted else found).order_by("organization__slug", "slug")
        self.table(
            ["ORG", "SLUG", "ID", "CLAIM WAIT", "STATUS", "NAME"],
            (
                [each.organization, each.slug, each.id, each.claim_wait_seconds, each.status, each.name]
                for each in rows.select_related("organization")
            ),
        )
