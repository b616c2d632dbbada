"""Binding git remotes to projects."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet

from links import project_choice, remotes, repo_hosts
from links.models import Link
from links.project_choice import HOW_TO_UNLINK
from links.remotes import Remote
from orunbase.accounts import audit, organizations, slugs
from orunbase.accounts.access import Access
from orunbase.accounts.authentication import Caller
from orunbase.accounts.models import Project, Token, TokenKind
from orunbase.api import tenants
from orunbase.core import clock, errors, sql

LINK = "org.cli.link"
GITHUB = "github"
LAST_SEEN_PRECISION = timedelta(minutes=1)


@dataclass(frozen=True)
class ProviderIds:
    """What the git host calls a repository. Whatever is not known is empty."""

    provider: str = ""
    provider_repo_id: str = ""
    provider_owner_id: str = ""
    provider_owner_login: str = ""


def create(
    access: Access,
    remote_url: str,
    project_slug: str | None = None,
    ids: ProviderIds | None = None,
    *,
    to_new_project: bool = False,
) -> tuple[Link, bool]:
    """Returns the link, and whether this call made it."""
    access.require_somewhere(LINK)
    remote, ids = remotes.parse(remote_url), ids or ProviderIds()
    slug = slugs.checked_slug(project_slug, "projectSlug") if project_slug and project_slug.strip() else None
    with transaction.atomic():
        organizations.lock(access.organization.id)
        if link := _existing(access, remote, ids):
            _repeat(access, link, remote, slug, ids)
            return link, False
        if slug or access.only_project_id:
            project = project_choice.named(access, slug)
        elif to_new_project:
            project = project_choice.new(access, remote.normal)
        else:
            project = project_choice.derived(access, remote.normal, partial(_is_of, remote=remote, ids=ids))
        _require_change(access, project)
        link = Link.objects.create(
            organization=access.organization,
            project=project,
            remote_url=remote.normal,
            creator_id=access.actor.id,
            creator_kind=access.actor.kind,
            creator_name=access.actor.name,
            **asdict(ids),
        )
        audit.record(access, "link.created", link.remote_url, project, id=link.id, **asdict(ids))
    return link, True


def may_change(access: Access, project: Project) -> bool:
    """A protection trusts the linked repository's refs, and a builder could link one whose main they own."""
    return access.within(project).allows("environment.protect") or not project.protections.exists()


def _require_change(access: Access, project: Project) -> None:
    access.require(LINK, project)
    if not may_change(access, project):
        raise errors.forbidden(f"{project} has a protected environment, so only an admin may change its link.")


def _links_in(access: Access) -> QuerySet[Link]:
    return Link.objects.active().filter(organization=access.organization)


def _one_for_each_organization(links: QuerySet[Link], remote: Remote) -> list[Link]:
    found = links.filter(remote_url__in=remote.spellings)
    likeliest_last = sorted(found, key=lambda link: -remote.spellings.index(link.remote_url))
    return list({link.organization_id: link for link in likeliest_last}.values())


def _is_of(link: Link, remote: Remote, ids: ProviderIds) -> bool:
    """Ids decide where both sides have one, as a name may pass from one repository to another."""
    if not (link.provider_repo_id and ids.provider_repo_id):
        return link.remote_url in remote.spellings
    same_provider = not (link.provider and ids.provider) or link.provider == ids.provider
    same_numbering = repo_hosts.numbering(link.remote_url) == repo_hosts.numbering(remote.normal)
    return same_provider and same_numbering and link.provider_repo_id == ids.provider_repo_id


def _existing(access: Access, remote: Remote, ids: ProviderIds) -> Link | None:
    links = _links_in(access)
    by_id = links.filter(provider_repo_id=ids.provider_repo_id).first() if ids.provider_repo_id else None
    if by_id and not _is_of(by_id, remote, ids):
        raise errors.conflict(
            f"A repository of another provider is linked with the id {ids.provider_repo_id}. Link this one with no id."
        )
    if by_id and by_id.remote_url in remote.spellings:
        return by_id
    by_name = next(iter(_one_for_each_organization(links, remote)), None)
    if by_name and (by_id or not _is_of(by_name, remote, ids)):
        raise errors.conflict(
            f"Another repository that was called {remote.normal} is still linked. Unlink it first, {HOW_TO_UNLINK}."
        )
    return by_id or by_name


def _repeat(access: Access, link: Link, remote: Remote, slug: str | None, ids: ProviderIds) -> None:
    if not access.projects().filter(pk=link.project_id).exists():
        raise errors.conflict(f"This repository is already linked to another project of {access.organization}.")
    access.require(LINK, link.project)
    if slug not in (None, link.project.slug):
        raise errors.conflict(
            f"{link} is already linked to the project {link.project}. Use that, or unlink it first, {HOW_TO_UNLINK}."
        )
    if may_change(access, link.project):
        _identify(access, link, ids)
        if link.remote_url not in remote.spellings:
            _rename(access, link, remote.normal, ids)
    mark_seen([link])


def _identify(access: Access, link: Link, ids: ProviderIds) -> None:
    if filled := {name: value for name, value in asdict(ids).items() if value and not getattr(link, name)}:
        for name, value in filled.items():
            setattr(link, name, value)
        link.save(update_fields=list(filled))
        audit.record(access, "link.identified", link.remote_url, link.project, id=link.id, **filled)


def _rename(access: Access, link: Link, remote: str, ids: ProviderIds) -> None:
    """The owner's id stays, so that a transferred repository still has to be linked again."""
    audit.record(access, "link.renamed", remote, link.project, id=link.id, previous=link.remote_url)
    link.remote_url, link.provider_owner_login = remote, ids.provider_owner_login or link.provider_owner_login
    link.save(update_fields=["remote_url", "provider_owner_login"])


def follow(access: Access, link: Link, remote: str, ids: ProviderIds) -> None:
    """Pin the ids and follow the name that GitHub reports for a locked link, unless another link has them."""
    others = _links_in(access).exclude(id=link.id)
    if others.filter(provider_repo_id=ids.provider_repo_id).exists():
        return
    _identify(access, link, ids)
    # A link on another host is a mirror or an SSH alias, which clones go on using.
    renamed = link.remote_url != remote and remotes.host_of(link.remote_url) == remotes.host_of(remote)
    if renamed and not others.filter(remote_url=remote).exists():
        _rename(access, link, remote, ids)


@transaction.atomic
def remove(access: Access, link: Link) -> None:
    """The project and its CI settings stay. Removing a link twice is no error."""
    organizations.lock(link.organization_id)
    _require_change(access, link.project)
    if Link.objects.filter(id=link.id, removed_at=None).update(removed_at=clock.now(), sealed_webhook_secret=None):
        revoke_exchanged_tokens(link.project)
        audit.record(access, "link.removed", link.remote_url, link.project, id=link.id)


def revoke_exchanged_tokens(project: Project) -> None:
    exchanged = Token.objects.filter(project=project, kind=TokenKind.WORKFLOW, jwt_digest="")
    exchanged.filter(revoked_at=None).update(revoked_at=clock.now())


def resolve(caller: Caller, remote_url: str) -> list[Link]:
    """The remote's links in the projects that the caller reaches."""
    token = caller.token
    mine = Q(organization__memberships__user=token.user_id) if token.user_id else Q(organization=token.organization_id)
    found = _one_for_each_organization(Link.objects.active().filter(mine), remotes.parse(remote_url))
    found = [link for link in found if tenants.reaches(caller, link.project)]
    found.sort(key=lambda link: link.organization.slug)
    mark_seen(found)
    return found


def mark_seen(links: Iterable[Link]) -> None:
    now = clock.now()
    for link in links:
        if link.last_seen_at is None or now - link.last_seen_at >= LAST_SEEN_PRECISION:
            link.last_seen_at = now
            with transaction.atomic():
                Link.objects.filter(id=link.id).update(last_seen_at=now)


def note_seen(project_id: str) -> None:
    """Move the `lastSeenAt` of a project's link, at most once a minute."""
    # Plain SQL, as every lane comes here.
    found = sql.rows("SELECT id, last_seen_at FROM links_link WHERE project_id = %s AND removed_at IS NULL", project_id)
    mark_seen(Link(id=link_id, last_seen_at=seen_at) for link_id, seen_at in found)
