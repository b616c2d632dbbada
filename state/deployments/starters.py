"""Who starts a run, as far as the server can verify it. All that is in a plan is only the client's word."""

import hashlib
import json
from dataclasses import dataclass
from typing import NamedTuple

import orjson
from django.conf import settings

from links import issuer_urls
from links.models import IssuerKind
from orunbase.accounts.access import Access, Actor

# In the order of a Pipeline's fields. Sign-in stores what any kind of issuer proves under GitHub's names.
_CLAIMS = ("repository", "repository_id", "ref", "base_ref", "sha", "event_name", "run_id", "actor", "actor_id")


class Pipeline(NamedTuple):
    """Whatever its token does not prove is empty."""

    repository: str
    repository_id: str
    ref: str
    base_ref: str
    commit: str
    event: str
    run_id: str
    actor: str
    actor_id: str
    kind: str = IssuerKind.GITHUB.value
    issuer: str = ""  # empty for the one that ORUNBASE_OIDC_ISSUER names
    head_ref: str = ""  # a pull request's branch. A fork's may have any name, so no rule reads it

    @property
    def number(self) -> int | None:
        return int(self.run_id) if self.run_id.isdecimal() and len(self.run_id) <= 18 else None

    def everywhere(self, provider_id: str) -> str:
        """A repository's or an account's id in a form that no other issuer's has."""
        return (f"{provider_id}@{self.issuer}" if provider_id and self.issuer else provider_id)[:255]


class Trust(NamedTuple):
    """How a token signed in that came by trust rules, and not by the link."""

    rule_ids: tuple[str, ...]  # all that it matches
    is_pinned: bool  # one of them fixes a repository's id
    subject: str


@dataclass(frozen=True, slots=True)
class Starter:
    actor: Actor
    role: str
    pipeline: Pipeline | None = None
    trust: Trust | None = None

    @classmethod
    def of(cls, access: Access) -> "Starter":
        if access.actor.kind != "workflow" or access.token_id is None:
            return cls(access.actor, access.role)
        claims = orjson.loads(access.claims)
        pipeline = Pipeline(*(str(claims.get(name, "")) for name in _CLAIMS))._replace(
            head_ref=claims.get("head_ref", "")
        )
        if (issuer := claims.get("issuer")) and issuer != issuer_urls.normal(settings.OIDC_ISSUER):
            pipeline = pipeline._replace(kind=claims["kind"], issuer=issuer)
        trust = Trust(tuple(claims["rules"]), claims["is_pinned"], claims["sub"]) if "rules" in claims else None
        return cls(access.actor, access.role, pipeline, trust)

    @property
    def verified(self) -> Pipeline | None:
        """Its pipeline, unless its issuer proves nothing about one."""
        return self.pipeline if self.pipeline and (self.pipeline.repository or not self.trust) else None

    @property
    def key(self) -> str:
        """The same for all lanes of one pipeline. A workflow's actor is only its link or rule, which all share."""
        if ci := self.verified:
            identity = [self.actor.id, ci.repository_id, ci.ref, ci.commit, ci.event, ci.run_id]
        elif self.trust:
            identity = [self.actor.id, self.trust.subject]
        else:
            return self.actor.id
        return f"ci_{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]}"

    def __str__(self) -> str:
        ci = self.verified
        return f"{ci.repository} on {ci.ref or 'no ref'} ({ci.event or 'no event'})" if ci else self.actor.name
