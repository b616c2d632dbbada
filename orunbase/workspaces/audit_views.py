import re

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.accounts.models import AuditEntry, Project
from orunbase.api import paging, parameters
from orunbase.api.fields import present
from orunbase.api.replies import envelope
from orunbase.api.shapes import Tag, described, enveloped, page_of, page_query
from orunbase.api.tenant_views import AnyProjectView
from orunbase.api.views import endpoint
from orunbase.core import errors
from orunbase.workspaces import trail
from orunbase.workspaces.trail import AuditEntrySerializer, AuditEventSerializer

READ = "audit.read"
_QUERY = {**dict.fromkeys(trail.FILTERS, str), **parameters.SCOPE, **page_query()}


class AuditTrail(AnyProjectView):
    tag = Tag("Audit trail", position=74)

    def _entries(self) -> QuerySet[AuditEntry]:
        return AuditEntry.objects.filter(organization=self.access.organization)

    def _require_in(self, project: Project | None) -> None:
        if project:
            self.access.require(READ, project)
        else:
            self.access.require_everywhere(READ)

    def _page(self, request: Request) -> paging.Listing:
        scope = parameters.scope(self.access, query := request.query_params)
        self._require_in(scope.project)
        return paging.in_order(query, trail.matching(self._entries(), query, scope), ["-id"], time="created_at")

    @described("Its entries, newest first", page_of("auditEntries", AuditEntrySerializer), query=_QUERY)
    @endpoint(READ)
    def entries(self, request: Request) -> HttpResponse:
        return self._page(request).reply("auditEntries", AuditEntrySerializer)

    @described("The same, as events", page_of("events", AuditEventSerializer), query=_QUERY)
    @endpoint(READ)
    def events(self, request: Request) -> HttpResponse:
        return self._page(request).reply("events", AuditEventSerializer)

    @described("One event", enveloped(event=AuditEventSerializer))
    @endpoint(READ)
    def event(self, request: Request, event_id: str) -> HttpResponse:
        in_reach = self._entries().filter(Q(project=None) | Q(project__in=self.access.projects()))
        number = re.fullmatch("evt_([0-9]{1,18})", event_id)
        if not (entry := number and trail.readable(in_reach).filter(pk=number[1]).first()):
            raise errors.not_found(f"{self.access.organization} has no such event.")
        self._require_in(entry.project)
        return envelope({"event": present(AuditEventSerializer, entry)})
