from django.urls import path

from catalog.views import OrganizationCatalog, ProjectCatalog

state = [
    path("catalog/head", ProjectCatalog.as_view({"get": "current", "put": "advance"})),
    path("catalog/heads/history", ProjectCatalog.as_view({"get": "history"})),
    path("catalog/entities", ProjectCatalog.as_view({"get": "entities"})),
]
organization = [
    path("catalog/entities", OrganizationCatalog.as_view({"get": "entities"})),
    path("catalog/docs", OrganizationCatalog.as_view({"get": "docs"})),
    path("catalog/doc", OrganizationCatalog.as_view({"get": "doc"})),
    path("repo-facets", OrganizationCatalog.as_view({"get": "facets"})),
    path("repo-facets/<project_id>", OrganizationCatalog.as_view({"get": "facet"})),
]
