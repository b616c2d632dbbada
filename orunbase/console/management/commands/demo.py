import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from orunbase.accounts import organizations, projects, tokens
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.accounts.policy import Role
from orunbase.console.demo import history
from orunbase.console.demo.client import Client
from orunbase.console.demo.gated import GatedPipeline
from orunbase.console.demo.pipeline import Pipeline
from orunbase.core import commands, sql
from orunbase.ui.cells import counted

PROJECT = "demo"
MAX_RUNNERS = 32
WEEKS, MAX_WEEKS = 6, 26


class Command(commands.Command):
    help = "Run a small plan against a running server, to watch in the console."
    migrates = checks_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.epilog = (
            f"It makes the project {PROJECT!r} and a passing API key in this machine's database. "
            "With ORUN_TOKEN set it needs no database, and uses the project that ORUN_PROJECT names."
        )
        url = os.environ.get("ORUN_BACKEND_URL") or settings.PUBLIC_URL
        parser.add_argument("--url", default=url, help="the server (default: %(default)s)")
        parser.add_argument("--org", default=os.environ.get("ORUN_WORKSPACE") or "default", help="default: %(default)s")
        parser.add_argument("--runners", type=int, default=3, metavar="N", help="default: %(default)s")
        parser.add_argument("--step", type=float, default=1, metavar="SECONDS", help="of a job (default: %(default)s)")
        parser.add_argument(
            "--gated", action="store_true", help="protect production, and deploy there once you approve"
        )
        parser.add_argument(
            "--weeks", type=int, metavar="N", help=f"of history, for a project that is still empty (default: {WEEKS})"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        url, org = options["url"].rstrip("/"), options["org"]
        if not (1 <= options["runners"] <= MAX_RUNNERS and 0 <= options["step"] <= 10):
            raise CommandError(f"--runners is from 1 to {MAX_RUNNERS}, and --step from 0 to 10.")
        if not 0 <= (options["weeks"] or 0) <= MAX_WEEKS:
            raise CommandError(f"--weeks is from 0 to {MAX_WEEKS}.")
        if not url.startswith(("http://", "https://")):
            raise CommandError("--url must start with http:// or https://.")
        Client(url).call("GET", "/health")
        with self._credential(org, Role.ADMIN if options["gated"] else Role.BUILDER, options["weeks"]) as (
            token,
            project,
        ):
            state = Client(url, token, f"/organizations/{quote(org)}/projects/{quote(project)}/state")
            if options["gated"] and project != PROJECT:
                advice = f"Make that project, set ORUN_PROJECT={PROJECT}, and use an admin's key."
                raise CommandError(f"--gated changes production's rules, so it runs only in {PROJECT!r}. {advice}")
            pipeline = (GatedPipeline if options["gated"] else Pipeline)(state, options["step"], self._say)
            pipeline.create()
            self._say(f"Watch it at {url}/admin/runs/run/?q={pipeline.run_id}")
            self._say(f"The run {pipeline.run(options['runners']).replace('canceled', 'was canceled')}.")

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()

    @contextmanager
    def _credential(self, org: str, role: str, weeks: int | None) -> Iterator[tuple[str, str]]:
        """A token, and the project that it is for."""
        if token := os.environ.get("ORUN_TOKEN", "").strip():
            if weeks:
                raise CommandError("--weeks needs the database. Run this in the server's folder, without ORUN_TOKEN.")
            yield token, os.environ.get("ORUN_PROJECT") or "default"
            return
        if not sql.POSTGRES and not Path(str(settings.DATABASES["default"]["NAME"])).exists():
            advice = "Run this in the server's folder, or set ORUN_TOKEN."
            raise CommandError(f"{settings.DATA_DIR} has no database. {advice}")
        access = Access.of_command_line(organizations.find(org))
        project = access.organization.projects.filter(slug=PROJECT).first() or projects.create(access, name=PROJECT)
        if weeks != 0:
            self._add_history(project, weeks)
        name = f"demo-{secrets.token_hex(3)}"
        _, token = tokens.create_api_key(access, name=name, role=role, project=project, expires_in_days=1)
        try:
            yield token, project.slug
        finally:
            tokens.revoke_api_key(access, name)

    def _add_history(self, project: Project, weeks: int | None) -> None:
        with sql.exclusive("demo-history"):
            if history.is_empty(project):
                self._say(f"Giving {project} {counted(weeks or WEEKS, 'week')} of history…")
                self._say(history.make(project, weeks or WEEKS))
            elif weeks:
                self._say(f"{project} is in use already, so it gets no history.")
