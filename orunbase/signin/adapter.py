"""How allauth signs a person in here. It makes no account, sends no mail and shows none of its own messages."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from django.contrib import auth
from django.http import HttpRequest, HttpResponse

from orunbase.accounts import members, security_events, sign_ins
from orunbase.accounts.models import SignInMethod, User
from orunbase.ui.site import render


def _method(request: HttpRequest, user: User) -> str:
    steps = [record["method"] for record in get_authentication_records(request, user)]
    return SignInMethod.FACTOR if "mfa" in steps else SignInMethod.PASSWORD


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_login_stages(self) -> list[str]:
        return ["allauth.mfa.stages.AuthenticateStage"]

    def pre_login(self, request: HttpRequest, user: User, **details: Any) -> Any:
        """Joining an account to single sign-on takes its password, even where that alone opens nothing."""
        if not (members.may_use_password(user) or (details["signal_kwargs"] or {}).get("after_provider")):
            refusal, next_url = members.no_passwords(), details["redirect_url"]
            return render(request, "sso/start.html", status=403, title="Not signed in", refusal=refusal, next=next_url)
        return super().pre_login(request, user, **details)

    def login(self, request: HttpRequest, user: User) -> None:
        """The last step of every sign-in with a password."""
        method = _method(request, user)
        auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
        sign_ins.mark(request, method)
        security_events.note_sign_in(request, user, method)

    def respond_user_inactive(self, request: HttpRequest, user: User) -> HttpResponse:
        return render(request, "signin/disabled.html", status=403, title="Account disabled")

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        pass
