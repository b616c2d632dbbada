from django.urls import include, path

# Resolution is linear, so the busiest routes come first.
api = [
    path("", include("state.urls")),
    path("", include("orunbase.accounts.urls")),
    path("", include("orunbase.accounts.login.urls")),
    path("", include("links.urls")),
]

urlpatterns = [
    path("v1/", include(api)),
    path("", include("orunbase.console.urls")),
]
