"""Creating, listing, reading and canceling runs."""

from typing import Any

from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.accounts.viewsets import OrganizationView, StateView
from orunbase.core import bodies, fields, paging
from orunbase.core.replies import bare, envelope
from orunbase.core.views import endpoint
from state.runs import cancellation, changes, creation, plans, rules
from state.runs.filters import FeedFilter, RunFilter
from state.runs.models import Run, Source
from state.runs.serializers import JOB_COLUMNS, NewRunSerializer, RunSerializer, present_jobs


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
    @endpoint("state.run.write", max_body=64 * bodies.MIB)
    def create(self, request: Request) -> HttpResponse:
        run, created = creation.create(self.access, self.project, _new_run(self.json_body()))
        return _run_reply(run, 201 if created else 200)

    @endpoint("state.run.read")
    def list(self, request: Request) -> HttpResponse:
        # The organization is named too, as the filters' indexes begin with it.
        runs = self.project.runs.filter(organization=self.access.organization)
        found = paging.filtered(RunFilter, request.query_params, runs)
        return paging.newest_first(request.query_params, found).reply("runs", RunSerializer)

    @endpoint("state.run.read")
    def retrieve(self, request: Request, run_id: str) -> HttpResponse:
        return _run_reply(self._run(run_id))

    @endpoint("state.run.read")
    def jobs(self, request: Request, run_id: str) -> HttpResponse:
        return self._jobs(run_id)

    @endpoint("state.run.read")
    def runnable(self, request: Request, run_id: str) -> HttpResponse:
        return self._jobs(run_id, status=rules.QUEUED, waiting_on=0)

    @endpoint("state.run.write")
    def cancel(self, request: Request, run_id: str) -> HttpResponse:
        return bare({"seq": cancellation.cancel(self.access, self.project, run_id)})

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
        jobs = run.jobs.filter(**criteria).order_by("name").values_list(*JOB_COLUMNS, named=True)
        return envelope({"jobs": present_jobs(run, jobs)})


class Feed(OrganizationView):
    @endpoint("state.run.read")
    def list(self, request: Request) -> HttpResponse:
        runs = self.access.narrow(self.access.organization.runs.all())
        found = paging.filtered(FeedFilter, request.query_params, runs)
        return paging.newest_first(request.query_params, found).reply("runs", RunSerializer)
