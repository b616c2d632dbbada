from datetime import timedelta
from typing import Any

from django.core.management.base import CommandError

from orunbase.accounts import installation
from orunbase.core import commands
from orunbase.server.backups import verifying
from state.gc import strays

MAX_LISTED_STRAYS = 20


class Command(commands.Command):
    help = "Check every stored byte and invariant, while the server runs."

    def handle(self, *args: Any, **options: Any) -> None:
        installation.require_something_to("verify")
        findings = list(verifying.verify())
        self.table(("CHECKED", "COUNT", "PROBLEMS"), ((f.subject, f.checked, len(f.problems)) for f in findings))
        self._report_strays()
        if problems := [problem for finding in findings for problem in finding.problems]:
            self.stdout.write("\n".join(["", *problems]))
            raise CommandError(f"Found {len(problems):,} problem{'s' * (len(problems) > 1)} in {installation.name()}.")
        self.stdout.write(f"\nAll is sound in {installation.name()}.")

    def _report_strays(self) -> None:
        if keys := list(strays.find(timedelta(0))):
            self.stdout.write(
                f"\nStray blob files, which no row names: {len(keys):,}. They do no harm: an upload may be under way, "
                "and the server removes them once they are a day old."
            )
            self.stdout.write("\n".join(f"  {key}" for key in keys[:MAX_LISTED_STRAYS]))
