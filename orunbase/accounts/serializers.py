from typing import Any

from rest_framework.serializers import Serializer

from orunbase.core.fields import OPTIONAL_TEXT, Text


class NewNamedSerializer(Serializer[Any]):
    name = Text()
    slug = Text(**OPTIONAL_TEXT)


class NamedSerializer(Serializer[Any]):
    """A project or an environment."""

    id = Text()
    slug = Text()
    name = Text()


class CreatorSerializer(Serializer[Any]):
    id = Text(source="creator_id")
    kind = Text(source="creator_kind")


class OrganizationSerializer(NamedSerializer):
    workspaceRef = Text(source="ref")
