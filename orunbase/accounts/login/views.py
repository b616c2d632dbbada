from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.accounts.login import grants, serializers, sessions
from orunbase.accounts.login.serializers import SessionSerializer
from orunbase.accounts.models import Grant, User
from orunbase.accounts.viewsets import TokenView
from orunbase.core import errors
from orunbase.core.fields import present
from orunbase.core.replies import envelope
from orunbase.core.views import ANY_TOKEN, PUBLIC, ApiView, endpoint


class CliLogin(ApiView):
    def start(self, flow: str) -> grants.Started:
        host = self.valid_body(serializers.StartSerializer, optional=True)["host"]
        return grants.start(flow, host, self.request.META["REMOTE_ADDR"])

    @endpoint(PUBLIC)
    def start_browser(self, request: Request) -> HttpResponse:
        return envelope(present(serializers.BrowserStartedSerializer, self.start(Grant.Flow.BROWSER)), 201)

    @endpoint(PUBLIC)
    def start_device(self, request: Request) -> HttpResponse:
        return envelope(present(serializers.DeviceStartedSerializer, self.start(Grant.Flow.DEVICE)), 201)

    @endpoint(PUBLIC)
    def poll_device(self, request: Request) -> HttpResponse:
        session = grants.redeem(Grant.Flow.DEVICE, self.valid_body(serializers.DevicePollSerializer)["deviceCode"])
        if session is None:
            return envelope({"status": "pending", "error": "authorization_pending"})
        return envelope({"status": "complete", "session": present(SessionSerializer, session)})

    @endpoint(PUBLIC)
    def token(self, request: Request) -> HttpResponse:
        body = self.valid_body(serializers.TokenRequestSerializer)
        session = (
            grants.redeem(Grant.Flow.BROWSER, body["cliCode"])
            if body["grantType"] == "cli_code"
            else sessions.refresh(body["refreshToken"], request.META["REMOTE_ADDR"])
        )
        if session is None:
            # The CLI takes a 400, and nothing else, to mean "keep waiting".
            raise errors.ApiError(400, "validation_failed", "Not yet approved.")
        return envelope(present(SessionSerializer, session))

    @endpoint(PUBLIC)
    def revoke(self, request: Request) -> HttpResponse:
        sessions.log_out(self.valid_body(serializers.RevokeSerializer, optional=True)["refreshToken"] or "")
        return envelope({"success": True})


class Profile(TokenView):
    @endpoint(ANY_TOKEN)
    def retrieve(self, request: Request) -> HttpResponse:
        user_id = self.caller.token.user_id
        holder = User.objects.get(id=user_id) if user_id else self.caller.actor
        return envelope({"user": present(serializers.ProfileSerializer, holder)})
