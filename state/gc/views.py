from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.accounts.viewsets import StateView
from orunbase.core.fields import present
from orunbase.core.replies import envelope
from orunbase.core.views import endpoint
from state.gc import collection
from state.gc.serializers import CollectSerializer, ReportSerializer, ResultSerializer
from state.objects.store import READ, WRITE


class Garbage(StateView):
    @endpoint(READ)
    def report(self, request: Request) -> HttpResponse:
        return envelope({"report": present(ReportSerializer, collection.report(self.access, self.project))})

    @endpoint(WRITE)
    def collect(self, request: Request) -> HttpResponse:
        body = self.valid_body(CollectSerializer, optional=True)
        result = collection.collect(
            self.access,
            self.project,
            dry_run=body["dryRun"] is not False,
            grace_days=collection.DEFAULT_GRACE_DAYS if body["graceDays"] is None else body["graceDays"],
            limit=body["limit"] or collection.DEFAULT_LIMIT,
        )
        return envelope({"result": present(ResultSerializer, result)})
