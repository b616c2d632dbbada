from django.contrib import admin
from django.urls import path, re_path
from django.views.generic import RedirectView

from orunbase.accounts import slugs
from orunbase.console import shortcuts
from orunbase.notifications import urls as notifications
from orunbase.signin import urls as signin
from orunbase.sso import urls as sso

pages = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    *signin.pages,
    *sso.pages,
    *notifications.pages,
    path("admin/", admin.site.urls),
    re_path(
        rf"^(?!(?:{'|'.join(slugs.RESERVED)})/)(?P<organization>[\w-]+)/(?P<project>[\w-]+)/?$",
        admin.site.admin_view(shortcuts.project_page),
    ),
]
