"""The answer to a request that no route takes."""

import re

from django.http import HttpRequest
from django.urls import is_valid_path

from orunbase.api import other_products
from orunbase.core import errors
from orunbase.core.errors import ApiError

# A path that looks like a state's, here or on GitLab. Not one where tfstate only names a tenant or a page.
_STATE_PATH = re.compile(
    r"(?<!/organizations)(?<!/workspaces)(?<!/projects)(?<!^/admin)/tf(state|outputs)(/|$)|/terraform/state/",
    re.IGNORECASE,
)
_STATE_ADDRESS = "/v1/organizations/ORG/projects/PROJECT/state/tfstate/COMPONENT/ENVIRONMENT"


def is_from_terraform(request: HttpRequest) -> bool:
    """No other client uses Basic authentication, but for a browser behind a proxy that asks for it."""
    if "text/html" in request.headers.get("Accept", ""):
        return False
    has_password = request.headers.get("Authorization", "").lower().startswith("basic ")
    return has_password or bool(_STATE_PATH.search(request.path_info))


def refusal(request: HttpRequest) -> ApiError:
    if request.method in ("LOCK", "UNLOCK"):
        return ApiError(405, "unsupported", "LOCK and UNLOCK work only on Terraform state.", headers={"Allow": ""})
    if is_from_terraform(request):
        # Terraform would take a 404 for "no state", and plan to create everything.
        return errors.bad_request(f"There is no such route. The path of a Terraform state is {_STATE_ADDRESS}.")
    path = request.path_info
    if of_another_product := other_products.refusal(request.method, path):
        return of_another_product
    if path.endswith("/") and is_valid_path(path.rstrip("/")):
        return errors.not_found("There is no such route. Paths have no trailing slash.")
    if "//" in path and is_valid_path(re.sub("/+", "/", path).rstrip("/")):
        return errors.not_found("There is no such route. The path has a doubled slash.")
    return errors.not_found("There is no such route. This server does not offer it; /api lists those that it does.")
