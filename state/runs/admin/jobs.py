from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.forms.utils import pretty_name
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from orunbase.accounts.access import Access
from orunbase.core import errors
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin, row_page
from orunbase.ui.lists import Filter, filter_by
from orunbase.ui.operations import Operation
from orunbase.ui.sections import Code, Drawn, Facts, Section, Table, notices
from orunbase.ui.site import number_in
from orunbase.ui.visitor import Visitor
from state.runs import attempts, log_scans, log_windows, memos, rules
from state.runs.admin import gating, job_hits, log_viewer, makers, origins, reasons, retries, runs
from state.runs.models import Job, JobStatus, Run
from state.runs.outline import Outline, word_for

LISTED_ATTEMPTS = 20
STATUSES = [(status, pretty_name(word_for(status, memoized=False))) for status in JobStatus.values]


def _is_over(job: Job, attempt: int) -> bool:
    return attempt < job.attempt or job.status in rules.TERMINAL


class ClearResult(Operation[Job]):
    label, action = "Clear the memoized result", memos.CLEAR

    @classmethod
    def applies_to(cls, target: Job) -> bool:
        return bool(target.result_digest) and memos.of_job(target).exists()

    def explanation(self) -> str:
        return f"The next run with the same inputs runs {self.target.name} again. This run stays as it is."

    def perform(self) -> str:
        entries = list(memos.of_job(self.target))
        for entry in entries:
            memos.clear(self.access, self.target.run.project, entry.input_hash)
        return "The result is forgotten." if entries else "No result of this job is memoized."


class RunFilter(Filter):
    title = parameter_name = "run"
    is_shown, is_subject = False, True

    def narrowed(self, rows: QuerySet[Job], value: str) -> QuerySet[Job]:
        return rows  # get_queryset has done it


@admin.register(Job)
class JobAdmin(TenantAdmin[Job]):
    tab = menu.Tab(menu.ACTIVITY, 2)
    title, view_action, organization_path = "Jobs", runs.READ, "run__organization"
    is_live = True
    empty_text = "Open a run to see its jobs."
    list_display = ("job", "standing", "component", "environment", "took", "attempt", "runner", "log")
    list_filter = (RunFilter, filter_by("status", STATUSES))
    search_fields, search_help_text = ("name",), "Job id"
    ordering = ("name",)
    operations = {"forget": ClearResult}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        jobs = super().get_queryset(request).filter(run__retired=False).defer("deps")
        is_one = request.resolver_match and request.resolver_match.kwargs
        return jobs.select_related("run") if is_one else jobs.filter(run=number_in(request, "run") or 0)

    def tab_pages(self) -> dict[str, str]:
        return {}  # a run's page leads to its jobs

    def search_hits(self, request: HttpRequest, text: str) -> list[Table]:
        return [job_hits.hits(Visitor.of(request), text)]

    def note(self, request: HttpRequest) -> Any:
        visible = admin.site.get_model_admin(Run).get_queryset(request)
        run = visible.filter(pk=number_in(request, "run") or 0).first()
        return run and cells.joined(["Of the run", origins.link(run)], " ")

    def job(self, job: Job) -> Any:
        return cells.link(job)

    @admin.display(description="Status")
    def standing(self, job: Job) -> Any:
        return cells.status(word_for(job.status, job.memoized))

    def took(self, job: Job) -> timedelta | None:
        return cells.elapsed(job.started_at, job.finished_at)

    def runner(self, job: Job) -> str:
        return attempts.latest(job).runner_id

    def log(self, job: Job) -> str:
        return cells.size(job.log_bytes) if job.log_bytes else ""

    def crumbs(self, row: Job | None = None) -> list[Any]:
        feed = cells.anchor(cells.url_of(Run), "Runs")
        return [feed, origins.link(row.run), cells.link(row)] if row else [feed]

    def live_version(self, row: Job) -> str:
        return runs.live_version(row.run)

    def detail(self, request: HttpRequest, row: Job, access: Access) -> list[Section]:
        number = self._attempt(request, row)
        is_earlier = "attempt" in request.GET and number < row.attempt
        attempt = attempts.earlier(row, number) if is_earlier else attempts.latest(row)
        facts = {
            "Status": cells.status(attempt.word, "lease expired" * (attempt.word == attempts.EXPIRED)),
            "Component": row.component,
            "Environment": row.environment,
            "Runner": attempt.runner_id,
            "Took": cells.elapsed(attempt.started_at, attempt.finished_at),
        }
        if is_earlier:
            facts["Attempt"] = f"{number} of {row.attempt}"
            facts["The job now"] = cells.link(row, self.standing(row))
        sections: list[Section] = [Facts("", facts if is_earlier else facts | self._present(row))]
        sections += makers.section(row)
        if attempt.error_text:
            sections.append(Code("Error", attempt.error_text))
        if is_earlier or not row.memoized:
            sections.append(self._log(row, number))
        if row.status in rules.RETRYABLE and not is_earlier and row.name in gating.can_be_retried(row.run):
            sections.append(retries.section("Retry", row.run, [row.name]))
        gave_up = [("wary", gating.giving_up("Its runner"))] * gating.was_given_up(row)
        return [*notices(gave_up), *sections]

    def _present(self, job: Job) -> dict[str, Any]:
        facts = {"Lease ends": job.lease_expires_at, "Result": job.result_digest and cells.short(job.result_digest)}
        facts["Why it waits"] = gating.reasons_of(job.run)(job)
        if job.status == rules.QUEUED and not facts["Why it waits"]:
            outline = Outline(job.run_id)
            facts["Why it waits"] = reasons.reason(outline, outline.nodes[job.name])
        facts["Deployment"] = gating.deployment_of(job)
        return {label: value for label, value in facts.items() if value}

    def _attempt(self, request: HttpRequest, job: Job) -> int:
        """The one asked for, or else the last that anyone ran."""
        asked = number_in(request, "attempt")
        if asked is not None and not 1 <= asked <= job.attempt:
            raise Http404
        return asked or max(job.attempt - (job.started_at is None), 1)

    def _log(self, job: Job, attempt: int) -> Drawn:
        # Those around this one, so that the buttons lead to every attempt.
        last = min(max(attempt + LISTED_ATTEMPTS // 2, LISTED_ATTEMPTS), job.attempt)
        numbers = range(1, last + 1)[-LISTED_ATTEMPTS:] if job.attempt > 1 else ()
        buttons = [
            cells.button(cells.url_of(job, attempt=number), f"Attempt {number}", "primary" * (number == attempt))
            for number in numbers
        ]
        buttons.append(cells.button(cells.url_of(job, "download", attempt=attempt), "Download"))
        title = f"Log of attempt {attempt}" if numbers else "Log"
        return log_viewer.section(title, job, attempt, buttons, is_own_page=True)

    @row_page
    def text(self, request: HttpRequest, job: Job, access: Access) -> HttpResponse:
        """What follows `after`, what precedes `before`, what lies between the two, or with neither the end."""
        after, before = number_in(request, "after"), number_in(request, "before")
        position = next(number for number in (after, before, job.log_chunks) if number is not None)
        attempt = self._attempt(request, job)
        window = log_windows.window(job, attempt, position, backwards=after is None, before=before)
        return JsonResponse({**window._asdict(), "is_over": _is_over(job, attempt)})

    @row_page
    def outline(self, request: HttpRequest, job: Job, access: Access) -> HttpResponse:
        attempt = self._attempt(request, job)
        found = log_scans.outline(job, attempt, number_in(request, "after") or 0)
        return JsonResponse({**found, "is_over": _is_over(job, attempt)})

    @row_page
    def search(self, request: HttpRequest, job: Job, access: Access) -> HttpResponse:
        query = request.GET.get("q", "")
        if len(query) > log_scans.LONGEST_QUERY:
            raise errors.bad_request(f"Search for at most {log_scans.LONGEST_QUERY} characters.")
        return JsonResponse(log_scans.search(job, self._attempt(request, job), number_in(request, "after") or 0, query))

    @row_page
    def download(self, request: HttpRequest, job: Job, access: Access) -> StreamingHttpResponse:
        attempt = self._attempt(request, job)
        name = content_disposition_header(True, f"{slugify(job.name.replace('.', '-')) or 'job'}-{attempt}.log") or ""
        pieces = (text.encode(errors="replace") for text in log_windows.whole(job, attempt))
        return StreamingHttpResponse(pieces, "text/plain; charset=utf-8", headers={"Content-Disposition": name})
