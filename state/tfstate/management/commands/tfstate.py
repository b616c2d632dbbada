import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from orunbase.accounts import organizations, projects
from orunbase.accounts.access import Access
from orunbase.core import clock, commands
from state.tfstate import contents, locks, versions
from state.tfstate.models import State
from state.tfstate.states import Address


def _existing(org: str, project: str, component: str, environment: str, **_: Any) -> tuple[Access, Address, State]:
    organization = organizations.find(org)
    address = Address(projects.find(organization, project), component, environment)
    state = address.rows().first()
    if state is None:
        raise CommandError(f"{address.project} has no state {str(address)!r}. `orunbase tfstate list` shows them.")
    return Access.of_command_line(organization), address, state


class Command(commands.Command):
    help = "Read, list, restore or unlock Terraform state, with or without a running server."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        pull = verbs.add_parser("pull", help="write a state to standard output, exactly as it was stored")
        history = verbs.add_parser("versions", help="list a state's versions, rejected ones too")
        restore = verbs.add_parser("restore", help="copy a version to the top, and print its new number")
        unlock = verbs.add_parser("unlock", help="break a state's lock")
        for verb in (pull, history, restore, unlock):
            verb.add_argument("org", help=commands.ORG)
            verb.add_argument("project", help="the project's slug or id")
            verb.add_argument("component", help="the first name in the state's address")
            verb.add_argument("environment", help="the second name there")
        pull.add_argument("--version", type=int, metavar="N", help="this version, and not the current one")
        restore.add_argument("--version", type=int, metavar="N", required=True, help="the version to copy")
        listing = verbs.add_parser("list", help="list the states and their locks")
        listing.add_argument("org", nargs="?", help=commands.ORG_OR_ALL)

    def handle_pull(self, version: int | None, **options: Any) -> None:
        _, address, _ = _existing(**options)
        found = versions.current(address) if version is None else versions.numbered(address, version)
        if found is None:
            raise CommandError(f"{address} has no current state. `orunbase tfstate versions` shows its history.")
        sys.stdout.buffer.write(contents.load(address, found))
        sys.stdout.buffer.flush()

    def handle_versions(self, **options: Any) -> None:
        _, _, state = _existing(**options)
        rows = []
        for version in state.versions.without_content().order_by("-number"):
            status = f"rejected: {version.rejection}" if version.rejection else ""
            status = "current" if version.number == state.current_number else status
            written = (clock.rfc3339(version.created_at), version.actor_name)
            facts = (version.serial, version.lineage, version.size, *written, version.resources)
            rows.append((version.number, status, *facts, version.run_id, version.job_id))
        headings = ["VERSION", "STATUS", "SERIAL", "LINEAGE", "BYTES", "WRITTEN", "BY", "RESOURCES", "RUN", "JOB"]
        self.table(headings, rows)

    def handle_restore(self, version: int, **options: Any) -> None:
        access, address, _ = _existing(**options)
        self.stdout.write(str(versions.restore(access, address, version).number))

    def handle_unlock(self, **options: Any) -> None:
        access, address, state = _existing(**options)
        locks.force_unlock(access, address, only_lock_id=state.lock_id)
        self.stdout.write(f"Broke the lock of {state.locker_name}." if state.lock_id else f"{address} is not locked.")

    def handle_list(self, org: str | None, **_: Any) -> None:
        found = State.objects.filter(project__organization__deleted_at=None)
        if org:
            found = found.filter(project__organization=organizations.find(org))
        names = ("project__organization__slug", "project__slug", "component", "environment")
        lock = ("locker_name", "locked_at", "lock_run_id", "lock_job_id")
        rows = found.order_by(*names).values_list(*names, "current_number", *lock)
        self.table(
            ["ORG", "PROJECT", "COMPONENT", "ENVIRONMENT", "VERSION", "LOCKED BY", "SINCE", "FOR RUN", "FOR JOB"],
            ((*row, clock.rfc3339(locked_at), run, job) for *row, locked_at, run, job in rows),
        )
