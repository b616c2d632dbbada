from typing import Any

from catalog import serializers
from catalog.filters import DocFilter, EntityFilter, ScopeFilter
from catalog.serializers import FacetSerializer, HeadSerializer
from catalog.views import OrganizationCatalog, ProjectCatalog
from orunbase.server.openapi.shapes import AnyOf, Described, Media, enveloped, page, paging

_SCOPE = {"environment": str}

PLANES: dict[str, dict[Any, Described]] = {
    "Catalog": {
        ProjectCatalog.advance: Described(
            "Make a stored snapshot the head",
            enveloped(
                head=HeadSerializer, previous=AnyOf(HeadSerializer, None), projection=serializers.ProjectionSerializer
            ),
            body=serializers.AdvanceSerializer,
        ),
        ProjectCatalog.current: Described("The head", enveloped(head=AnyOf(HeadSerializer, None)), query=_SCOPE),
        ProjectCatalog.history: Described("Heads, newest first", page("heads", HeadSerializer), query=paging()),
        ProjectCatalog.entities: Described(
            "A project's entities", page("entities", serializers.EntitySerializer), query=_SCOPE | paging(ScopeFilter)
        ),
        OrganizationCatalog.entities: Described(
            "An organization's entities", page("entities", serializers.OrgEntitySerializer), query=paging(EntityFilter)
        ),
        OrganizationCatalog.docs: Described("Docs", page("docs", serializers.DocSerializer), query=paging(DocFilter)),
        OrganizationCatalog.doc: Described("One doc's text", Media({"text/markdown": str}), query={"digest": str}),
        OrganizationCatalog.facets: Described(
            "What each repository says of itself", enveloped(repoFacets=[FacetSerializer])
        ),
        OrganizationCatalog.facet: Described("The same, of one", enveloped(repoFacet=AnyOf(FacetSerializer, None))),
    },
}
