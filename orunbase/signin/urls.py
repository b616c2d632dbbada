from django.contrib import admin
from django.urls import path

from orunbase.signin import cli_login_pages, joining, resetting
from orunbase.signin.factors import urls as factors
from orunbase.signin.own_account import Logins, Profile, SecurityEvents
from orunbase.signin.views import CliLogin

api = [
    path("auth/cli/start", CliLogin.as_view({"post": "start_browser"})),
    path("auth/cli/device/start", CliLogin.as_view({"post": "start_device"})),
    path("auth/cli/device/poll", CliLogin.as_view({"post": "poll_device"})),
    path("auth/cli/token", CliLogin.as_view({"post": "token"})),
    path("auth/cli/revoke", CliLogin.as_view({"post": "revoke"})),
    path("auth/profile", Profile.as_view({"get": "retrieve", "patch": "partial_update"})),
    path("auth/cli/sessions", Logins.as_view({"get": "list"})),
    path("auth/cli/sessions/<login_id>", Logins.as_view({"get": "retrieve", "delete": "destroy"})),
    path("auth/security-events", SecurityEvents.as_view({"get": "list"})),
]
pages = [
    path("admin/login/", admin.site.login, name="account_login"),  # allauth's name for admin:login
    *factors.pages,
    path("cli/approve", cli_login_pages.approve, name="cli-approve"),
    path("cli/device", cli_login_pages.device, name="cli-device"),
    path("join", joining.join, name="join"),
    path("admin/login/forgot/", resetting.forgot, name="forgot-password"),
    path("admin/login/reset/", resetting.reset, name="reset-password"),
]
