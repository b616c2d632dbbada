from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.accounts.models import Grant
from orunbase.api.fields import present
from orunbase.api.replies import envelope
from orunbase.api.shapes import AnyOf, Tag, described, enveloped
from orunbase.api.views import PUBLIC, ApiView, endpoint
from orunbase.core import errors
from orunbase.signin import grants, logins, serializers
from orunbase.signin.serializers import SessionSerializer

SIGNING_IN = Tag("Signing in", position=90)
_POLLED = AnyOf(
    {"status": "pending", "error": "authorization_pending"}, {"status": "complete", "session": SessionSerializer}
)


class CliLogin(ApiView):
    tag = SIGNING_IN

    def start(self, flow: str) -> grants.Started:
        host = self.valid_body(serializers.StartSerializer, optional=True)["host"]
        return grants.start(flow, host, self.request.META["REMOTE_ADDR"])

    @described(
        "Start a login in a browser",
        enveloped(serializers.BrowserStartedSerializer),
        (201,),
        serializers.StartSerializer,
        example={"host": "ada-laptop"},
    )
    @endpoint(PUBLIC)
    def start_browser(self, request: Request) -> HttpResponse:
        return envelope(present(serializers.BrowserStartedSerializer, self.start(Grant.Flow.BROWSER)), 201)

    @described(
        "Start a login with a code",
        enveloped(serializers.DeviceStartedSerializer),
        (201,),
        serializers.StartSerializer,
        example={"host": "ada-laptop"},
    )
    @endpoint(PUBLIC)
    def start_device(self, request: Request) -> HttpResponse:
        return envelope(present(serializers.DeviceStartedSerializer, self.start(Grant.Flow.DEVICE)), 201)

    @described(
        "Ask if it is approved",
        enveloped(_POLLED),
        body=serializers.DevicePollSerializer,
        example={"deviceCode": "$DEVICE_CODE"},
    )
    @endpoint(PUBLIC)
    def poll_device(self, request: Request) -> HttpResponse:
        session = grants.redeem(Grant.Flow.DEVICE, self.valid_body(serializers.DevicePollSerializer)["deviceCode"])
        if session is None:
            return envelope({"status": "pending", "error": "authorization_pending"})
        return envelope({"status": "complete", "session": present(SessionSerializer, session)})

    @described(
        "Finish a browser login, or refresh",
        enveloped(SessionSerializer),
        body=serializers.TokenRequestSerializer,
        example={"grantType": "refresh_token", "refreshToken": "$REFRESH_TOKEN"},
    )
    @endpoint(PUBLIC)
    def token(self, request: Request) -> HttpResponse:
        body = self.valid_body(serializers.TokenRequestSerializer)
        session = (
            grants.redeem(Grant.Flow.BROWSER, body["cliCode"])
            if body["grantType"] == "cli_code"
            else logins.refresh(body["refreshToken"], request.META["REMOTE_ADDR"])
        )
        if session is None:
            # The CLI takes a 400, and nothing else, to mean "keep waiting".
            raise errors.ApiError(400, "validation_failed", "Not yet approved.")
        return envelope(present(SessionSerializer, session))

    @described(
        "Log out",
        enveloped(success=True),
        body=serializers.RevokeSerializer,
        example={"refreshToken": "$REFRESH_TOKEN"},
    )
    @endpoint(PUBLIC)
    def revoke(self, request: Request) -> HttpResponse:
        logins.log_out(self.valid_body(serializers.RevokeSerializer, optional=True)["refreshToken"] or "")
        return envelope({"success": True})
