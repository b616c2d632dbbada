from typing import Any

from rest_framework.serializers import Serializer

from orunbase.accounts.policy import PROJECT_ROLES
from orunbase.api.fields import OPTIONAL, OPTIONAL_TEXT, Choice, Flag, Text, Timestamp


class NewNamedSerializer(Serializer[Any]):
    name = Text()
    slug = Text(**OPTIONAL_TEXT)


class NamedSerializer(Serializer[Any]):
    id = Text()
    slug = Text()
    name = Text()


class OrganizationSerializer(NamedSerializer):
    workspaceRef = Text(source="ref")


class ArchivableSerializer(NamedSerializer):
    status = Choice(["active", "archived"])
    createdAt = Timestamp(source="created_at")
    updatedAt = Timestamp(source="updated_at")
    archivedAt = Timestamp(source="archived_at", allow_null=True)


class ProjectSerializer(ArchivableSerializer):
    orgId = Text(source="organization_id")
    restricted = Flag()


class EnvironmentSerializer(ArchivableSerializer):
    orgId = Text(source="project.organization_id")
    projectId = Text(source="project_id")


class EnvironmentChangeSerializer(Serializer[Any]):
    archived = Flag()


class ProjectChangeSerializer(Serializer[Any]):
    name = Text(**OPTIONAL)
    restricted = Flag(**OPTIONAL)
    archived = Flag(**OPTIONAL)


class ProjectRoleSerializer(Serializer[Any]):
    role = Choice([role.value for role in PROJECT_ROLES])


class ProjectMemberSerializer(ProjectRoleSerializer):
    email = Text(source="membership.user.email")
