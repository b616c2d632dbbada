"""The root URL table: the server's own routes, then the product's."""

from django.urls import path

from orunbase import urls
from orunbase.server import views

urlpatterns = [
    path("v1/health", views.Health.as_view({"get": "retrieve"})),
    path("v1/ready", views.Readiness.as_view({"get": "retrieve"})),
    path("v1/metrics", views.Metrics.as_view({"get": "retrieve"})),
    *urls.urlpatterns,
]
