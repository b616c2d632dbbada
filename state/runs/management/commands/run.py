import json
from typing import Any

import orjson
from django.core.management.base import CommandError, CommandParser

from orunbase.accounts import organizations, projects
from orunbase.accounts.access import Access
from orunbase.accounts.models import Organization
from orunbase.api.fields import present
from orunbase.core import clock, commands, run_ids
from state.runs import cancellation, idleness, outline, run_environments
from state.runs.creation import branch_of
from state.runs.models import Run
from state.runs.serializers import JOB_COLUMNS, RunSerializer, present_jobs

MAX_LIMIT = 10_000
LONGEST_ERROR = 200
HEADINGS = ["ORG", "PROJECT", "RUN", "STATUS", "JOBS", "ENVIRONMENT", "COMMIT", "BRANCH", "STARTED BY", "CREATED"]


def _row(run: Run) -> list[object]:
    standing = [idleness.shown_status(run), f"{run.succeeded}/{run.job_count}"]
    origin = [run.git_commit[:12], run.branch, run.creator_name, clock.rfc3339(run.created_at)]
    return [run.project.organization, run.project, run.ulid, *standing, run_environments.in_words(run), *origin]


def _job_row(job: Any) -> list[object]:
    status, runner = outline.word_for(job.status, job.memoized), job.started_at and not job.memoized and job.runner_id
    times, error = map(clock.rfc3339, (job.started_at, job.finished_at)), json.loads(job.error_json) or ""
    return [job.name, status, job.attempt, runner or "", *times, error[:LONGEST_ERROR]]


def _named(org: str, project: str, name: str, **_: Any) -> Run:
    found = projects.find(organizations.find(org), project)
    for run_id in run_ids.ids_named(name):
        if run := found.runs.filter(ulid=run_id).first():
            return run
    raise CommandError(f"{found} has no run with the id or --exec-id {name!r}. `orunbase run list` shows them.")


class Command(commands.Command):
    help = "List, show or cancel runs."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = self.verbs(parser)
        listing = verbs.add_parser("list", help="list runs, newest first")
        show = verbs.add_parser("show", help="show a run and its jobs")
        cancel = verbs.add_parser("cancel", help="cancel every job of a run that has not ended")
        for verb, nargs in ((listing, "?"), (show, None), (cancel, None)):
            verb.add_argument("org", nargs=nargs, help=commands.ORG)
            verb.add_argument("project", nargs=nargs, help="the project's slug or id")
            verb.add_argument("--json", dest="as_json", action="store_true", help="print JSON, in the API's shapes")
        for verb in (show, cancel):
            verb.add_argument("name", help="the run's id or its --exec-id")
        statuses = [status for status, _ in idleness.SHOWN_STATUSES]
        listing.add_argument("--status", type=str.lower, choices=statuses, help="only those with this status")
        listing.add_argument("--env", metavar="NAME", help="only those with this --env, or with a job there")
        listing.add_argument("--branch", metavar="NAME", help="only those of this branch")
        listing.add_argument("--limit", type=int, default=50, metavar="N", help="how many (default: 50)")

    def handle_list(self, org: str | None, project: str | None, limit: int, as_json: bool, **options: Any) -> None:
        if not 1 <= limit <= MAX_LIMIT:
            raise CommandError(f"--limit: Must be from 1 to {MAX_LIMIT}.")
        among = [organizations.find(org)] if org else list(Organization.objects.live())
        runs = Run.objects.filter(organization__in=among)
        if project:
            runs = runs.filter(project=projects.find(among[0], project))
        environment, branch = (options["env"] or "").strip(), branch_of((options["branch"] or "").strip())
        if not (environment + branch).isprintable():
            raise CommandError("--env and --branch must be printable text.")
        if environment:
            runs = runs.filter(run_environments.in_environment(environment))
        if branch:
            runs = runs.filter(branch=branch)
        if options["status"]:
            runs = idleness.shown_as(runs, options["status"])
        runs = runs.prefetch_related("project__organization", "environments")
        newest = list(runs.order_by("-created_at", "-id")[: limit + 1])
        if as_json:
            self._print([present(RunSerializer, run) for run in newest[:limit]])
        else:
            self.table(HEADINGS, map(_row, newest[:limit]))
        if len(newest) > limit:
            self.stderr.write(f"These are the newest {limit}. --limit shows more.")

    def handle_show(self, as_json: bool, **options: Any) -> None:
        run = _named(**options)
        jobs = run.jobs.order_by("name").values_list(*JOB_COLUMNS, named=True)
        if as_json:
            # Through text, as a job's fields hold JSON that is already finished.
            self._print(present(RunSerializer, run) | {"jobs": json.loads(orjson.dumps(present_jobs(run, jobs)))})
            return
        self.table(HEADINGS, [_row(run)])
        self.stdout.write("")
        self.table(["JOB", "STATUS", "ATTEMPT", "RUNNER", "STARTED", "FINISHED", "ERROR"], map(_job_row, jobs))

    def handle_cancel(self, as_json: bool, **options: Any) -> None:
        run = _named(**options)
        cancellation.cancel(Access.of_command_line(run.organization), run.project, run.ulid)
        run.refresh_from_db()
        if as_json:
            self._print(present(RunSerializer, run))
        else:
            self.table(HEADINGS, [_row(run)])

    def _print(self, value: Any) -> None:
        self.stdout.write(json.dumps(value, indent=2))
