"""Adding a person through a one-time link."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import Case, Exists, OuterRef, QuerySet, Value, When
from django.utils.crypto import constant_time_compare, salted_hmac

from orunbase.accounts import audit, inviters, members, organizations, tokens
from orunbase.accounts.access import Access, Actor
from orunbase.accounts.models import Invitation, Organization, User
from orunbase.accounts.policy import Role
from orunbase.core import clock, errors

LIFE = timedelta(days=7)
ADD = "organization.member.add"


def _refuse_if_disabled(email: str) -> None:
    if User.objects.filter(email=email, is_active=False).exists():
        raise errors.conflict(
            f"The account {email} is disabled, so it cannot join. "
            "An operator can enable it, or hand the address over to a new account."
        )


@transaction.atomic
def create(access: Access, email: str, role: str) -> str:
    """Returns the link's code, which nothing shows again. It replaces any earlier one for this person."""
    access.require_everywhere(ADD)
    members.require_power_over(access, role)
    email, organization, code = members.checked_email(email), access.organization, secrets.token_urlsafe(32)
    if organization.memberships.filter(user__email=email).exists():
        raise errors.conflict(f"{email} is already a member of {organization}.")
    _refuse_if_disabled(email)
    inviters.end(organization.invitations.filter(email=email))
    organization.invitations.create(
        email=email,
        role=role,
        digest=tokens.digest_of(code),
        inviter_id=access.actor.id,
        inviter_name=access.actor.name,
        expires_at=clock.now() + LIFE,
    )
    audit.record(access, inviters.INVITED, email, role=role)
    return code


@transaction.atomic
def withdraw(access: Access, invitation: Invitation) -> bool:
    """False if it had ended already."""
    access.require_everywhere(ADD)
    if ended := inviters.end(access.organization.invitations.filter(pk=invitation.pk)):
        audit.record(access, "member.invitation_withdrawn", invitation.email)
    return bool(ended)


def history(organization: Organization) -> QuerySet[Invitation]:
    """With those that have ended. Each has a `status`."""
    stands = Exists(inviters.standing(Invitation.objects.filter(pk=OuterRef("pk"))))
    status = Case(
        When(accepted=True, then=Value("accepted")),
        When(~stands, then=Value("revoked")),
        When(expires_at__lte=clock.now(), then=Value("expired")),
        default=Value("pending"),
    )
    return Invitation.with_ended.filter(organization=organization).annotate(status=status)


def _spent() -> errors.ApiError:
    return errors.not_found("This link has been used, withdrawn or replaced, or it has expired. Ask for a new one.")


def usable() -> QuerySet[Invitation]:
    return inviters.standing(Invitation.objects.filter(expires_at__gt=clock.now(), organization__deleted_at=None))


def code_for_mail(invitation: Invitation) -> str:
    """A second code, as the first is not stored. It takes the secret key, so the database alone does not give it."""
    return f"{invitation.digest}.{salted_hmac('invitation', invitation.digest, algorithm='sha256').hexdigest()[:32]}"


def _digest_in(code: str) -> str:
    named = Invitation(digest=code.partition(".")[0])
    is_from_mail = code.isascii() and constant_time_compare(code, code_for_mail(named))
    return named.digest if is_from_mail else tokens.digest_of(code)


def find(code: str) -> Invitation:
    invitation = usable().filter(digest=_digest_in(code.strip())).first()
    if invitation is None:
        raise _spent()
    _refuse_if_disabled(invitation.email)
    return invitation


def check_invitee(invitation: Invitation, user: User) -> None:
    if user.email != invitation.email:
        raise errors.forbidden(f"This link is for {invitation.email}, and you are signed in as {user.email}.")


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    check_invitee(invitation, user)
    organizations.lock(invitation.organization_id)  # or it could be accepted while its inviter is removed
    if not inviters.end(inviters.standing(Invitation.objects.filter(pk=invitation.pk)), accepted=True):
        raise _spent()
    organization, role = invitation.organization, invitation.role
    # Their groups may have made them a member on the way here. A link for no lesser a role makes that last.
    no_higher = Role.values[Role.values.index(role) :]
    mapped = organization.memberships.filter(user=user, from_groups=True, role__in=no_higher)
    is_made_lasting = mapped.update(role=role, from_groups=False)
    if is_made_lasting or organization.memberships.get_or_create(user=user, defaults={"role": role})[1]:
        details = {"role": role, "invited_by": invitation.inviter_name}
        audit.entry(Actor.of(user), organization, "member.added", user.email, None, **details).save()


def accept_with_new_account(invitation: Invitation, *, display_name: str, password: str) -> User:
    # Hashing is slow, so it comes before the transaction.
    user = members.new_user(email=invitation.email, password=password, display_name=display_name)
    with transaction.atomic():
        accept(invitation, members.register(Actor.of(user), user))
    return user
