"""The root URL table: the product's routes, and the server's own."""

from django.urls import path

from orunbase import urls
from orunbase.server import views

urlpatterns = [
    path("v1/health", views.Health.as_view({"get": "retrieve"})),
    *urls.urlpatterns,
    path("v1/ready", views.Readiness.as_view({"get": "retrieve"})),
    path("v1/metrics", views.Metrics.as_view({"get": "retrieve"})),
    path("v1/openapi.json", views.OpenApi.as_view({"get": "retrieve"})),
]
