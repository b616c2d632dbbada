from typing import Any

from django.http import HttpResponse
from rest_framework.request import Request
from rest_framework.serializers import Serializer, SerializerMethodField

from orunbase.accounts import members
from orunbase.accounts.models import Membership
from orunbase.accounts.policy import Role
from orunbase.api import paging, parameters
from orunbase.api.fields import Choice, Text, TextOrNull, Timestamp, present
from orunbase.api.replies import envelope
from orunbase.api.shapes import Maybe, Tag, described, enveloped, page_of, page_query
from orunbase.api.tenant_views import OrganizationView, WholeOrganizationView
from orunbase.api.views import endpoint
from orunbase.workspaces import permissions

PEOPLE = Tag("People and keys", position=72)


class RoleSerializer(Serializer[Any]):
    role = Choice(Role.values)


class MemberSerializer(Serializer[Any]):
    id = Text(source="user_id")
    subjectType = Text(default="user")
    subjectId = Text(source="user_id")
    email = Text(source="user.email")
    displayName = TextOrNull(source="user.display_name")
    status = SerializerMethodField()
    joinedAt = Timestamp(source="created_at")
    roles = SerializerMethodField()

    def get_status(self, membership: Membership) -> str:
        return "active" if membership.user.is_active else "disabled"

    def get_roles(self, membership: Membership) -> list[dict[str, str]]:
        return [{"role": membership.role, "scopeKind": "organization"}]


_MEMBER = enveloped(member=MemberSerializer)
_PERMISSION = {"action": str, "allow": bool, "reason": str, "via": Maybe({"kind": "direct"})}


class Members(WholeOrganizationView):
    tag = PEOPLE

    @described("The members, newest first", page_of("members", MemberSerializer), query=page_query())
    @endpoint("organization.member.list")
    def list(self, request: Request) -> HttpResponse:
        memberships = self.access.organization.memberships.select_related("user")
        return paging.newest_first(request.query_params, memberships).reply("members", MemberSerializer)

    @described("Change a member's role", _MEMBER, body=RoleSerializer, example={"role": "builder"})
    @endpoint("organization.member.update")
    def partial_update(self, request: Request, member_id: str) -> HttpResponse:
        membership = members.find(self.access.organization, member_id)
        membership.role = self.valid_body(RoleSerializer)["role"]
        members.change_role(self.access, membership.user, membership.role)
        return envelope({"member": present(MemberSerializer, membership)})

    @described("Remove a member", _MEMBER)
    @endpoint("organization.member.remove")
    def destroy(self, request: Request, member_id: str) -> HttpResponse:
        membership = members.find(self.access.organization, member_id)
        members.remove(self.access, membership.user)
        return envelope({"member": present(MemberSerializer, membership) | {"status": "removed"}})


class EffectiveAccess(OrganizationView):
    tag = PEOPLE

    @described(
        "What you may do, or for an admin what another may",
        enveloped(permissions=[_PERMISSION]),
        query={"subjectId": str, **parameters.PROJECT},
    )
    @endpoint("organization.read")
    def retrieve(self, request: Request) -> HttpResponse:
        access, subject = self.access, parameters.text(request.query_params, "subjectId")
        whose = access if subject in ("", access.actor.id) else permissions.access_of(access, subject)
        return envelope({"permissions": permissions.listed(whose, parameters.project(access, request.query_params))})


class Teams(OrganizationView):
    tag = PEOPLE

    @described("Always none, as `orun mcp` asks", enveloped(teams=[dict]))
    @endpoint("organization.read")
    def list(self, request: Request) -> HttpResponse:
        return envelope({"teams": []})
