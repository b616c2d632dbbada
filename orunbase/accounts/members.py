"""People, and their roles in organizations."""

import re
import secrets

from axes.handlers.proxy import AxesProxyHandler
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import IntegrityError, transaction
from django.db.models import Q

from orunbase.accounts import audit, inviters, organizations, sign_outs, slugs
from orunbase.accounts.access import Access, Actor
from orunbase.accounts.models import Membership, Organization, User
from orunbase.accounts.policy import Role
from orunbase.core import errors

OWNER_WRITE = "organization.owner.write"


def checked_email(email: str) -> str:
    email = email.strip().lower()
    try:
        validate_email(email)
        User._meta.get_field("email").run_validators(email)
    except ValidationError:
        raise errors.invalid("email", f"{email!r} is not an email address.") from None
    return email


def checked_role(role: str) -> str:
    if role not in Role.values:
        raise errors.invalid("role", f"Must be one of: {', '.join(Role.values)}.")
    return role


def require_power_over(access: Access, role: str) -> None:
    """For giving this role, or taking it away."""
    if checked_role(role) == Role.OWNER and not access.allows(OWNER_WRITE):
        message = f"Making, changing or removing an owner needs the role owner in {access.organization}."
        raise errors.forbidden(message, action=OWNER_WRITE)


def may_use_password(user: User) -> bool:
    """Operators always may, so that a broken provider locks nobody out."""
    return user.is_operator or not settings.SSO_ONLY


def no_passwords() -> errors.ApiError:
    return errors.forbidden(f"Only operators have passwords on this server. Others use {settings.SSO_NAME}.")


def assign_password(user: User, password: str) -> None:
    if not may_use_password(user):
        raise no_passwords()
    try:
        validate_password(password, user)
    except ValidationError as weak:
        raise errors.invalid_fields({"password": weak.messages}) from None
    user.set_password(password)


def new_user(*, email: str, password: str, display_name: str = "", operator: bool = False) -> User:
    """Not saved yet."""
    user = User(email=checked_email(email), display_name=display_name, is_operator=operator)
    assign_password(user, password)
    return user


@transaction.atomic
def register(actor: Actor, user: User) -> User:
    try:
        user.save(force_insert=True)
    except IntegrityError:
        raise errors.conflict(f"{user.email} already has an account.") from None
    audit.entry(actor, None, "user.created", user.email, operator=user.is_operator).save()
    return user


def create_user(actor: Actor, *, email: str, password: str, display_name: str = "", operator: bool = False) -> User:
    return register(actor, new_user(email=email, password=password, display_name=display_name, operator=operator))


@transaction.atomic
def change_account(actor: Actor, user: User, *, display_name: str, is_operator: bool, is_active: bool) -> None:
    """Disabling ends the person's sessions, CLI logins and invitations for good."""
    operators = User.objects.filter(is_operator=True, is_active=True).order_by("id").select_for_update(no_key=True)
    if [operator.id for operator in operators] == [user.id] and not (is_operator and is_active):
        raise errors.conflict(f"{user.email} is the last operator. Make someone else an operator first.")
    # On enabling too, as release 0.1.0 only suspended them.
    if User.objects.filter(id=user.id).exclude(is_active=is_active).exists():
        sign_outs.end_all(actor, user, "enabled again" if is_active else "disabled")
        inviters.withdraw_lapsed(actor, user)
    user.display_name, user.is_operator, user.is_active = display_name, is_operator, is_active
    user.save(update_fields=["display_name", "is_operator", "is_active"])
    audit.entry(actor, None, "user.changed", user.email, operator=is_operator, active=is_active).save()
    inviters.withdraw_lapsed(actor, user)


@transaction.atomic
def set_display_name(user: User, display_name: str) -> None:
    """A person's own. With an empty one, their address shows."""
    if (name := display_name.strip() and slugs.checked_name(display_name, "displayName")) != user.display_name:
        audit.entry(Actor.of(user), None, "user.renamed", user.email, name=name, previous=user.display_name).save()
        user.display_name = name
        user.save(update_fields=["display_name"])
        user.tokens.update(name=user.name)


def is_handed_over(user: User) -> bool:
    return bool(re.search(r"\.former-[0-9a-f]{8}\.invalid$", user.email))


def hand_over(actor: Actor, former: User, password: str | None) -> User:
    """Give an account's address to a new, empty account. The former one stays, disabled, with its history."""
    if is_handed_over(former):
        raise errors.conflict("This account's address has already been handed over. Nothing was changed.")
    user = User(email=former.email, password=make_password(None))
    if password is not None:
        assign_password(user, password)
    with transaction.atomic():
        change_account(actor, former, display_name=former.display_name, is_operator=False, is_active=False)
        former.email = f"{former.email[:225]}.former-{secrets.token_hex(4)}.invalid"
        former.save(update_fields=["email"])
        AxesProxyHandler.reset_attempts(username=user.email)
        audit.entry(actor, None, "user.handed_over", user.email, former=former.email).save()
        return register(actor, user)


def set_password(actor: Actor, user: User, password: str) -> None:
    assign_password(user, password)
    store_password(actor, user)


@transaction.atomic
def store_password(actor: Actor, user: User) -> None:
    """It ends all that the old password gave: every session and CLI login."""
    user.save(update_fields=["password"])
    AxesProxyHandler.reset_attempts(username=user.email)
    audit.entry(actor, None, "user.password_set", user.email).save()
    sign_outs.end_all(actor, user, "new password")


def find(organization: Organization, reference: str) -> Membership:
    """By the person's id or address."""
    typed, memberships = reference.strip().lower(), organization.memberships.select_related("user")
    membership = memberships.filter(Q(user=typed) | Q(user__email=typed)).first() if typed.isprintable() else None
    if membership is None:
        raise errors.not_found(f"{reference!r} is not a member of {organization}.")
    return membership


@transaction.atomic
def add(access: Access, user: User, role: str, *, from_groups: bool = False) -> Membership:
    access.require_everywhere("organization.member.add")
    require_power_over(access, role)
    try:
        membership = access.organization.memberships.create(user=user, role=role, from_groups=from_groups)
    except IntegrityError:
        raise errors.conflict(f"{user.email} is already a member of {access.organization}.") from None
    audit.record(access, "member.added", user.email, role=role)
    return membership


@transaction.atomic
def change_role(access: Access, user: User, role: str, *, from_groups: bool = False) -> None:
    access.require_everywhere("organization.member.update")
    membership = _lock_for_change(access, user, checked_role(role))
    audit.record(access, "member.role_changed", user.email, role=role, previous=membership.role)
    membership.role, membership.from_groups = role, from_groups
    membership.save(update_fields=["role", "from_groups"])
    inviters.withdraw_lapsed(access.actor, user)


@transaction.atomic
def remove(access: Access, user: User) -> None:
    """Anyone may remove themselves. Their project roles go with the membership."""
    if access.actor.id != user.id:
        access.require_everywhere("organization.member.remove")
    _lock_for_change(access, user, None).delete()
    inviters.end(access.organization.invitations.filter(email=user.email))
    audit.record(access, "member.removed", user.email)
    inviters.withdraw_lapsed(access.actor, user)


@transaction.atomic
def sign_out(access: Access, user: User) -> None:
    """Sessions and CLI logins belong to no one organization, so the person signs in again for their others too."""
    access.require_everywhere("organization.member.sign_out")
    membership = access.organization.memberships.filter(user=user).first()
    if membership is None:
        raise errors.not_found(f"{user.email} is not a member of {access.organization}.")
    require_power_over(access, membership.role)
    sign_outs.end_all(access.actor, user, f"ended by an admin of {access.organization}")
    audit.record(access, "member.signed_out", user.email)


def _lock_for_change(access: Access, user: User, new_role: str | None) -> Membership:
    organization = access.organization
    organizations.lock(organization.id)  # or two owners could each remove the other
    membership = organization.memberships.filter(user=user).first()
    if membership is None:
        raise errors.not_found(f"{user.email} is not a member of {organization}.")
    require_power_over(access, membership.role)
    require_power_over(access, new_role or membership.role)
    other_owners = organization.memberships.filter(role=Role.OWNER).exclude(user=user)
    if membership.user.is_active:
        other_owners = other_owners.filter(user__is_active=True)
    if membership.role == Role.OWNER and new_role != Role.OWNER and not other_owners.exists():
        raise errors.conflict(
            f"{user.email} is the last owner of {organization}. Make someone who can sign in an owner first."
        )
    return membership
