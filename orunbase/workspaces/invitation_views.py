import re
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from rest_framework.request import Request
from rest_framework.serializers import Serializer, SerializerMethodField

from orunbase.accounts import invitations, members, tokens
from orunbase.accounts.models import Invitation, Organization
from orunbase.api import idempotency, paging, tenants
from orunbase.api.fields import Text, Timestamp, present
from orunbase.api.replies import envelope
from orunbase.api.shapes import TIME, AnyOf, described, enveloped, page_of, page_query
from orunbase.api.tenant_views import TokenView, WholeOrganizationView
from orunbase.api.views import ANY_TOKEN, endpoint
from orunbase.core import clock, errors
from orunbase.workspaces.member_views import PEOPLE, RoleSerializer


class NewInvitationSerializer(RoleSerializer):
    email = Text()


class AcceptanceSerializer(Serializer[Any]):
    token = Text()


class InvitationSerializer(Serializer[Any]):
    """A row of `invitations.history`."""

    id = SerializerMethodField()
    email = Text()
    role = Text()
    status = Text()
    invitedBy = Text(source="inviter_id", allow_null=True)
    createdAt = Timestamp(source="created_at")
    expiresAt = Timestamp(source="expires_at")
    acceptedAt = SerializerMethodField()
    revokedAt = SerializerMethodField()

    def get_id(self, invitation: Invitation) -> str:
        return f"inv_{invitation.pk}"

    def get_acceptedAt(self, invitation: Invitation) -> str | None:
        return clock.rfc3339(invitation.ended_at if invitation.accepted else None)

    def get_revokedAt(self, invitation: Invitation) -> str | None:
        return clock.rfc3339(None if invitation.accepted else invitation.ended_at)


def presented(organization: Organization, **which: Any) -> dict[str, Any]:
    return present(InvitationSerializer, invitations.history(organization).get(**which))


class Invitations(WholeOrganizationView):
    tag = PEOPLE

    @described("Invitations, newest first", page_of("invitations", InvitationSerializer), query=page_query())
    @endpoint("organization.member.list")
    def list(self, request: Request) -> HttpResponse:
        page = paging.newest_first(request.query_params, invitations.history(self.access.organization))
        return page.reply("invitations", InvitationSerializer)

    @described(
        "Invite a person. It replaces their earlier invitation",
        enveloped(invitation=InvitationSerializer, delivery={"mode": str, "token": AnyOf(str, None)}),
        (201,),
        NewInvitationSerializer,
        headers=idempotency.HEADERS,
        example={"email": "ada@example.com", "role": "builder"},
    )
    @endpoint(invitations.ADD)
    def create(self, request: Request) -> HttpResponse:
        body = self.valid_body(NewInvitationSerializer)

        def change() -> idempotency.Result:
            code = invitations.create(self.access, **body)
            invitation = presented(self.access.organization, digest=tokens.digest_of(code))
            mode = "email" if settings.EMAIL_HOST else "link"
            return {"invitation": invitation, "delivery": {"mode": mode, "token": code}}

        return envelope(idempotency.once(self, body, change), 201)

    @described("Withdraw an invitation", enveloped(invitation=InvitationSerializer))
    @endpoint(invitations.ADD)
    def destroy(self, request: Request, invitation_id: str) -> HttpResponse:
        organization, number = self.access.organization, re.fullmatch("inv_([0-9]{1,18})", invitation_id)
        invitation = number and Invitation.with_ended.filter(organization=organization, pk=number[1]).first()
        if not invitation:
            raise errors.not_found(f"{organization} has no such invitation.")
        if not invitations.withdraw(self.access, invitation):
            raise errors.conflict("This invitation has been accepted, withdrawn or replaced already.")
        return envelope({"invitation": presented(organization, pk=invitation.pk)})


class Acceptance(TokenView):
    """The caller is no member yet, so the invitation's token is all that places them in the organization."""

    tag = PEOPLE

    @described(
        "Join, as the person who is invited",
        enveloped(
            invitation=InvitationSerializer, membership={"id": str, "role": str, "joinedAt": TIME, "status": "active"}
        ),
        body=AcceptanceSerializer,
        example={"token": "$INVITATION_CODE"},
    )
    @endpoint(ANY_TOKEN)
    def create(self, request: Request, org: str) -> HttpResponse:
        user = self.person("accept an invitation")
        invitation = invitations.find(self.valid_body(AcceptanceSerializer)["token"])
        organization = invitation.organization
        if org.lower() not in (organization.id, organization.ref.lower(), organization.slug, tenants.LOCAL):
            raise errors.not_found("This token invites you to another workspace than the one in the path.")
        invitations.accept(invitation, user)
        held = members.find(organization, user.id)
        membership = {"id": user.id, "role": held.role, "joinedAt": clock.rfc3339(held.created_at), "status": "active"}
        return envelope({"invitation": presented(organization, pk=invitation.pk), "membership": membership})
