from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpResponse

from orunbase.accounts import projects
from orunbase.accounts.models import Project
from orunbase.api import tenants
from orunbase.api.fields import present
from orunbase.api.replies import envelope
from orunbase.api.shapes import Tag, enveloped
from orunbase.api.tenant_views import OrganizationView
from orunbase.core import errors
from orunbase.outbox import endpoints
from orunbase.outbox.models import Endpoint

M = TypeVar("M", bound=Model)

DELETED = enveloped(deleted=True)


def found(rows: QuerySet[M], key: str, refusal: errors.ApiError) -> M:
    if (row := rows.filter(pk=key).first()) is None:
        raise refusal
    return row


def reply(name: str, serializer: Any, row: Model, status: int = 200) -> HttpResponse:
    return envelope({name: present(serializer, row)}, status)


class WebhookView(OrganizationView):
    """Under the /webhooks of an organization, which has all its endpoints, or of a project, which has its own."""

    tag = Tag("Webhooks", position=85)
    project: Project | None = None

    def find_tenant(self) -> None:
        if self.project_reference:
            self.access, self.project = tenants.project_access(
                self.caller, self.organization_reference, self.project_reference
            )
        else:
            super().find_tenant()
            self.access.require_everywhere(self.endpoint.action)

    @property
    def in_reach(self) -> QuerySet[Endpoint]:
        rows = self.access.organization.webhook_endpoints.filter(deleted_at=None)
        return rows.filter(project=self.project) if self.project else rows

    def endpoint_with(self, endpoint_id: str) -> Endpoint:
        return found(self.in_reach, endpoint_id, endpoints.no_endpoint())

    def project_in_body(self, reference: str | None) -> Project | None:
        """With none named, the path's."""
        if not reference:
            return self.project
        project = self.access.projects().filter(projects.named(reference)).first()
        if project is None or self.project not in (None, project):
            where = "that is in the path" if self.project else "of this workspace"
            raise errors.invalid("projectId", f"Must be the id or the slug of a project {where}.")
        return project
