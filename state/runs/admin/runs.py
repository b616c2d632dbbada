from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import Aggregate, Case, Count, Max, OuterRef, QuerySet, Subquery, When
from django.http import HttpRequest, HttpResponse

from orunbase.accounts.access import Access
from orunbase.core import clock
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin, row_page
from orunbase.ui.lists import OrganizationFilter, ProjectFilter, filter_by
from orunbase.ui.operations import Operation
from orunbase.ui.sections import Code, Facts, Section, Table, notices
from orunbase.ui.site import number_in
from state.runs import cancellation, idleness, reporting, rules, run_environments
from state.runs.admin import (
    causes,
    commits,
    drawings,
    events,
    finding,
    gating,
    origins,
    panels,
    people,
    polling,
    retries,
    timeline,
)
from state.runs.models import Job, Run, RunStatus, Source
from state.runs.outline import Outline

READ = "state.run.read"
LISTED_RETRIES = 10
IDLE_NOTE = cells.prose(
    "No runner has worked on this run for an hour or more, as when `--env` or `--component` leaves jobs out. "
    "It goes on if one comes back with the same `--exec-id`."
)


class Cancel(Operation[Run]):
    label, action, is_dangerous = "Cancel the run", "state.run.write", True

    @classmethod
    def is_allowed(cls, target: Run, access: Access) -> bool:
        return super().is_allowed(target, access) and not cancellation.objection(access, target)

    @classmethod
    def applies_to(cls, target: Run) -> bool:
        return bool(target.queued or target.running)

    @classmethod
    def label_for(cls, target: Run) -> str:
        return "Cancel what is left" if target.status == rules.FAILED else cls.label

    def explanation(self) -> str:
        run = self.target
        if not self.applies_to(run):
            return "No job is running or queued."
        return (
            f"This cancels {run.running:,} running and {run.queued:,} queued jobs in {run.project}. "
            "Runners stop at their next heartbeat, but a program that a step started, such as `tofu apply`, may go on. "
            "A canceled run cannot be resumed."
        )

    def perform(self) -> str:
        cancellation.cancel(self.access, self.target.project, self.target.ulid)
        return "The run is canceled."


def _if_canceled(aggregate: Aggregate, **criteria: Any) -> Case:
    """A cancel overwrites the run's own count of failures and its end, so its jobs are asked."""
    jobs = Job.objects.filter(run=OuterRef("pk"), **criteria).values("run").annotate(found=aggregate).values("found")
    return Case(When(status=RunStatus.CANCELED, then=Subquery(jobs)))


def live_version(run: Run, *changing: int) -> str:
    """Durations and ages move on even when nothing happens."""
    # What the gate says can change with no event in this run.
    pace = 3 if run.running or (run.runnable and run.project.protections.exists()) else 60
    return "-".join(map(str, (run.seq, *changing, int(clock.now().timestamp() // pace))))


@admin.register(Run)
class RunAdmin(TenantAdmin[Run]):
    tab = menu.Tab(menu.ACTIVITY, 1)
    title, view_action, is_live, is_long = "Runs", READ, True, True
    empty_text = "No run yet. The Connect page has the lines that start one."
    list_display = ("run", "standing", "project", "environment", "started_by", "jobs", "created", "took")
    list_filter = (
        OrganizationFilter,
        ProjectFilter,
        finding.StatusFilter,
        filter_by("source", Source.choices),
        finding.BranchFilter,  # ahead of the others that read each row, as it asks what the list holds so far
        people.PersonFilter,
        finding.EnvironmentFilter,
    )
    search_fields, search_help_text = ("ulid",), "Commit, branch, person or id"
    ordering, prefetch = ("-created_at", "-id"), ("organization", "project__organization", "environments")
    operations = {"cancel": Cancel, "claim_wait": polling.TurnOnClaimWait, "who": people.SayWho}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        failures = _if_canceled(Count("pk"), status__in=rules.RETRYABLE)
        last_work = _if_canceled(Max("finished_at"), started_at__isnull=False)
        return super().get_queryset(request).annotate(failed_before_cancel=failures, worked_until=last_work)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Run], search_term: str
    ) -> tuple[QuerySet[Run], bool]:
        term = search_term.strip()
        return finding.searched(queryset, term) if term else queryset, False

    def found_by_index(self, request: HttpRequest, matches: QuerySet[Run]) -> QuerySet[Run]:
        return matches.filter(pk__in=finding.keys_asked_for(request))

    def note(self, request: HttpRequest) -> Any:
        return people.switch(request)

    def search_hits(self, request: HttpRequest, text: str) -> list[Table]:
        return [commits.hits(self.get_queryset(request), text), self.listed_hits(request, text, "Runs", "took")]

    def home_panels(self, request: HttpRequest) -> list[Section]:
        return panels.for_home(request)

    def run(self, run: Run) -> Any:
        return origins.listed(run)

    @admin.display(description="Status")
    def standing(self, run: Any) -> Any:
        failures = run.failed_before_cancel
        had_failed = failures and cells.status(rules.FAILED, f"{cells.counted(failures, 'job')} had failed")
        return cells.joined([cells.status(idleness.shown_status(run)), had_failed, origins.kind(run)], " ")

    def environment(self, run: Run) -> str:
        return run_environments.in_words(run)

    def jobs(self, run: Run) -> str:
        return f"{run.succeeded:,}/{run.job_count:,}"

    def started_by(self, run: Run) -> Any:
        return origins.person(run)

    def created(self, run: Run) -> Any:
        return run.created_at

    def took(self, run: Any) -> timedelta | None:
        """Until its last job ended, for a run that has stopped with others still queued."""
        if idleness.shown_status(run) in (rules.FAILED, rules.CANCELED, idleness.IDLE) and not run.running:
            return cells.elapsed(run.started_at, max(run.idle_since, run.worked_until or run.idle_since))
        return cells.elapsed(run.started_at, run.finished_at)

    def heading(self, row: Run) -> str:
        return origins.name(row)

    def live_version(self, row: Run) -> str:
        return live_version(row)

    def detail(self, request: HttpRequest, row: Run, access: Access) -> list[Section]:
        reporting.catch_up_with_run(row.pk)
        outline = Outline(row.pk)
        critical = outline.critical_path()
        return [
            *(gating.notices_of(row) or notices([("wary", IDLE_NOTE)] * idleness.is_idle(row))),
            *causes.of(row, outline),
            self._facts(row, access),
            *self._retries(row),
            *polling.notice(row, outline, critical, access),
            timeline.of(row, outline, critical),
            *([drawings.graph(outline, critical)] if outline.nodes else []),
        ]

    def _facts(self, run: Any, access: Access) -> Facts:
        counts = {"succeeded": run.succeeded, "running": run.running, "queued": run.queued}
        failed = (run.failed_before_cancel or 0) if run.status == rules.CANCELED else run.failed
        counts |= {"failed": failed, "canceled": run.failed - failed}
        facts = {
            "Status": self.standing(run),
            **origins.facts(run, people.member_behind(run, access)),
            "Project": run.project,
            "Environment": self.environment(run),
            "Deployments": gating.deployments_of(run),
            "Jobs": cells.joined(f"{count:,}\xa0{word}" for word, count in counts.items() if count),
            "Created": run.created_at,
            "Took": self.took(run),
            "Plan": cells.short(run.plan_digest),
            "Labels": cells.joined(f"{name}={value}" for name, value in run.labels.items()),
            "Run id": origins.id_to_copy(run),
        }
        return Facts("", {label: value for label, value in facts.items() if value not in (None, "", cells.NOTHING)})

    def _retries(self, run: Run) -> list[Code]:
        if not (failed := gating.can_be_retried(run)):
            return []
        more = " The other failed jobs have theirs on their pages." * (len(failed) > LISTED_RETRIES)
        return [retries.section("Retry what failed", run, failed[:LISTED_RETRIES], more)]

    @row_page
    def events(self, request: HttpRequest, run: Run, access: Access) -> HttpResponse:
        return self.subpage(request, run, "Events", events.page(run, number_in(request, "after") or 0))
