"""Creating and changing projects and their environments."""

from collections.abc import Iterable

from django.db import IntegrityError, transaction
from django.db.models import Q

from orunbase.accounts import audit, slugs
from orunbase.accounts.access import Access
from orunbase.accounts.models import MAX_CLAIM_WAIT_SECONDS, Environment, Organization, Project
from orunbase.core import clock, errors

FIRST_ENVIRONMENTS = ("dev", "staging", "production")


def named(reference: str, through: str = "") -> Q:
    """Matches a project by id or slug. `through` is the path to it, such as "project__"."""
    return Q(**{f"{through}id": reference}) | Q(**{f"{through}slug": reference.lower()})


def find(organization: Organization, reference: str) -> Project:
    project = organization.projects.filter(named(reference)).first() if reference.isprintable() else None
    if project is None:
        raise errors.not_found(f"{organization} has no project {reference!r}. `orunbase project list` shows them.")
    return project


@transaction.atomic
def create(access: Access, *, name: str, slug: str | None = None) -> Project:
    access.require_everywhere("project.create")
    slug = slugs.checked_slug(slug or slugs.from_name(name))
    try:
        project = Project.objects.create(organization=access.organization, slug=slug, name=slugs.checked_name(name))
    except IntegrityError:
        message = f"{access.organization} already has a project {slug!r}, active or archived. Choose another slug."
        raise errors.conflict(message) from None
    register_environments(project, FIRST_ENVIRONMENTS)
    audit.record(access, "project.created", slug, project)
    return project


@transaction.atomic
def rename(access: Access, project: Project, name: str) -> None:
    access.require("project.update", project)
    project.name, project.changed_at = slugs.checked_name(name), clock.now()
    project.save(update_fields=["name", "changed_at"])
    audit.record(access, "project.renamed", project.slug, project, name=project.name)


@transaction.atomic
def set_restricted(access: Access, project: Project, restricted: bool) -> None:
    access.require("project.update", project)
    project.restricted = restricted
    row, now = Project.objects.filter(pk=project.pk).exclude(restricted=restricted), clock.now()
    if row.update(restricted=restricted, changed_at=now):
        project.changed_at = now
        audit.record(access, "project.restricted" if restricted else "project.unrestricted", project.slug, project)


@transaction.atomic
def set_claim_wait(access: Access, project: Project, seconds: int) -> None:
    access.require("project.update", project)
    if not 0 <= seconds <= MAX_CLAIM_WAIT_SECONDS:
        raise errors.invalid("claim_wait_seconds", f"Must be from 0 to {MAX_CLAIM_WAIT_SECONDS} seconds.")
    project.claim_wait_seconds, project.changed_at = seconds, clock.now()
    project.save(update_fields=["claim_wait_seconds", "changed_at"])
    audit.record(access, "project.claim_wait_set", project.slug, project, seconds=seconds)


def find_environment(project: Project, reference: str) -> Environment | None:
    """By id or slug. The id wins, as any builder can make an environment whose slug copies another's id."""
    named = project.environments.filter(Q(id=reference) | Q(slug=reference.lower())) if reference.isprintable() else ()
    return max(named, key=lambda each: each.id == reference, default=None)


def _inside_protected(project: Project, candidates: Iterable[str]) -> dict[str, str]:
    """The unprotected slugs that continue a protected one after a dot, each with that one.

    A job's environment is the longest known name in its id. So registering production.tf would take the job
    api.production.tf.apply out of production, and past its gate.
    """
    dotted = {slug for slug in candidates if "." in slug}
    protected = set(project.protections.values_list("environment", flat=True)) if dotted else set()
    return {slug: outer for slug in dotted - protected for outer in protected if slug.startswith(f"{outer}.")}


@transaction.atomic
def create_environment(access: Access, project: Project, *, name: str, slug: str | None = None) -> Environment:
    access = access.within(project)
    access.require("environment.create")
    name = slugs.checked_name(name)
    slug = slug.strip().lower() if slug else slugs.environment_from_name(name)
    if not slugs.ENVIRONMENT_SLUG.fullmatch(slug):
        raise errors.invalid("slug", "Must be 1 to 100 of a-z, 0-9, ., _ and -, and more than one or two dots.")
    if not access.allows("environment.protect") and (outer := _inside_protected(project, [slug]).get(slug)):
        raise errors.forbidden(f"{outer} is protected, so only an admin may add a name that begins with '{outer}.'.")
    try:
        environment = Environment.objects.create(project=project, slug=slug, name=name)
    except IntegrityError:
        raise errors.conflict(f"{project} already has an environment {slug!r}, active or archived.") from None
    audit.record(access, "environment.created", slug, project)
    return environment


def register_environments(project: Project, names: Iterable[str]) -> None:
    """Add the environments that a run or a catalog mentions. It passes over what is no slug, or an admin's to add."""
    wanted = {name.lower(): name for name in names if slugs.ENVIRONMENT_SLUG.fullmatch(name.lower())}
    allowed = wanted.keys() - _inside_protected(project, wanted)
    # Sorted, so that two transactions cannot wait on each other's new rows.
    new = [Environment(project=project, slug=slug, name=wanted[slug]) for slug in sorted(allowed)]
    Environment.objects.bulk_create(new, batch_size=1000, ignore_conflicts=True)
