"""What each kind of issuer's claims mean: which of them name a tenant, and which can be believed about a pipeline."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from links.models import IssuerKind
from links.oidc.signatures import Claims

# What a pattern must look like to fix a whole owner.
_EXACT, _UNDER_AN_OWNER = r"[^*]+", r"[^*/]+/.+"
# Every tenant's tokens can have the same ones.
_SAY_NOTHING_OF_A_TENANT = ("iss", "aud", "exp", "nbf", "iat", "jti")
# The ref of these is the source branch's, which may be a fork's and have any name.
GITLAB_MERGE_REQUESTS = ("merge_request_event", "external_pull_request_event")


class Question(NamedTuple):
    """A claim that the console's form asks for."""

    claim: str
    label: str
    advice: str


class Shape(NamedTuple):
    """What a claim's values look like. A pattern of another shape would never match."""

    form: str
    in_words: str
    tidy: Callable[[str], str] = str


_NUMBER = Shape(r"[0-9*]+", "a number")
_PATH = Shape(r"[^:\s]+", "a path such as acme/shop, with no host", lambda text: text.strip("/"))
_FLAG = Shape(r"true|false|\*", "true or false", str.lower)


@dataclass(frozen=True)
class Kind:
    questions: tuple[Question, ...]
    # The claims that can pin a tenant, each with the form that its pattern must have. With none, any claim can.
    tenant_claims: Mapping[str, str] = field(default_factory=dict)
    example: str = ""  # of a claim and a pattern that do
    shapes: Mapping[str, Shape] = field(default_factory=dict)
    repository_id_claim: str = ""  # only a kind that has one proves a ref
    # What it proves, under the names that GitHub's claims have.
    proved: Callable[[Claims], dict[str, str]] = lambda _: {}

    def pins_a_tenant(self, patterns: Claims) -> bool:
        if not self.tenant_claims:
            return any(text.strip("*") for name, text in patterns.items() if name not in _SAY_NOTHING_OF_A_TENANT)
        return any(re.fullmatch(form, patterns.get(name, "")) for name, form in self.tenant_claims.items())

    def pins_a_repository(self, patterns: Claims) -> bool:
        return bool(re.fullmatch(_EXACT, patterns.get(self.repository_id_claim, "")))


def _of_github(claims: Claims) -> dict[str, str]:
    names = ("repository", "repository_id", "ref", "base_ref", "sha", "event_name", "run_id", "actor", "actor_id")
    return {name: claims[name] for name in (*names, "head_ref") if name in claims}


def _of_gitlab(claims: Claims) -> dict[str, str]:
    source = claims.get("pipeline_source", "")
    # A child pipeline hides whether its parent is a merge request's, but such a pipeline's ref is not protected.
    may_be_a_merge_request = source == "parent_pipeline" and claims.get("ref_protected") != "true"
    names = {"repository": "project_path", "repository_id": "project_id", "sha": "sha", "run_id": "pipeline_id"}
    names |= {"event_name": "pipeline_source", "actor": "user_login", "actor_id": "user_id"}
    if source and source not in GITLAB_MERGE_REQUESTS and not may_be_a_merge_request:
        names["ref"] = "ref_path"
    return {ours: claims[theirs] for ours, theirs in names.items() if theirs in claims}


_BY_ID = "An id outlasts a rename, and only a rule that has it lets a branch deploy to a protected environment."

KINDS: dict[str, Kind] = {
    IssuerKind.GITHUB: Kind(
        questions=(
            Question("repository_id", "Repository id", _BY_ID),
            Question("repository", "Repository", "Such as `acme/shop`, or `acme/*` for all of an owner's."),
            Question("ref", "Ref", "Such as `refs/heads/main`. Empty admits all."),
        ),
        tenant_claims={
            **dict.fromkeys(("repository_id", "repository_owner_id", "repository_owner"), _EXACT),
            "repository": _UNDER_AN_OWNER,
            "sub": f"repo:{_UNDER_AN_OWNER}",
        },
        example="repository acme/*",
        shapes={"repository_id": _NUMBER, "repository_owner_id": _NUMBER, "repository": _PATH, "ref_protected": _FLAG},
        repository_id_claim="repository_id",
        proved=_of_github,
    ),
    IssuerKind.GITLAB: Kind(
        questions=(
            Question("project_id", "GitLab project id", f"In the project's general settings. {_BY_ID}"),
            Question("project_path", "GitLab project path", "Such as `acme/shop`, or `acme/*` for a whole group."),
            Question("ref_protected", "Protected refs only", "`true` admits only protected branches and tags."),
        ),
        tenant_claims={
            **dict.fromkeys(("project_id", "namespace_id"), _EXACT),
            "project_path": _UNDER_AN_OWNER,
            "namespace_path": f"{_EXACT}|{_UNDER_AN_OWNER}",
            "sub": f"project_path:{_UNDER_AN_OWNER}",
        },
        example="project_path acme/*",
        shapes={
            **dict.fromkeys(("project_id", "namespace_id"), _NUMBER),
            **dict.fromkeys(("project_path", "namespace_path"), _PATH),
            "ref_protected": _FLAG,
        },
        repository_id_claim="project_id",
        proved=_of_gitlab,
    ),
    IssuerKind.BUILDKITE: Kind(
        questions=(
            Question("organization_slug", "Buildkite organization", "Its slug, such as `acme`."),
            Question("pipeline_slug", "Pipeline", "Its slug. Empty admits all of the organization's."),
        ),
        tenant_claims={
            **dict.fromkeys(("organization_slug", "organization_id", "pipeline_id"), _EXACT),
            "sub": r"organization:[^*:]+:.+",
        },
        example="organization_slug acme",
    ),
    IssuerKind.KUBERNETES: Kind(
        questions=(
            Question("kubernetes.io.namespace", "Namespace", "Such as `ci`."),
            Question("kubernetes.io.serviceaccount.name", "Service account", "Empty admits all in the namespace."),
        ),
        tenant_claims={
            **dict.fromkeys(("kubernetes.io.namespace", "kubernetes.io.serviceaccount.uid"), _EXACT),
            "sub": r"system:serviceaccount:[^*:]+:.+",
        },
        example="sub system:serviceaccount:ci:*",
    ),
    IssuerKind.GENERIC: Kind(
        questions=(Question("sub", "Subject", "It must be one that no other customer of the issuer can get."),)
    ),
}
