"""The URL table. An app's `urls.py` has a list for each place where it adds routes."""

from typing import Any

from django.urls import include, path

from catalog import urls as catalog
from links import urls as links
from orunbase.console import urls as console
from orunbase.outbox import urls as outbox
from orunbase.signin import urls as signin
from orunbase.workspaces import urls as workspaces
from state.environments import urls as environments
from state.gc import urls as gc
from state.objects import urls as objects
from state.policies import urls as policies
from state.records import urls as records
from state.runs import urls as runs
from state.secrets import urls as secrets
from state.tfstate import urls as tfstate
from state.usage import urls as usage

# Django tries routes in order, so the busiest apps come first.
_APPS = (runs, secrets, objects, tfstate, catalog, gc, usage, environments, policies, workspaces, signin, links, outbox)


def _routes(place: str) -> list[Any]:
    return [route for app in _APPS for route in getattr(app, place, ())]


_api: list[Any] = [
    *records.urlpatterns,  # not in _APPS, so that these busy routes are tried first
    path("organizations/<org>/", include(_routes("organization"))),
    *_routes("api"),
]
urlpatterns = [
    # Apart from the rest, as each level of `include` costs a job verb a few percent.
    path("v1/organizations/<org>/projects/<project>/state/", include(_routes("state"))),
    path("v1/", include(_api)),
    *console.pages,
]
