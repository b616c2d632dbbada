from typing import Any

from django.db.models import Model
from django.http import HttpResponse
from rest_framework.request import Request
from rest_framework.serializers import Serializer

from catalog import heads, pages, reading
from catalog.filters import DocFilter, EntityFilter, ScopeFilter
from catalog.heads import PUBLISH, READ
from catalog.serializers import (
    AdvanceSerializer,
    DocSerializer,
    EntitySerializer,
    FacetSerializer,
    HeadSerializer,
    OrgEntitySerializer,
    ProjectionSerializer,
)
from orunbase.accounts import projects
from orunbase.accounts.access import no_project
from orunbase.accounts.viewsets import OrganizationView, StateView
from orunbase.core import paging
from orunbase.core.fields import present
from orunbase.core.replies import envelope
from orunbase.core.views import endpoint

DOC_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "private"}


def _or_null(serializer: type[Serializer[Any]], row: Model | None) -> dict[str, Any] | None:
    return None if row is None else present(serializer, row)


class ProjectCatalog(StateView):
    @endpoint(PUBLISH)
    def advance(self, request: Request) -> HttpResponse:
        head, previous = heads.advance(self.access, self.project, **self.valid_body(AdvanceSerializer))
        both = {"head": present(HeadSerializer, head), "previous": _or_null(HeadSerializer, previous)}
        return envelope({**both, "projection": present(ProjectionSerializer, head)})

    @endpoint(READ)
    def current(self, request: Request) -> HttpResponse:
        head = heads.current(self.project, request.query_params.get("environment"))
        return envelope({"head": _or_null(HeadSerializer, head)})

    @endpoint(READ)
    def history(self, request: Request) -> HttpResponse:
        found = self.project.catalog_heads.defer("skipped")
        return pages.of_heads(request.query_params, found).reply("heads", HeadSerializer)

    @endpoint(READ)
    def entities(self, request: Request) -> HttpResponse:
        query = request.query_params
        environment = heads.checked_environment(query.get("environment"))
        in_scope = reading.entities(self.access).filter(project=self.project, environment=environment)
        return pages.of_entities(query, paging.filtered(ScopeFilter, query, in_scope)).reply(
            "entities", EntitySerializer
        )


class OrganizationCatalog(OrganizationView):
    @endpoint(READ)
    def entities(self, request: Request) -> HttpResponse:
        found = paging.filtered(EntityFilter, request.query_params, reading.entities(self.access))
        return pages.of_entities(request.query_params, found).reply("entities", OrgEntitySerializer)

    @endpoint(READ)
    def docs(self, request: Request) -> HttpResponse:
        found = paging.filtered(DocFilter, request.query_params, reading.docs(self.access))
        return pages.of_docs(request.query_params, found).reply("docs", DocSerializer)

    @endpoint(READ)
    def doc(self, request: Request) -> HttpResponse:
        text = reading.doc_text(self.access, request.query_params.get("digest", "").strip())
        return HttpResponse(text, "text/markdown; charset=utf-8", headers=DOC_HEADERS)

    @endpoint(READ)
    def facets(self, request: Request) -> HttpResponse:
        return envelope({"repoFacets": [present(FacetSerializer, facet) for facet in reading.facets(self.access)]})

    @endpoint(READ)
    def facet(self, request: Request, project_id: str) -> HttpResponse:
        project = self.access.projects().filter(projects.named(project_id)).first()
        if project is None:
            raise no_project()
        return envelope(
            {"repoFacet": _or_null(FacetSerializer, reading.facets(self.access).filter(pk=project).first())}
        )
