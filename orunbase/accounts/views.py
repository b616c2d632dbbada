from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from rest_framework.request import Request
from rest_framework.serializers import Serializer

from orunbase.accounts import organizations, projects
from orunbase.accounts.models import Organization, User
from orunbase.accounts.serializers import NamedSerializer, NewNamedSerializer, OrganizationSerializer
from orunbase.accounts.viewsets import OrganizationView, ProjectView, TokenView
from orunbase.core import errors, paging
from orunbase.core.fields import present
from orunbase.core.replies import envelope
from orunbase.core.views import ANY_TOKEN, endpoint


def _by_slug(request: Request, name: str, rows: QuerySet[Any], serializer: type[Serializer[Any]]) -> HttpResponse:
    """The CLI reads only the first page of these lists, so with no `limit` it holds everything."""
    rows = rows.order_by("slug")
    if after := request.query_params.get("cursor"):
        if not after.isprintable():
            raise errors.invalid("cursor", "Must be the cursor of an earlier page.")
        rows = rows.filter(slug__gt=after)
    size = paging.limit(request.query_params, default=0)
    found = list(rows[: size + 1] if size else rows)
    cursor = found[size - 1].slug if 0 < size < len(found) else None
    return envelope({name: [present(serializer, row) for row in found[: size or None]]}, cursor=cursor)


class Organizations(TokenView):
    @endpoint(ANY_TOKEN)
    def list(self, request: Request) -> HttpResponse:
        token, live = self.caller.token, Organization.objects.live()
        visible = (
            live.filter(memberships__user=token.user_id) if token.user_id else live.filter(id=token.organization_id)
        )
        return _by_slug(request, "organizations", visible, OrganizationSerializer)

    @endpoint(ANY_TOKEN)
    def create(self, request: Request) -> HttpResponse:
        if not self.caller.token.user_id:
            message = "Only a person can create a workspace. Run `orun auth login`, and unset ORUN_TOKEN."
            raise errors.forbidden(message, action="organization.create")
        owner = User.objects.get(id=self.caller.token.user_id)
        organization = organizations.create(self.caller.actor, owner=owner, **self.valid_body(NewNamedSerializer))
        return envelope({"organization": present(OrganizationSerializer, organization)}, 201)


class OneOrganization(OrganizationView):
    @endpoint("organization.read")
    def retrieve(self, request: Request) -> HttpResponse:
        return envelope({"organization": present(OrganizationSerializer, self.access.organization)})


class Projects(OrganizationView):
    @endpoint("project.list")
    def list(self, request: Request) -> HttpResponse:
        return _by_slug(request, "projects", self.access.projects(), NamedSerializer)

    @endpoint("project.create")
    def create(self, request: Request) -> HttpResponse:
        project = projects.create(self.access, **self.valid_body(NewNamedSerializer))
        return envelope({"project": present(NamedSerializer, project)}, 201)


class Environments(ProjectView):
    @endpoint("environment.read")
    def list(self, request: Request) -> HttpResponse:
        return _by_slug(request, "environments", self.project.environments.all(), NamedSerializer)

    @endpoint("environment.create")
    def create(self, request: Request) -> HttpResponse:
        environment = projects.create_environment(self.access, self.project, **self.valid_body(NewNamedSerializer))
        return envelope({"environment": present(NamedSerializer, environment)}, 201)
