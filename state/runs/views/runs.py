"""Creating, listing, reading and canceling runs."""

from typing import Any

from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.api import fields, paging
from orunbase.api.replies import bare, envelope
from orunbase.api.shapes import (
    SAMPLE_DIGEST,
    AllOf,
    AnyOf,
    Maybe,
    described,
    enveloped,
    page_of,
    page_query,
)
from orunbase.api.tenant_views import OrganizationView, StateView
from orunbase.api.views import endpoint
from orunbase.core.units import MIB
from state.runs import cancellation, changes, creation, grace, plan_text, plans, rules
from state.runs.filters import FeedFilter, RunFilter
from state.runs.models import Run, Source
from state.runs.serializers import JOB_COLUMNS, JobSerializer, NewRunSerializer, RunSerializer, present_jobs
from state.runs.views import CONTRACT_1, RUNS

LIGHT_LIST = 500  # jobs

_RUN, _JOBS = enveloped(run=RunSerializer), enveloped(jobs=[JobSerializer])
_PLANNED = {"jobId": str, "component": Maybe(AnyOf(str, None)), "deps": Maybe(AnyOf([str], None))}


def _new_run(body: Any) -> creation.NewRun:
    valid = fields.validate(NewRunSerializer, body)
    git = valid["git"] or {}
    return creation.NewRun(
        run_id=valid["runId"],
        plan_digest=valid["planDigest"],
        jobs=None if body.get("jobs") is None else plans.checked_jobs(body["jobs"]),
        source=valid["source"] or Source.CLI,
        environment=valid["environment"] or "",
        commit=git.get("commit") or "",
        ref=git.get("ref") or "",
        dirty=bool(git.get("dirty")),
        labels=valid["labels"] or {},
    )


def _run_reply(run: Run, status: int = 200) -> HttpResponse:
    return envelope({"run": fields.present(RunSerializer, run)}, status)


class Runs(StateView):
    tag = RUNS
    serving_runs = ("create",)

    @described(
        "Create a run (201), or join it (200). Without `jobs`, they are read from the plan object",
        _RUN,
        (200, 201),
        body=AllOf(NewRunSerializer, {"jobs": Maybe(AnyOf([_PLANNED], None))}),
        example={
            "runId": "01JZ3Q8M5T7W9XKD2B4N6RVCEH",
            "planDigest": SAMPLE_DIGEST,
            "environment": "staging",
            "jobs": [{"jobId": "orders.staging.deploy", "component": "orders", "deps": []}],
        },
    )
    @endpoint("state.run.write", max_body=64 * MIB, urgent=True, batched=True)
    def create(self, request: Request) -> HttpResponse:
        new = _new_run(self.json_body(parse=plan_text.parse))
        grace.require(self.caller, new.run_id)
        run, created = creation.create(self.access, self.project, new, before_long_work=self.count_as_heavy)
        grace.note_joining(self.caller, run.pk)
        return _run_reply(run, 201 if created else 200)

    @described("A project's runs, newest first", page_of("runs", RunSerializer), query=page_query(RunFilter))
    @endpoint("state.run.read")
    def list(self, request: Request) -> HttpResponse:
        # The organization is named too, as the filters' indexes begin with it.
        runs = self.project.runs.filter(organization=self.access.organization)
        found = paging.filtered(RunFilter, request.query_params, runs)
        return paging.newest_first(request.query_params, found).reply("runs", RunSerializer)

    @described("One run", _RUN)
    @endpoint("state.run.read")
    def retrieve(self, request: Request, run_id: str) -> HttpResponse:
        return _run_reply(self._run(run_id))

    @described("A run's jobs", _JOBS)
    @endpoint("state.run.read")
    def jobs(self, request: Request, run_id: str) -> HttpResponse:
        return self._jobs(run_id)

    @described("The jobs that can be claimed", _JOBS)
    @endpoint("state.run.read")
    def runnable(self, request: Request, run_id: str) -> HttpResponse:
        return self._jobs(run_id, status=rules.QUEUED, waiting_on=0)

    @described("Cancel a run", {"seq": int})
    @endpoint("state.run.write")
    def cancel(self, request: Request, run_id: str) -> HttpResponse:
        return bare({"seq": cancellation.cancel(self.access, self.project, run_id)})

    @described("Cancel a run", _RUN, tag=CONTRACT_1)
    @endpoint("state.run.write")
    def cancel_contract_1(self, request: Request, run_id: str) -> HttpResponse:
        cancellation.cancel(self.access, self.project, run_id)
        return _run_reply(self._run(run_id))

    def _run(self, run_id: str) -> Run:
        run = self.project.runs.filter(ulid=run_id).first()
        if run is None:
            raise changes.no_run()
        return run

    def _jobs(self, run_id: str, **criteria: Any) -> HttpResponse:
        run = self._run(run_id)
        if (run.runnable if criteria else run.job_count) > LIGHT_LIST:
            self.count_as_heavy()
        jobs = run.jobs.filter(**criteria).order_by("name").values_list(*JOB_COLUMNS, named=True)
        return envelope({"jobs": present_jobs(run, jobs)})


class Feed(OrganizationView):
    tag = RUNS

    @described("An organization's runs", page_of("runs", RunSerializer), query=page_query(FeedFilter))
    @endpoint("state.run.read")
    def list(self, request: Request) -> HttpResponse:
        runs = self.access.narrow(self.access.organization.runs.all())
        found = paging.filtered(FeedFilter, request.query_params, runs)
        return paging.newest_first(request.query_params, found).reply("runs", RunSerializer)
