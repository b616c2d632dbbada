"""Pointing a scope at a snapshot."""

from django.db import transaction

from catalog import projection, snapshots
from catalog.models import MAX_ENVIRONMENT_LENGTH, PROJECT_WIDE, Head, Scope
from orunbase.accounts import audit, projects
from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import errors
from state.deployments import rules
from state.deployments.starters import Starter
from state.objects import long_writes, store

READ, PUBLISH = "catalog.read", "catalog.publish"


def checked_environment(given: str | None) -> str:
    environment = (given or PROJECT_WIDE).strip()
    if len(environment) > MAX_ENVIRONMENT_LENGTH or "\0" in environment:
        raise errors.invalid("environment", f"Must be at most {MAX_ENVIRONMENT_LENGTH} characters, with no NUL.")
    return environment


def current(project: Project, environment: str | None = None) -> Head | None:
    found = project.catalog_scopes.filter(environment=checked_environment(environment)).select_related("head__project")
    return next((scope.head for scope in found), None)


def count_skipped_docs(head: Head) -> None:
    """For a push that did not record them. Its snapshot is still stored, as every head's is."""
    if head.skipped_doc_count is None:
        snapshot = snapshots.read(head.project_id, head.digest)
        head.skipped_doc_count, head.skipped_docs = snapshot.skipped_doc_count, snapshot.skipped_docs
        with transaction.atomic():
            head.save(update_fields=["skipped_doc_count", "skipped_docs"])


def advance(
    access: Access, project: Project, *, digest: str, environment: str | None = None, commit: str | None = None
) -> tuple[Head, Head | None]:
    """Add a head and project its snapshot, all or nothing. Returns it and the one that it replaces."""
    access.require(PUBLISH, project)
    environment = checked_environment(environment)
    _require_a_deployer(access, project, environment)
    snapshot = snapshots.read(project.id, digest)
    entities = projection.fingerprinted(snapshot.entities)
    reached = store.reach(project.id, digest, snapshot.doc_digests())
    with long_writes.atomic():
        # The whole project's advances take turns, as its facet depends on all of its scopes.
        Project.objects.select_for_update(no_key=True).get(pk=project.pk)
        if missing := store.pin(reached):
            raise errors.object_missing(missing)
        previous = current(project, environment)
        head = project.catalog_heads.create(
            environment=environment,
            digest=digest,
            commit=commit or "",
            advancer_id=access.actor.id,
            advancer_kind=access.actor.kind,
            advancer_name=access.actor.name,
            entity_count=len(entities),
            skipped_count=snapshot.skipped_count,
            skipped=snapshot.skipped,
            skipped_doc_count=snapshot.skipped_doc_count,
            skipped_docs=snapshot.skipped_docs,
        )
        scope, _ = Scope.objects.update_or_create(project=project, environment=environment, defaults={"head": head})
        projection.replace(scope, entities)
        projects.register_environments(project, [environment])
        details = {"environment": environment or None, "commit": commit or None, "entities": len(entities)}
        audit.record(access, "catalog.head.advanced", digest, project, **details)
    return head, previous


def _require_a_deployer(access: Access, project: Project, environment: str) -> None:
    """The project's own head describes what is deployed, so any of its protections guards it."""
    protections = rules.protections_of(project.id)
    guarding = [
        each for slug, each in sorted(protections.items()) if rules.slug_of(environment) in (PROJECT_WIDE, slug)
    ]
    starter = guarding and Starter.of(access)
    if starter and not any(rules.may_deploy(each, starter) for each in guarding):
        message = f"Only a deployer may move this catalog head. {rules.not_a_deployer(guarding[0], starter)}"
        raise errors.forbidden(message, reason="not_a_deployer", environment=guarding[0].environment)
