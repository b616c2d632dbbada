"""The newest runs that a visitor may see, from which the list's filters offer their values."""

from django.http import HttpRequest

from orunbase.ui.visitor import Visitor
from state.runs.models import Run

NEWEST = 200
_READ = ("organization", "project", "git_ref", "pipeline", "ci_login", "creator_id", "creator_name")


def runs(request: HttpRequest) -> list[Run]:
    """Within the project or organization that the list is of."""
    if "runs_lately" not in vars(request):
        place = {name: value for name in ("organization", "project") if (value := request.GET.get(name, "").strip())}
        visible = Visitor.of(request).narrow(Run.objects.filter(**place), "state.run.read")
        vars(request)["runs_lately"] = list(visible.only(*_READ).order_by("-created_at", "-id")[:NEWEST])
    found: list[Run] = vars(request)["runs_lately"]
    return found
