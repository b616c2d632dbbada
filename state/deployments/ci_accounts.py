"""Recording who each member is at the CI provider."""

import re
from collections.abc import Mapping

from django.db import transaction

from orunbase.accounts import audit, organizations
from orunbase.accounts.access import Access
from orunbase.core import errors
from state.deployments.models import CiAccount
from state.deployments.starters import Pipeline

WRITE = "organization.member.update"
_LOGIN = re.compile(r"[a-z0-9_][a-z0-9._-]*")
MAX_TEXT = 255


def _checked(text: str) -> str:
    logins = [each.strip().removeprefix("@") for each in text.lower().split(",")]
    if not all(map(_LOGIN.fullmatch, logins)) or len(joined := ",".join(dict.fromkeys(logins))) > MAX_TEXT:
        raise errors.invalid("login", "Must be their name at the CI provider, such as octocat. Part several by commas.")
    return joined


@transaction.atomic
def record(access: Access, email: str, login: str | None) -> CiAccount | None:
    """With no login, forget theirs. Someone with another name at each provider has several, parted by commas."""
    access.require_everywhere(WRITE)
    organizations.lock(access.organization.id)
    email = email.strip().lower()
    membership = access.organization.memberships.filter(user__email=email).first()
    if membership is None:
        raise errors.not_found(f"{email} is not a member of {access.organization}.")
    login = None if login is None else _checked(login)
    old = CiAccount.objects.filter(membership=membership).first()
    if (old and old.login) == login:
        return old
    CiAccount.objects.filter(membership=membership).delete()
    audit.record(access, "member.ci_account_set", email, old=old and old.login, new=login)
    return CiAccount.objects.create(membership=membership, login=login) if login else None


@transaction.atomic
def add(access: Access, email: str, pipeline: Pipeline) -> None:
    """Record the account that set this pipeline off as a member's, beside those that they have."""
    access.require_everywhere(WRITE)
    organizations.lock(access.organization.id)
    theirs = CiAccount.objects.filter(membership__organization=access.organization, membership__user__email=email)
    old = theirs.first()
    record(access, email, f"{old.login},{pipeline.actor}" if old else pipeline.actor)
    theirs.update(provider_id=old.provider_id if old else "")
    note_id(access.organization.id, pipeline)


def note_id(organization_id: str, pipeline: Pipeline) -> None:
    """A login can be renamed, so the provider's id is kept from the first run that shows it, for each issuer."""
    login, new = pipeline.actor.lower(), pipeline.everywhere(pipeline.actor_id)
    if not (login and new):
        return
    for account in CiAccount.objects.filter(membership__organization=organization_id, login__contains=login):
        known = account.provider_id.split()
        if login in account.login.split(",") and all(each.partition("@")[2] != pipeline.issuer for each in known):
            CiAccount.objects.filter(pk=account.pk).update(provider_id=" ".join([*known, new])[:MAX_TEXT])


def set_off(account: CiAccount, stored: Mapping[str, str]) -> bool:
    """`stored` is a run's or a deployment's pipeline."""
    pipeline = Pipeline(**{"base_ref": "", **stored})
    is_by_id = pipeline.everywhere(pipeline.actor_id) in account.provider_id.split()
    return is_by_id or pipeline.actor.lower() in account.login.split(",")
