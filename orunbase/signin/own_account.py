"""The routes of the caller's own account. A key or a workflow has no logins and no security events."""

from django.db.models import QuerySet
from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.accounts import members, security_events, sign_outs
from orunbase.accounts.models import AuditEntry, Login, User
from orunbase.api import paging
from orunbase.api.fields import present
from orunbase.api.replies import envelope
from orunbase.api.shapes import described, enveloped, page_of, page_query
from orunbase.api.tenant_views import TokenView
from orunbase.api.views import ANY_TOKEN, endpoint
from orunbase.core import errors
from orunbase.signin.serializers import (
    LoginSerializer,
    ProfileChangeSerializer,
    ProfileSerializer,
    SecurityEventSerializer,
)
from orunbase.signin.views import SIGNING_IN

_PROFILE, _LOGIN = enveloped(user=ProfileSerializer), enveloped(session=LoginSerializer)


class Profile(TokenView):
    tag = SIGNING_IN

    @described("Whose token this is", _PROFILE)
    @endpoint(ANY_TOKEN)
    def retrieve(self, request: Request) -> HttpResponse:
        holder = User.objects.filter(id=self.caller.token.user_id or "").first() or self.caller.actor
        return envelope({"user": present(ProfileSerializer, holder)})

    @described("Change your name", _PROFILE, body=ProfileChangeSerializer, example={"displayName": "Ada Lovelace"})
    @endpoint(ANY_TOKEN)
    def partial_update(self, request: Request) -> HttpResponse:
        user = self.person("change their name")
        if "displayName" in (body := self.valid_body(ProfileChangeSerializer)):
            members.set_display_name(user, body["displayName"])
        return envelope({"user": present(ProfileSerializer, user)})


class Logins(TokenView):
    tag = SIGNING_IN

    def _own(self) -> QuerySet[Login]:
        return Login.objects.filter(user=self.caller.actor.id)

    def _find(self, login_id: str) -> Login:
        if login_id.isprintable() and (login := self._own().filter(id=login_id).first()):
            return login
        raise errors.not_found("You have no such login.")

    @described("Your CLI logins, newest first", page_of("sessions", LoginSerializer), query=page_query())
    @endpoint(ANY_TOKEN)
    def list(self, request: Request) -> HttpResponse:
        return paging.newest_first(request.query_params, self._own()).reply("sessions", LoginSerializer)

    @described("One of them", _LOGIN)
    @endpoint(ANY_TOKEN)
    def retrieve(self, request: Request, login_id: str) -> HttpResponse:
        return envelope({"session": present(LoginSerializer, self._find(login_id))})

    @described("End one of them", _LOGIN)
    @endpoint(ANY_TOKEN)
    def destroy(self, request: Request, login_id: str) -> HttpResponse:
        sign_outs.end_login(self.caller.actor, self._find(login_id).user, login_id, "ended through the API")
        return self.retrieve(request, login_id)


class SecurityEvents(TokenView):
    tag = SIGNING_IN

    @described(
        "Your sign-ins and the changes to your account, newest first",
        page_of("securityEvents", SecurityEventSerializer),
        query=page_query(),
    )
    @endpoint(ANY_TOKEN)
    def list(self, request: Request) -> HttpResponse:
        user = User.objects.filter(id=self.caller.actor.id).first()
        entries = security_events.of(user) if user else AuditEntry.objects.none()
        page = paging.in_order(request.query_params, entries, ["-id"], time="created_at")
        return page.reply("securityEvents", SecurityEventSerializer)
