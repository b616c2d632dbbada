from argparse import ArgumentTypeError
from datetime import UTC, datetime
from typing import Any

from django.core.management.base import CommandParser

from orunbase.accounts import archiving, organizations
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import clock, commands
from state.deployments import ci_accounts, protecting, rules, warnings
from state.deployments.models import UNDER_WAY, Protection
from state.environments import finding, typed
from state.environments.management import rule_flags, terminal
from state.runs import reporting


def _time(text: str) -> datetime:
    try:
        moment = typed.from_now(text) or datetime.fromisoformat(text.strip().upper())
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{text!r} is not a time such as 2h, 2030-01-02 or 2030-01-02T09:00+01:00") from None


def _existing(org: str, project: str, environment: str, **_: Any) -> tuple[Access, Project, str]:
    access, found = terminal.open_project(org, project)
    return access, found, terminal.existing_slug(found, environment)


class Command(commands.Command):
    help = "Protect, show, freeze or archive an environment."
    option_of = {
        **{protecting.wire_name(field): flag for field, (flag, _, _) in rule_flags.FLAGS.items()},
        **{"freeze.reason": "--reason", "freeze.until": "--until"},
    }

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        protect = verbs.add_parser("protect", help="protect an environment, or change the rules that are given")
        unprotect = verbs.add_parser("unprotect", help="lift a protection, and forget its rules")
        show = verbs.add_parser("show", help="show the rules, the queue and what is live")
        freeze = verbs.add_parser("freeze", help="let no deployment start")
        unfreeze = verbs.add_parser("unfreeze", help="end a freeze")
        archive = verbs.add_parser("archive", help="let no new run deploy to it; its rules, secrets and state stay")
        restore = verbs.add_parser("restore", help="let an archived environment take runs again")
        for verb in (protect, unprotect, show, freeze, unfreeze, archive, restore):
            terminal.add_project(verb)
            verb.add_argument("environment", help="the environment's slug or id")
        rule_flags.add_to(protect)
        freeze.add_argument("--reason", required=True, help="why; refused runs print it")
        freeze.add_argument(
            "--until", type=_time, metavar="TIME", help="a length such as 2h, or a time, in UTC unless it has an offset"
        )

        account = verbs.add_parser("ci-account", help="record who a member is in CI, so that they can approve its runs")
        account.add_argument("org", help="the organization's slug or id")
        account.add_argument("email", help="the member's address")
        login = account.add_mutually_exclusive_group(required=True)
        login.add_argument("login", nargs="?", help="their name at the CI provider, such as octocat")
        login.add_argument("--forget", action="store_true", help="remove the record")

    def handle_protect(self, org: str, project: str, environment: str, **options: Any) -> None:
        access, found = terminal.open_project(org, project)
        slug = finding.slug(found, environment.strip(), may_be_new=True)
        known = set(found.environments.values_list("slug", flat=True))
        protection = protecting.change(access, found, slug, **rule_flags.given_in(options))
        self._show_rules(protection)
        if protection.environment not in known:
            self._warn(f"{protection} is a new environment. The others are {', '.join(sorted(known))}.")

    def handle_unprotect(self, **options: Any) -> None:
        access, project, slug = _existing(**options)
        was_protected = rules.protection_of(project, slug)
        protecting.lift(access, project, slug)
        self.stdout.write(f"{slug} is no longer protected." if was_protected else f"{slug} is not protected.")

    def handle_freeze(self, reason: str, until: datetime | None, **options: Any) -> None:
        self.stdout.write(
            rules.frozen(protecting.set_freeze(*_existing(**options), {"reason": reason, "until": until}))
        )

    def handle_unfreeze(self, **options: Any) -> None:
        self.stdout.write(f"{protecting.set_freeze(*_existing(**options), None)} is not frozen.")

    def handle_archive(self, **options: Any) -> None:
        self._set_archived(*_existing(**options), True)

    def handle_restore(self, **options: Any) -> None:
        self._set_archived(*_existing(**options), False)

    def _set_archived(self, access: Access, project: Project, slug: str, archived: bool) -> None:
        archiving.set_archived(access, environment := project.environments.get(slug=slug), archived)
        self.stdout.write(f"{slug} is {environment.status}.")

    def handle_ci_account(self, org: str, email: str, login: str | None, **_: Any) -> None:
        ci_accounts.record(Access.of_command_line(organizations.find(org)), email, login)

    def handle_show(self, **options: Any) -> None:
        _, project, slug = _existing(**options)
        reporting.catch_up(project=project)
        if project.environments.get(slug=slug).archived_at:
            self.stdout.write(f"{slug} is archived.")
        if protection := rules.protection_of(project, slug):
            self._show_rules(protection)
        else:
            self.stdout.write(f"{slug} is not protected.")

        queue = project.deployments.filter(environment=slug, status__in=UNDER_WAY).order_by("run_key")
        self.stdout.write("\nUnder way, oldest first:")
        self.table(terminal.HEADINGS, map(terminal.row, queue))

        rows = []
        for each in project.deployed_components.filter(environment=slug).select_related("live").order_by("name"):
            if each.live and each.name:
                git, since = (terminal.commit_of(each.live), each.live.git_ref), clock.rfc3339(each.live_since)
                rows.append((each.name, *git, each.live.run_id, since, "yes" if each.failed_since else "no"))
        self.stdout.write("\nLive:")
        self.table(["COMPONENT", "COMMIT", "REF", "RUN", "SINCE", "FAILED SINCE"], rows)

    def _show_rules(self, protection: Protection) -> None:
        self.stdout.write(f"{protection} is protected. Who may deploy: {rules.who_may_deploy(protection)}.")
        if protection.freeze:
            self.stdout.write(rules.frozen(protection))
        self.table(["RULE", "VALUE"], rule_flags.shown(protecting.values_of(protection)))
        for warning in warnings.about(protection):
            self._warn(warning)

    def _warn(self, text: str) -> None:
        self.stderr.write(f"Warning: {text}")
