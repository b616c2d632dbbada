"""Archiving projects and environments. That stops new runs and hides them from lists, and removes nothing."""

from collections.abc import Collection

from django.db import transaction

from orunbase.accounts import audit
from orunbase.accounts.access import Access
from orunbase.accounts.models import Environment, Project
from orunbase.core import clock, errors

WRITE = "project.update"


@transaction.atomic
def set_archived(access: Access, place: Project | Environment, archived: bool) -> None:
    """To ask for what is so already changes nothing."""
    project, now = place if isinstance(place, Project) else place.project, clock.now()
    access.require(WRITE, project)
    row = type(place).objects.filter(pk=place.pk, archived_at__isnull=archived)
    if row.update(archived_at=now if archived else None, changed_at=now):
        action = f"{place._meta.model_name}.{'archived' if archived else 'restored'}"
        audit.record(access, action, place.slug, project, id=place.id)
    place.refresh_from_db(fields=["archived_at", "changed_at"])


def admit_run(project: Project, deploys_to: Collection[str]) -> None:
    """For a new run only, so that those under way can end. A 409, as the CLI hides the message of a 403."""
    if project.archived_at:
        message = f"The project {project} is archived, so it takes no new runs. An admin can restore it."
        raise errors.conflict(message, reason="archived")
    admit_deployments(project, deploys_to)


def admit_deployments(project: Project, deploys_to: Collection[str]) -> None:
    archived = project.environments.exclude(archived_at=None).values_list("slug", flat=True)
    if slug := min((each for each in archived if each in deploys_to), default=None):
        way_out = "Name another with --env, plan without it, or have an admin restore it."
        message = f"The environment {slug} is archived, so it takes no new runs. {way_out}"
        raise errors.conflict(message, reason="archived", environment=slug)
