"""From a bearer secret to its caller. Nothing is cached, so a revocation holds at once."""

import json
from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest
from django.utils.module_loading import import_string

from orunbase.accounts import queries, token_use, tokens
from orunbase.accounts.access import Actor
from orunbase.accounts.models import TokenKind
from orunbase.core import clock, errors
from orunbase.core.shared_reads import shared

_ACTOR_KINDS: dict[str, str] = {
    TokenKind.API_KEY: "service_principal",
    TokenKind.ACCESS: "user",
    TokenKind.WORKFLOW: "workflow",
}


@dataclass(frozen=True, slots=True)
class Caller:
    actor: Actor
    token: queries.TokenRow
    has_jwt: bool = False  # an issuer's, sent as it is

    @property
    def expired(self) -> bool:
        return self.token.expires_at is not None and self.token.expires_at <= clock.now()

    @property
    def read_scopes(self) -> list[str]:
        return list(json.loads(self.token.read_scopes))

    @property
    def write_scopes(self) -> list[str]:
        return list(json.loads(self.token.write_scopes))


def bearer_secret(request: HttpRequest) -> str:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    return str(secret.strip()) if scheme.lower() == "bearer" else ""


def identify(secret: str) -> Caller | None:
    """The holder of a token that is not revoked. It may have expired."""
    token = queries.unrevoked_token(tokens.digest_of(secret)) if secret else None
    return Caller(Actor(token.actor_id, _ACTOR_KINDS[token.kind], token.name), token) if token else None


@shared
def authenticate(secret: str, *, allow_expired: bool = False) -> Caller:
    if not secret:
        raise errors.unauthenticated(
            "Send a token as 'Authorization: Bearer …'. Set ORUN_TOKEN, or run `orun auth login`."
        )
    caller = identify(secret)
    if caller is None or (caller.expired and not allow_expired):
        raise errors.unauthenticated(
            "The token is unknown, expired or revoked. Use a new one, or run `orun auth login`."
        )
    token_use.note(caller.token)
    return caller


def is_jwt(secret: str) -> bool:
    """The server's own secrets have no dot."""
    return secret.count(".") == 2


@shared
def authenticate_jwt(jwt: str, organization: str, project: str | None) -> Caller:
    """Its holder in the tenant that a path names. It may have expired. Only its first use there checks a signature."""
    digest, is_storable = tokens.digest_of(jwt), f"{organization}{project}".isprintable()
    found = queries.unrevoked_jwts(digest, organization, project) if is_storable else []
    if not found:
        import_string(settings.JWT_SIGN_IN)(jwt, organization, project)
        found = queries.unrevoked_jwts(digest, organization, project)
    if not found:
        raise errors.unauthenticated("The OIDC token is refused: the trust in it has just ended.")
    if len(found) > 1:
        raise unnamed_project()
    token_use.note(token := found[0])
    return Caller(Actor(token.actor_id, "workflow", token.name), token, has_jwt=True)


def unnamed_project() -> errors.ApiError:
    return errors.conflict("An issuer's token works in the project that it names. Set ORUN_WORKSPACE and ORUN_PROJECT.")
