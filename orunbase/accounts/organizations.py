"""Creating and changing organizations."""

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Q

from orunbase.accounts import audit, slugs
from orunbase.accounts.access import Access, Actor
from orunbase.accounts.models import AuditEntry, Membership, Organization, Token, User
from orunbase.accounts.policy import Role
from orunbase.core import clock, errors

DELETED = "organization.deleted"


def find(reference: str) -> Organization:
    """By id, workspace ref or slug, with no check of who asks."""
    named = Q(id=reference) | Q(ref=reference) | Q(slug=reference.lower())
    organization = Organization.objects.live().filter(named).first() if reference.isprintable() else None
    if organization is None:
        raise errors.not_found(f"There is no organization {reference!r}. `orunbase org list` shows them.")
    return organization


def lock(organization_id: str) -> None:
    """Take the organization's row until the transaction ends.

    Changes to its members, links, secrets and protections take turns on it, as their rules span several rows.
    """
    list(Organization.objects.select_for_update(no_key=True).filter(id=organization_id).values_list("id"))


def may_create(user: User) -> bool:
    if user.is_operator or settings.ORGANIZATION_CREATORS == "anyone":
        return True
    # Someone who has deleted their only organization may start again.
    deletions = AuditEntry.objects.filter(action=DELETED, actor_id=user.id)
    return settings.ORGANIZATION_CREATORS == "members" and (user.memberships.exists() or deletions.exists())


def create_for(user: User, *, name: str, slug: str | None = None) -> Organization:
    """The person becomes its owner."""
    if not may_create(user):
        raise errors.forbidden(
            f"On this server only {settings.ORGANIZATION_CREATORS} may create an organization. "
            "Ask an owner for a link to join one, or ask an operator.",
            action="organization.create",
        )
    return create(Actor.of(user), name=name, slug=slug, owner=user)


@transaction.atomic
def create(actor: Actor, *, name: str, slug: str | None = None, owner: User | None = None) -> Organization:
    slug = slugs.checked_slug(slug or slugs.from_name(name))
    if slug in slugs.RESERVED:
        raise errors.invalid("slug", f"{slug!r} is reserved for the server's own pages. Choose another.")
    try:
        organization = Organization.objects.create(slug=slug, name=slugs.checked_name(name))
    except IntegrityError:
        raise errors.conflict(f"The slug {slug!r} is taken. Choose another.") from None
    if owner:
        Membership.objects.create(organization=organization, user=owner, role=Role.OWNER)
    audit.entry(actor, organization, "organization.created", slug, owner=owner and owner.email).save()
    return organization


@transaction.atomic
def rename(access: Access, name: str) -> None:
    access.require_everywhere("organization.update")
    access.organization.name = slugs.checked_name(name)
    access.organization.save(update_fields=["name"])
    audit.record(access, "organization.renamed", access.organization.slug, name=access.organization.name)


@transaction.atomic
def hide_checklist(access: Access) -> None:
    access.require_everywhere("organization.update")
    if Organization.objects.filter(pk=access.organization.pk, hides_checklist=False).update(hides_checklist=True):
        audit.record(access, "organization.checklist_hidden", access.organization.slug)


@transaction.atomic
def delete(access: Access) -> None:
    """Mark it, which frees its slug, and revoke its tokens. A background duty purges the rest."""
    access.require_everywhere("organization.delete")
    organization = access.organization
    organization.deleted_at = clock.now()
    organization.save(update_fields=["deleted_at"])
    Token.objects.filter(organization=organization, revoked_at=None).update(revoked_at=organization.deleted_at)
    # Kept outside the organization, so that it outlasts the purge.
    audit.entry(access.actor, None, DELETED, organization.slug, id=organization.id).save()
