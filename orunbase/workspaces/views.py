from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils.module_loading import import_string
from rest_framework.request import Request

from orunbase.accounts import archiving, authentication, organizations, project_roles, projects
from orunbase.accounts.models import Environment, Organization
from orunbase.api import idempotency, paging
from orunbase.api.fields import present
from orunbase.api.replies import envelope
from orunbase.api.shapes import (
    Decorator,
    Tag,
    described,
    enveloped,
    page_of,
    page_query,
)
from orunbase.api.tenant_views import OrganizationView, ProjectView, TokenView
from orunbase.api.views import ANY_TOKEN, endpoint
from orunbase.core import errors
from orunbase.workspaces.serializers import (
    EnvironmentChangeSerializer,
    EnvironmentSerializer,
    NewNamedSerializer,
    OrganizationSerializer,
    ProjectChangeSerializer,
    ProjectMemberSerializer,
    ProjectRoleSerializer,
    ProjectSerializer,
)

ORGANIZATIONS = Tag("Organizations", position=70)
_MEMBER = enveloped(member=ProjectMemberSerializer)
_PROJECT, _ENVIRONMENT = enveloped(project=ProjectSerializer), enveloped(environment=EnvironmentSerializer)


def _creation(name: str, serializer: Any, **more: Any) -> Decorator:
    more["example"] = {"name": f"Second {name}", "slug": f"second-{name}"}
    return described(f"Create the {name}", enveloped({name: serializer}), (201,), NewNamedSerializer, **more)


def _listing(name: str, serializer: Any, **query: Any) -> Decorator:
    return described(f"The {name}, by slug", enveloped({name: [serializer]}), query=page_query() | query)


def _unless_archived(request: Request, rows: QuerySet[Any]) -> QuerySet[Any]:
    wanted = request.query_params.get("includeArchived", "").lower()
    if wanted not in ("", "true", "false"):
        raise errors.invalid("includeArchived", "Must be true or false.")
    return rows if wanted == "true" else rows.filter(archived_at=None)


class Organizations(TokenView):
    tag = ORGANIZATIONS

    @_listing("organizations", OrganizationSerializer)
    @endpoint(ANY_TOKEN)
    def list(self, request: Request) -> HttpResponse:
        token, live = self.caller.token, Organization.objects.live()
        visible = (
            live.filter(memberships__user=token.user_id) if token.user_id else live.filter(id=token.organization_id)
        )
        return paging.by_slug(request.query_params, visible, "organizations", OrganizationSerializer)

    @_creation("organization", OrganizationSerializer)
    @endpoint(ANY_TOKEN)
    def create(self, request: Request) -> HttpResponse:
        owner = self.person("create a workspace", action="organization.create")
        organization = organizations.create_for(owner, **self.valid_body(NewNamedSerializer))
        return envelope({"organization": present(OrganizationSerializer, organization)}, 201)


class OneOrganization(OrganizationView):
    tag = ORGANIZATIONS

    @described("One organization", enveloped(organization=OrganizationSerializer))
    @endpoint("organization.read")
    def retrieve(self, request: Request) -> HttpResponse:
        return envelope({"organization": present(OrganizationSerializer, self.access.organization)})


class Projects(OrganizationView):
    tag = ORGANIZATIONS
    unlimited = ("list",)  # each lane begins by looking up its project's slug here

    def check_access(self) -> None:
        """An issuer's token may reach several projects, and an Access is bound to one at most."""
        secret = self.secret_of(self.request._request)
        if self.action == "list" and authentication.is_jwt(secret):
            self.visible = import_string(settings.JWT_PROJECTS)(secret, self.organization_reference)
            self.is_bound = True
        else:
            super().check_access()
            self.visible, self.is_bound = self.access.projects(), bool(self.access.only_project_id)

    @_listing("projects", ProjectSerializer, includeArchived=bool)
    @endpoint("project.list")
    def list(self, request: Request) -> HttpResponse:
        # The CLI would tell a project's own CI that it does not exist, and the lanes under way could not go on.
        listed = self.visible if self.is_bound else _unless_archived(request, self.visible)
        return paging.by_slug(request.query_params, listed, "projects", ProjectSerializer)

    @_creation("project", ProjectSerializer, headers=idempotency.HEADERS)
    @endpoint("project.create")
    def create(self, request: Request) -> HttpResponse:
        body = self.valid_body(NewNamedSerializer)

        def change() -> idempotency.Result:
            return {"project": present(ProjectSerializer, projects.create(self.access, **body))}

        return envelope(idempotency.once(self, body, change), 201)


class OneProject(ProjectView):
    tag = ORGANIZATIONS

    @described("One project", _PROJECT)
    @endpoint("project.read")
    def retrieve(self, request: Request) -> HttpResponse:
        return self._reply()

    @described(
        "Rename, restrict, archive or restore a project",
        _PROJECT,
        body=ProjectChangeSerializer,
        example={"restricted": True},
    )
    @endpoint("project.update")
    def partial_update(self, request: Request) -> HttpResponse:
        body = self.valid_body(ProjectChangeSerializer)
        with transaction.atomic():
            if body["name"] not in (None, self.project.name):
                projects.rename(self.access, self.project, body["name"])
            if body["restricted"] is not None:
                projects.set_restricted(self.access, self.project, body["restricted"])
            if body["archived"] is not None:
                archiving.set_archived(self.access, self.project, body["archived"])
        return self._reply()

    @described("Archive a project", _PROJECT)
    @endpoint(archiving.WRITE)
    def destroy(self, request: Request) -> HttpResponse:
        archiving.set_archived(self.access, self.project, True)
        return self._reply()

    def _reply(self) -> HttpResponse:
        self.project.refresh_from_db(fields=["created_at", "changed_at", "archived_at"])
        return envelope({"project": present(ProjectSerializer, self.project)})


class ProjectMembers(ProjectView):
    tag = ORGANIZATIONS

    @described("Who holds a role on a project", page_of("members", ProjectMemberSerializer), query=page_query())
    @endpoint(project_roles.READ)
    def list(self, request: Request) -> HttpResponse:
        held = self.project.roles.select_related("membership__user")
        return paging.newest_first(request.query_params, held).reply("members", ProjectMemberSerializer)

    @described("Give a member a role on it", _MEMBER, body=ProjectRoleSerializer, example={"role": "builder"})
    @endpoint(project_roles.WRITE)
    def update(self, request: Request, email: str) -> HttpResponse:
        held = project_roles.give(self.access, self.project, email, **self.valid_body(ProjectRoleSerializer))
        return envelope({"member": present(ProjectMemberSerializer, held)})

    @described("Take it away", _MEMBER)
    @endpoint(project_roles.WRITE)
    def destroy(self, request: Request, email: str) -> HttpResponse:
        held = project_roles.remove(self.access, self.project, email)
        return envelope({"member": present(ProjectMemberSerializer, held)})


class Environments(ProjectView):
    tag = ORGANIZATIONS

    @_listing("environments", EnvironmentSerializer, includeArchived=bool)
    @endpoint("environment.read")
    def list(self, request: Request) -> HttpResponse:
        listed = _unless_archived(request, self.project.environments.all())
        return paging.by_slug(request.query_params, listed, "environments", EnvironmentSerializer)

    @_creation("environment", EnvironmentSerializer, headers=idempotency.HEADERS)
    @endpoint("environment.create")
    def create(self, request: Request) -> HttpResponse:
        body = self.valid_body(NewNamedSerializer)

        def change() -> idempotency.Result:
            environment = projects.create_environment(self.access, self.project, **body)
            return {"environment": present(EnvironmentSerializer, environment)}

        return envelope(idempotency.once(self, body, change), 201)


class NamedEnvironment(ProjectView):
    tag = ORGANIZATIONS

    @described("One environment", _ENVIRONMENT)
    @endpoint("environment.read")
    def retrieve(self, request: Request, environment: str) -> HttpResponse:
        return self._reply(self._named(environment))

    @described("Archive or restore it", _ENVIRONMENT, body=EnvironmentChangeSerializer, example={"archived": False})
    @endpoint(archiving.WRITE)
    def partial_update(self, request: Request, environment: str) -> HttpResponse:
        found = self._named(environment)
        archiving.set_archived(self.access, found, **self.valid_body(EnvironmentChangeSerializer))
        return self._reply(found)

    @described("Archive an environment", _ENVIRONMENT)
    @endpoint(archiving.WRITE)
    def destroy(self, request: Request, environment: str) -> HttpResponse:
        archiving.set_archived(self.access, found := self._named(environment), True)
        return self._reply(found)

    def _named(self, reference: str) -> Environment:
        if found := projects.find_environment(self.project, reference):
            return found
        raise errors.not_found("This project has no such environment.")

    def _reply(self, environment: Environment) -> HttpResponse:
        return envelope({"environment": present(EnvironmentSerializer, environment)})
