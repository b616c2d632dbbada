from django.urls import path

from orunbase.workspaces import views
from orunbase.workspaces.audit_views import AuditTrail
from orunbase.workspaces.invitation_views import Acceptance, Invitations
from orunbase.workspaces.key_views import ApiKeys
from orunbase.workspaces.member_views import EffectiveAccess, Members, Teams

_ONE = {"get": "retrieve", "patch": "partial_update", "delete": "destroy"}

organization = [
    path("members", Members.as_view({"get": "list"})),
    path("members/<member_id>", Members.as_view({"patch": "partial_update", "delete": "destroy"})),
    path("effective-access", EffectiveAccess.as_view({"get": "retrieve"})),
    path("teams", Teams.as_view({"get": "list"})),
    path("invitations", Invitations.as_view({"get": "list", "post": "create"})),
    path("invitations/accept", Acceptance.as_view({"post": "create"})),
    path("invitations/<invitation_id>", Invitations.as_view({"delete": "destroy"})),
    path("api-keys", ApiKeys.as_view({"get": "list", "post": "create"})),
    path("api-keys/<key_id>", ApiKeys.as_view({"get": "retrieve", "delete": "destroy"})),
    path("audit", AuditTrail.as_view({"get": "entries"})),
    path("events", AuditTrail.as_view({"get": "events"})),
    path("events/<event_id>", AuditTrail.as_view({"get": "event"})),
]
api = [
    path("organizations", views.Organizations.as_view({"get": "list", "post": "create"})),
    path("organizations/<org>", views.OneOrganization.as_view({"get": "retrieve"})),
    path("organizations/<org>/projects", views.Projects.as_view({"get": "list", "post": "create"})),
    path("organizations/<org>/projects/<project>", views.OneProject.as_view(_ONE)),
    path("organizations/<org>/projects/<project>/environments/<environment>", views.NamedEnvironment.as_view(_ONE)),
    path("organizations/<org>/projects/<project>/members", views.ProjectMembers.as_view({"get": "list"})),
    path(
        "organizations/<org>/projects/<project>/members/<email>",
        views.ProjectMembers.as_view({"put": "update", "delete": "destroy"}),
    ),
    path(
        "organizations/<org>/projects/<project>/environments",
        views.Environments.as_view({"get": "list", "post": "create"}),
    ),
]
