"""An invitation lasts only while the person or the key that made it could make it again."""

from django.db.models import CharField, Exists, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Cast, Coalesce

from orunbase.accounts import audit, policy
from orunbase.accounts.access import Actor
from orunbase.accounts.models import AuditEntry, Invitation, Token, User
from orunbase.accounts.policy import Role
from orunbase.core import clock

INVITED = "member.invited"


def _with_inviter(invitations: QuerySet[Invitation]) -> QuerySet[Invitation]:
    # The first release named the inviter's id only in the audit trail.
    entries = AuditEntry.objects.filter(action=INVITED, organization=OuterRef("organization"), target=OuterRef("email"))
    audited = Subquery(entries.order_by("-id").values("actor_id")[:1])
    return invitations.alias(inviter=Coalesce("inviter_id", audited, Value("")))


def _inviter_may(action: str) -> Exists:
    has_role = Q(memberships__organization=OuterRef("organization"), memberships__role__in=policy.roles_with(action))
    return Exists(User.objects.filter(has_role | Q(is_operator=True), id=OuterRef("inviter"), is_active=True))


def _key_is_live() -> Exists:
    return Exists(
        Token.objects.filter(actor_id=OuterRef("inviter"), revoked_at=None).exclude(expires_at__lte=clock.now())
    )


def _stands() -> Q:
    by_a_command = ~Q(inviter__startswith="usr_") & ~Q(inviter__startswith="sa_")
    of_a_lesser_role = ~Q(role=Role.OWNER) & _inviter_may("organization.member.add")
    return by_a_command | Q(_key_is_live()) | of_a_lesser_role | _inviter_may("organization.owner.write")


def standing(invitations: QuerySet[Invitation]) -> QuerySet[Invitation]:
    return _with_inviter(invitations).filter(_stands())


def end(invitations: QuerySet[Invitation], *, accepted: bool = False) -> int:
    """Release 0.1.0 would still honour a row that has ended, so its digest goes."""
    return invitations.update(ended_at=clock.now(), accepted=accepted, digest=Cast("id", CharField()))


def withdraw_lapsed(actor: Actor, inviter: User) -> None:
    """Call it when a person loses a right, or getting the right back would revive their links."""
    lapsed = _with_inviter(Invitation.objects.all()).filter(Q(inviter=inviter.id) & ~_stands())
    for invitation in lapsed.select_related("organization"):
        end(Invitation.objects.filter(pk=invitation.pk))
        reason = f"{inviter.email} may no longer make it"
        audit.entry(
            actor, invitation.organization, "member.invitation_withdrawn", invitation.email, reason=reason
        ).save()
