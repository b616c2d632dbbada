from django.urls import path

from orunbase.accounts.login.views import CliLogin, Profile

urlpatterns = [
    path("auth/cli/start", CliLogin.as_view({"post": "start_browser"})),
    path("auth/cli/device/start", CliLogin.as_view({"post": "start_device"})),
    path("auth/cli/device/poll", CliLogin.as_view({"post": "poll_device"})),
    path("auth/cli/token", CliLogin.as_view({"post": "token"})),
    path("auth/cli/revoke", CliLogin.as_view({"post": "revoke"})),
    path("auth/profile", Profile.as_view({"get": "retrieve"})),
]
