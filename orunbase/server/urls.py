"""The root URL table: the product's routes, and the server's own."""

from django.urls import path

from orunbase import urls
from orunbase.server import echo, views
from orunbase.server.reference import page

handler400, handler500 = "orunbase.ui.outages.bad_request", "orunbase.ui.outages.server_error"
urlpatterns = [
    path("v1/health", views.Health.as_view({"get": "retrieve"})),
    *urls.urlpatterns,
    path("v1/ready", views.Readiness.as_view({"get": "retrieve"})),
    path("v1/metrics", views.Metrics.as_view({"get": "retrieve"})),
    path("v1/echo", echo.Echo.as_view(dict.fromkeys(echo.Echo.http_method_names, "create"))),
    path("v1/openapi.json", views.OpenApi.as_view({"get": "retrieve"})),
    path("api", page.respond, name="api-reference"),
]
