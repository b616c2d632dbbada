from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest, HttpResponse
from rest_framework.request import Request

from links import exchange, linking, serializers, trust, webhooks
from links.filters import TriggerFilter
from links.linking import LINK
from links.models import Link
from links.serializers import LinkSerializer
from orunbase.accounts.login import limits
from orunbase.accounts.viewsets import OrganizationView, ProjectView, StateView, TokenView
from orunbase.core import errors, paging
from orunbase.core.fields import present
from orunbase.core.replies import envelope
from orunbase.core.views import ANY_TOKEN, PUBLIC, ApiView, endpoint


def _presented(links: Iterable[Link]) -> list[dict[str, Any]]:
    return [present(LinkSerializer, link) for link in links]


class Links(OrganizationView):
    @endpoint(LINK)
    def list(self, request: Request) -> HttpResponse:
        links = self.access.narrow(Link.objects.active().filter(organization=self.access.organization))
        page = paging.newest_first(request.query_params, links, default_limit=paging.MAX_LIMIT)
        return page.reply("links", LinkSerializer)

    @endpoint(LINK)
    def create(self, request: Request) -> HttpResponse:
        body = self.valid_body(serializers.NewLinkSerializer)
        remote, slug = body.pop("remoteUrl"), body.pop("projectSlug")
        link, created = linking.create(self.access, remote, slug, linking.ProviderIds(**body))
        return envelope({"link": present(LinkSerializer, link)}, 201 if created else 200)


class Resolve(TokenView):
    @endpoint(ANY_TOKEN)
    def list(self, request: Request) -> HttpResponse:
        links = _presented(linking.resolve(self.caller, request.query_params.get("remoteUrl", "")))
        return envelope({"candidates": links, "links": links})


class ProjectLinks(ProjectView):
    def link(self, link_id: str, *, even_removed: bool = False) -> Link:
        links = Link.objects.all() if even_removed else Link.objects.active()
        if link := links.filter(project=self.project, id=link_id).first():
            return link
        raise errors.not_found(f"The project {self.project} has no such link.")

    @endpoint(LINK)
    def list(self, request: Request) -> HttpResponse:
        return envelope({"links": _presented(Link.objects.active().filter(project=self.project))})

    @endpoint(LINK)
    def destroy(self, request: Request, link_id: str) -> HttpResponse:
        linking.remove(self.access, self.link(link_id, even_removed=True))
        return envelope({"deleted": True})

    @endpoint(trust.WRITE)
    def partial_update(self, request: Request, link_id: str) -> HttpResponse:
        link = self.link(link_id)
        changes = self.valid_body(serializers.LinkChangeSerializer)["ciSettings"]
        trust.change_settings(self.access, link.project, **changes)
        return envelope({"link": present(LinkSerializer, link)})

    @endpoint(trust.WRITE)
    def webhook_secret(self, request: Request, link_id: str) -> HttpResponse:
        link = self.link(link_id)
        webhook = {"url": webhooks.url_of(link), "secret": webhooks.replace_secret(self.access, link)}
        return envelope(present(serializers.WebhookSerializer, webhook))


class Triggers(StateView):
    @endpoint("state.run.read")
    def list(self, request: Request) -> HttpResponse:
        found = paging.filtered(TriggerFilter, request.query_params, self.project.triggers.all())
        page = paging.newest_first(request.query_params, found, by="occurred_at")
        return page.reply("triggers", serializers.TriggerSerializer)


class OidcExchange(ApiView):
    @endpoint(PUBLIC)
    def create(self, request: Request) -> HttpResponse:
        body = self.valid_body(serializers.ExchangeSerializer)
        limits.EXCHANGES.count(request.META["REMOTE_ADDR"])
        return envelope(present(serializers.WorkflowTokenSerializer, exchange.exchange(body["token"], body["org"])))


class GitHubWebhook(ApiView):
    @classmethod
    def may_send_large_body(cls, request: HttpRequest) -> bool:
        match = request.resolver_match
        return bool(match and webhooks.listening_link(match.kwargs["link_id"]))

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
