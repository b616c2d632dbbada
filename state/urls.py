"""The state plane's URL table. Resolution is linear, so the busiest routes come first."""

from django.urls import URLPattern, URLResolver, include, path

from catalog import urls as catalog
from state import usage
from state.gc import urls as gc
from state.objects import urls as objects
from state.records import urls as records
from state.runs import urls as runs
from state.secrets import urls as secrets
from state.tfstate import urls as tfstate

project_state = [*runs.state, *secrets.state, *objects.state, *tfstate.state, *catalog.state, *gc.state]
organization: list[URLPattern | URLResolver] = [
    *runs.organization,
    *secrets.organization,
    *catalog.organization,
    *usage.organization,
]

urlpatterns = [
    *records.urlpatterns,
    path("organizations/<org>/projects/<project>/state/", include(project_state)),
    path("organizations/<org>/", include(organization)),
]
