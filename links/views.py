from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest, HttpResponse
from rest_framework.request import Request

from links import ci_settings, linking, serializers, webhooks
from links.filters import TriggerFilter
from links.linking import LINK
from links.models import Link
from links.oidc import exchange, trust, trust_rules
from links.serializers import LinkSerializer, TrustRuleSerializer
from orunbase.api import paging, rate_limits
from orunbase.api.fields import present
from orunbase.api.replies import envelope
from orunbase.api.shapes import (
    Tag,
    described,
    enveloped,
    page_of,
    page_query,
)
from orunbase.api.tenant_views import OrganizationView, ProjectView, StateView, TokenView
from orunbase.api.views import ANY_TOKEN, PUBLIC, ApiView, endpoint
from orunbase.core import errors
from orunbase.signin.views import SIGNING_IN

LINKS = Tag("Links", position=80)
_LINK, _LINKS = enveloped(link=LinkSerializer), [LinkSerializer]


def _presented(links: Iterable[Link]) -> list[dict[str, Any]]:
    return [present(LinkSerializer, link) for link in links]


class Links(OrganizationView):
    tag = LINKS

    def authorize(self) -> None:
        """A role on one project is enough to list and make that project's link."""
        self.find_tenant()
        self.access.require_somewhere(LINK)

    @described("An organization's links", page_of("links", LinkSerializer), query=page_query())
    @endpoint(LINK)
    def list(self, request: Request) -> HttpResponse:
        links = self.access.narrow(Link.objects.active().filter(organization=self.access.organization), action=LINK)
        page = paging.newest_first(request.query_params, links, default_limit=paging.MAX_LIMIT)
        return page.reply("links", LinkSerializer)

    @described(
        "Link a repository",
        _LINK,
        (200, 201),
        serializers.NewLinkSerializer,
        example={"remoteUrl": "https://github.com/acme/shop.git"},
    )
    @endpoint(LINK)
    def create(self, request: Request) -> HttpResponse:
        body = self.valid_body(serializers.NewLinkSerializer)
        remote, slug = body.pop("remoteUrl"), body.pop("projectSlug")
        link, created = linking.create(self.access, remote, slug, linking.ProviderIds(**body))
        return envelope({"link": present(LinkSerializer, link)}, 201 if created else 200)


class Resolve(TokenView):
    tag = LINKS
    unlimited = ("list",)

    @described(
        "The caller's links to a remote",
        enveloped(candidates=_LINKS, links=_LINKS),
        query={"remoteUrl": str},
        required=("remoteUrl",),
    )
    @endpoint(ANY_TOKEN)
    def list(self, request: Request) -> HttpResponse:
        links = _presented(linking.resolve(self.caller, request.query_params.get("remoteUrl", "")))
        return envelope({"candidates": links, "links": links})


class ProjectLinks(ProjectView):
    tag = LINKS

    def link(self, link_id: str, *, even_removed: bool = False) -> Link:
        links = Link.objects.all() if even_removed else Link.objects.active()
        if link := links.filter(project=self.project, id=link_id).first():
            return link
        raise errors.not_found(f"The project {self.project} has no such link.")

    @described("A project's links", enveloped(links=_LINKS))
    @endpoint(LINK)
    def list(self, request: Request) -> HttpResponse:
        return envelope({"links": _presented(Link.objects.active().filter(project=self.project))})

    @described("Unlink", enveloped(deleted=True))
    @endpoint(LINK)
    def destroy(self, request: Request, link_id: str) -> HttpResponse:
        linking.remove(self.access, self.link(link_id, even_removed=True))
        return envelope({"deleted": True})

    @described(
        "Change CI settings",
        _LINK,
        body=serializers.LinkChangeSerializer,
        example={"ciSettings": {"allowedRefPattern": "refs/heads/main", "allowedEnvironments": ["staging"]}},
    )
    @endpoint(trust.WRITE)
    def partial_update(self, request: Request, link_id: str) -> HttpResponse:
        link = self.link(link_id)
        changes = self.valid_body(serializers.LinkChangeSerializer)["ciSettings"]
        ci_settings.change_settings(self.access, link.project, **changes)
        return envelope({"link": present(LinkSerializer, link)})

    @described("Replace the webhook secret", enveloped(serializers.WebhookSerializer))
    @endpoint(trust.WRITE)
    def webhook_secret(self, request: Request, link_id: str) -> HttpResponse:
        link = self.link(link_id)
        webhook = {"url": webhooks.url_of(link), "secret": webhooks.replace_secret(self.access, link)}
        return envelope(present(serializers.WebhookSerializer, webhook))


class TrustRules(ProjectView):
    tag = LINKS

    @described("A project's trust rules, newest first", page_of("rules", TrustRuleSerializer), query=page_query())
    @endpoint(trust.WRITE)
    def list(self, request: Request) -> HttpResponse:
        rules = self.project.trust_rules.select_related("issuer")
        return paging.newest_first(request.query_params, rules).reply("rules", TrustRuleSerializer)

    @described(
        "Trust an issuer's tokens whose claims match",
        enveloped(rule=TrustRuleSerializer),
        (201,),
        serializers.NewTrustRuleSerializer,
        example={"name": "shop", "issuer": "$ISSUER", "claims": {"project_id": "20"}},
    )
    @endpoint(trust.WRITE)
    def create(self, request: Request) -> HttpResponse:
        rule = trust_rules.create(self.access, self.project, **self.valid_body(serializers.NewTrustRuleSerializer))
        return envelope({"rule": present(TrustRuleSerializer, rule)}, 201)

    @described("Delete a trust rule, and end its tokens", enveloped(rule=TrustRuleSerializer))
    @endpoint(trust.WRITE)
    def destroy(self, request: Request, rule_id: str) -> HttpResponse:
        if (rule := self.project.trust_rules.filter(id=rule_id).first()) is None:
            raise errors.not_found(f"The project {self.project} has no such trust rule.")
        trust_rules.delete(self.access, rule)
        return envelope({"rule": present(TrustRuleSerializer, rule)})


class Triggers(StateView):
    tag = LINKS

    @described(
        "Pushes and pull requests", page_of("triggers", serializers.TriggerSerializer), query=page_query(TriggerFilter)
    )
    @endpoint("state.run.read")
    def list(self, request: Request) -> HttpResponse:
        found = paging.filtered(TriggerFilter, request.query_params, self.project.triggers.all())
        page = paging.newest_first(request.query_params, found, by="occurred_at")
        return page.reply("triggers", serializers.TriggerSerializer)


class OidcExchange(ApiView):
    tag = SIGNING_IN

    @described(
        "Trade a workflow's OIDC token",
        enveloped(serializers.WorkflowTokenSerializer),
        body=serializers.ExchangeSerializer,
        example={"token": "$OIDC_TOKEN", "org": "$ORUN_WORKSPACE"},
    )
    @endpoint(PUBLIC)
    def create(self, request: Request) -> HttpResponse:
        body = self.valid_body(serializers.ExchangeSerializer)
        rate_limits.EXCHANGES.count(request.META["REMOTE_ADDR"])
        return envelope(present(serializers.WorkflowTokenSerializer, exchange.exchange(body["token"], body["org"])))


class GitHubWebhook(ApiView):
    tag = LINKS

    @classmethod
    def may_send_large_body(cls, request: HttpRequest) -> bool:
        match = request.resolver_match
        return bool(match and webhooks.listening_link(match.kwargs["link_id"]))

    @described(
        "A signed delivery from GitHub",
        enveloped(recorded=bool),
        (202,),
        dict,
        headers=dict.fromkeys(("X-Hub-Signature-256", "X-GitHub-Event", "X-GitHub-Delivery"), str),
        required=("X-Hub-Signature-256",),
        example={"repository": {"id": 41, "full_name": "acme/shop"}},
    )
    @endpoint(PUBLIC, max_body=webhooks.MAX_DELIVERY_BYTES)
    def create(self, request: Request, link_id: str) -> HttpResponse:
        link = webhooks.listening_link(link_id)
        if link is None:
            raise webhooks.unsigned()
        recorded = webhooks.receive(
            link,
            self.raw_body(),
            signature=request.headers.get("X-Hub-Signature-256", ""),
            event=request.headers.get("X-GitHub-Event", ""),
            delivery_id=request.headers.get("X-GitHub-Delivery", ""),
        )
        return envelope({"recorded": recorded}, 202)
