"""The OpenAPI document: the URL table and each view method's description, put through drf-spectacular."""

import re
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import orjson
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse

from orunbase.accounts import policy
from orunbase.api.shapes import JSON, Description, Media, Shape, Tag, to_schema
from orunbase.api.views import ANY_TOKEN, PUBLIC

_tags_in_use: set[Tag] = set()
_SEGMENTS = {
    "org": "An organization's id, slug or workspace ref.",
    "project": "A project's id or slug.",
    "run_id": "A run's id, or its --exec-id.",
}


class DescribedSchema(AutoSchema):
    view: Any

    @property
    def _method(self) -> Any:
        return getattr(type(self.view), self.view.action)

    @property
    def _described(self) -> Description:
        description: Description = self._method.description
        return description

    def _content(self, shape: Shape, direction: Any) -> dict[str, Any]:
        convert = partial(to_schema, reference=lambda serializer: self.resolve_serializer(serializer(), direction).ref)
        return {kind: convert(each) for kind, each in (shape if isinstance(shape, Media) else {JSON: shape}).items()}

    def _is_list_view(self, serializer: Any = None) -> bool:
        """A list comes inside an object, which its shape already says."""
        return False

    def get_tags(self) -> list[str]:
        tag = self._described.tag or self.view.tag
        _tags_in_use.add(tag)
        return [tag.name]

    def get_operation_id(self) -> str:
        rung = re.findall(r"(\w+)s/\{\w+\}/(?:config|webhooks)", self.path)
        return "_".join([type(self.view).__name__, self.view.action, *rung])

    def get_summary(self) -> str:
        return self._described.summary

    def get_description(self) -> str:  # type: ignore[override]
        action = self._method.endpoint.action
        if action in (PUBLIC, ANY_TOKEN):
            return ""
        return f"The caller's role must allow `{action}`. These do: {', '.join(policy.roles_with(action))}."

    def get_auth(self) -> list[Any]:
        return [{scheme: []} for scheme in self.view.auth_schemes] or [{}]

    def get_override_parameters(self) -> list[Any]:
        places: dict[Any, dict[str, Shape]] = {
            "path": dict.fromkeys(re.findall(r"\{(\w+)\}", self.path), str),
            "query": self._described.query,
            "header": self._described.headers | self.view.common_headers,
        }
        return [
            OpenApiParameter(
                name,
                self._content(shape, "request")[JSON],
                place,
                required=name in self._described.required,
                description=_SEGMENTS.get(name, ""),
            )
            for place, shapes in places.items()
            for name, shape in shapes.items()
        ]

    def get_request_serializer(self) -> Any:
        return self._content(self._described.body, "request") or None

    def _get_request_body(self, direction: Any = "request") -> Any:
        body = super()._get_request_body(direction)
        if body and self._described.example is not None:
            body["content"][JSON]["example"] = self._described.example
        return body and {**body, "required": True}

    def get_response_serializers(self) -> Any:
        described, refusal = self._described, self.view.refusal_shape
        replies: dict[Any, tuple[Shape, str]] = {
            **dict.fromkeys(described.statuses, (described.reply, "Done.")),
            **{status: (shape, "See the summary.") for status, shape in described.other_replies.items()},
            "4XX": (refusal, "Refused."),
            "5XX": (refusal, "503 means that storage is out of reach: try again."),
        }
        return {
            (status, kind): OpenApiResponse(schema, text)
            for status, (shape, text) in replies.items()
            for kind, schema in (self._content(shape, "response") or {JSON: None}).items()
        }


def describable(endpoints: list[Any]) -> list[Any]:
    """OpenAPI has no LOCK or UNLOCK, and /tfstate with no name only refuses."""
    return [each for each in endpoints if each[2] not in ("LOCK", "UNLOCK") and not each[0].endswith("/tfstate")]


@cache
def as_json() -> bytes:
    document = SchemaGenerator(api_version=version("orunbase")).get_schema(public=True)
    tags = sorted(_tags_in_use, key=lambda tag: tag.position)
    return orjson.dumps({**document, "tags": [{"name": tag.name} for tag in tags]})
