from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView, TemplateView

from orunbase.accounts import slugs
from orunbase.console import joining, shortcuts

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("cli/", include("orunbase.console.approval.urls")),
    path("join", joining.join, name="join"),
    path("api", TemplateView.as_view(template_name="console/api.html"), name="api-reference"),
    re_path(
        rf"^(?!(?:{'|'.join(slugs.RESERVED)})/)(?P<organization>[\w-]+)/(?P<project>[\w-]+)/?$",
        admin.site.admin_view(shortcuts.project_page),
    ),
]
