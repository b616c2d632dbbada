from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from rest_framework.request import Request
from rest_framework.serializers import Serializer

from orunbase.accounts import record_scopes, slugs, tokens
from orunbase.accounts.models import Token, TokenKind
from orunbase.accounts.policy import Role
from orunbase.api import fields, paging, parameters
from orunbase.api.fields import OPTIONAL, OPTIONAL_TEXT, Choice, Items, Text, TextOrNull, Timestamp, present
from orunbase.api.replies import envelope
from orunbase.api.shapes import AllOf, described, enveloped, page_of, page_query
from orunbase.api.tenant_views import AnyProjectView
from orunbase.api.views import endpoint
from orunbase.core import errors
from orunbase.workspaces.member_views import PEOPLE

LIST, CREATE = "organization.api_key.list", "organization.api_key.create"


class NewApiKeySerializer(Serializer[Any]):
    label = Text()  # type: ignore[assignment]
    role = Choice(Role.values, **OPTIONAL)
    projectId = Text(**OPTIONAL_TEXT)
    expiresAt = Text(**OPTIONAL_TEXT)
    readScopes = Items(child=Text(allow_blank=True), **OPTIONAL)
    writeScopes = Items(child=Text(allow_blank=True), **OPTIONAL)


class ServicePrincipalSerializer(Serializer[Any]):
    id = Text(source="actor_id")
    displayName = Text(source="name")
    role = TextOrNull()
    projectId = Text(source="project_id", allow_null=True)


class ApiKeySerializer(Serializer[Any]):
    id = Text(source="actor_id")
    label = Text(source="name")  # type: ignore[assignment]
    prefix = Text(source="hint")
    createdAt = Timestamp(source="created_at")
    expiresAt = Timestamp(source="expires_at", allow_null=True)
    lastUsedAt = Timestamp(source="last_used_at", allow_null=True)
    revokedAt = Timestamp(source="revoked_at", allow_null=True)
    readScopes = Items(child=Text(allow_blank=True), source="read_scopes")
    writeScopes = Items(child=Text(allow_blank=True), source="write_scopes")
    servicePrincipal = ServicePrincipalSerializer(source="*")


_KEY = enveloped(apiKey=ApiKeySerializer)


class ApiKeys(AnyProjectView):
    tag = PEOPLE

    def _keys(self) -> QuerySet[Token]:
        return self.access.organization.tokens.filter(kind=TokenKind.API_KEY)

    def _find(self, key_id: str) -> Token:
        in_reach = self._keys().filter(Q(project=None) | Q(project__in=self.access.projects()))
        if (key := in_reach.filter(actor_id=key_id).first()) is None:
            raise errors.not_found(f"{self.access.organization} has no such key.")
        return key

    @described(
        "API keys, newest first", page_of("apiKeys", ApiKeySerializer), query={**parameters.PROJECT, **page_query()}
    )
    @endpoint(LIST)
    def list(self, request: Request) -> HttpResponse:
        project = parameters.project(self.access, request.query_params)
        tokens.require_power_over_keys(self.access, LIST, project)
        keys = self._keys().filter(project=project) if project else self._keys()
        return paging.newest_first(request.query_params, keys).reply("apiKeys", ApiKeySerializer)

    @described(
        "Create an API key. Nothing shows its secret again",
        enveloped(apiKey=AllOf(ApiKeySerializer, {"secret": str})),
        (201,),
        NewApiKeySerializer,
        example={"label": "deploy", "role": "builder"},
    )
    @endpoint(CREATE)
    def create(self, request: Request) -> HttpResponse:
        sent = self.json_body()
        if not (isinstance(sent, dict) and sent.get("projectId")):
            self.access.require_everywhere(CREATE)  # the role is checked before the input
        body = fields.validate(NewApiKeySerializer, sent)
        project = parameters.project(self.access, body)
        if body["projectId"] and not project:
            raise errors.invalid("projectId", "Must name a project, or be left out.")
        key, secret = tokens.create_api_key(
            self.access,
            name=slugs.checked_name(body["label"], "label"),
            role=body["role"] or "",
            project=project,
            read_scopes=record_scopes.checked("readScopes", body["readScopes"] or ()),
            write_scopes=record_scopes.checked("writeScopes", body["writeScopes"] or ()),
            expires_at=parameters.moment(body, "expiresAt"),
        )
        return envelope({"apiKey": present(ApiKeySerializer, key) | {"secret": secret}}, 201)

    @described("One API key", _KEY)
    @endpoint(LIST)
    def retrieve(self, request: Request, key_id: str) -> HttpResponse:
        key = self._find(key_id)
        tokens.require_power_over_keys(self.access, LIST, key.project)
        return envelope({"apiKey": present(ApiKeySerializer, key)})

    @described("Revoke it", _KEY)
    @endpoint("organization.api_key.revoke")
    def destroy(self, request: Request, key_id: str) -> HttpResponse:
        tokens.revoke(self.access, key := self._find(key_id))
        return envelope({"apiKey": present(ApiKeySerializer, key)})
