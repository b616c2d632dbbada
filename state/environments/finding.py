"""Finding an environment or a deployment by what a person calls it."""

import re

from django.db.models import Q, QuerySet

from orunbase.accounts import projects
from orunbase.accounts.models import Project
from orunbase.core import errors
from orunbase.core.run_ids import ids_named
from state.deployments.models import Deployment


def slug(project: Project, reference: str, *, may_be_new: bool = False) -> str:
    """Of the environment that has this id or slug."""
    if found := projects.find_environment(project, reference):
        return found.slug
    if may_be_new and not re.fullmatch("env_[0-9a-f]{32}", reference):
        return reference
    raise errors.not_found("This project has no such environment.")


def deployments_named(deployments: QuerySet[Deployment], name: str) -> QuerySet[Deployment]:
    """By a deployment's id, its run's id, or that run's --exec-id."""
    if not name.isprintable():
        return deployments.none()
    named = Q(pk=name.strip()) | Q(run_id__in=ids_named(name))
    # Read first, or SQLite walks the whole list's index, for its order.
    return deployments.filter(pk__in=list(Deployment.objects.filter(named).values_list("pk", flat=True)))
