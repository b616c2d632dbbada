from django.urls import path, register_converter
from django.urls.converters import StringConverter

from state.tfstate.views import TerraformState


class Anything(StringConverter):
    """Even a malformed name must reach the view, as Terraform would take a 404 for "no state"."""

    regex = r"[\s\S]*"


register_converter(Anything, "anything")

_backend = TerraformState.as_view(
    {"get": "retrieve", "post": "create", "delete": "destroy", "lock": "take_lock", "unlock": "release_lock"}
)

state = [path("tfstate/<anything:tfstate_name>", _backend), path("tfstate", _backend)]
