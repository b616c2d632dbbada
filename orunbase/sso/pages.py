"""The pages of a sign-in through the provider: leaving, coming back, and joining an account that exists."""

from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import Any, cast

from allauth.account.internal.flows.login import perform_password_login
from allauth.account.models import Login
from django import forms
from django.conf import settings
from django.contrib import auth, messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from orunbase.accounts import security_events, sign_ins
from orunbase.accounts.models import SignInMethod, User
from orunbase.api import rate_limits
from orunbase.core import clock, errors
from orunbase.sso import identities, provider, sealing
from orunbase.sso.claims import Claims
from orunbase.sso.provider import Arrival
from orunbase.ui import cells
from orunbase.ui.site import console_page, render

STARTS = rate_limits.Limit("sso", 120)  # for each address
JOIN_SECONDS = 600
MAX_NEXT_URL = 2000
_JOINING = "sso_joining"

Page = Callable[[HttpRequest], HttpResponse]


class PasswordForm(forms.Form):
    password = forms.CharField(widget=forms.PasswordInput({"autocomplete": "current-password"}), strip=False)


def _page(view: Page) -> Callable[[HttpRequest], HttpResponseBase]:
    @wraps(view)
    def explained(request: HttpRequest) -> HttpResponse:
        if not settings.SSO_ISSUER:
            raise Http404
        try:
            return view(request)
        except errors.ApiError as refusal:
            context = {"refusal": refusal, "next": _next_url(request)}
            return render(request, "sso/start.html", status=refusal.status, title="Not signed in", **context)

    return never_cache(require_http_methods(["GET", "POST"])(console_page(explained)))


def _next_url(request: HttpRequest) -> str:
    url = request.POST.get("next") or request.GET.get("next") or ""
    is_ours = len(url) <= MAX_NEXT_URL and url_has_allowed_host_and_scheme(url, None)
    return url if is_ours else reverse("admin:index")


@_page
def start(request: HttpRequest) -> HttpResponse:
    next_url = _next_url(request)
    if request.method == "GET":
        return render(request, "sso/start.html", title="Sign in", next=next_url)
    if request.headers.get("Origin", settings.PUBLIC_URL) != settings.PUBLIC_URL:
        # The provider sends people back to the public address, so that is where the session's cookie must be.
        return HttpResponseRedirect(settings.PUBLIC_URL + reverse("sso-start", query={"next": next_url}))
    STARTS.count(request.META["REMOTE_ADDR"])
    return provider.leave(request, next_url, afresh=request.user.is_authenticated)


def _enter(request: HttpRequest, user: User, arrival: Arrival) -> HttpResponse:
    request.session.pop(_JOINING, None)
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    sign_ins.mark(request, SignInMethod.SSO)
    security_events.note_sign_in(request, user, SignInMethod.SSO)
    if arrival.claims.groups is None:
        messages.warning(
            request,
            "The provider did not list your groups, as happens with too many, so they give you no role. "
            "Ask an operator to have it send only the groups that matter here.",
        )
    return HttpResponseRedirect(arrival.next_url)


@_page
def callback(request: HttpRequest) -> HttpResponse:
    arrival = provider.come_back(request)
    if user := identities.sign_in(arrival.claims):
        return _enter(request, user, arrival)
    auth.logout(request)  # so that whoever is signed in on the next page has only just shown the password
    ends_at = clock.now().timestamp() + JOIN_SECONDS
    request.session[_JOINING] = sealing.seal([asdict(arrival.claims), arrival.next_url, ends_at])
    return HttpResponseRedirect(reverse("sso-join"))


def _waiting_to_join(request: HttpRequest) -> Arrival:
    if sealed := request.session.get(_JOINING):
        claims, next_url, ends_at = sealing.unseal(sealed)
        if clock.now().timestamp() < ends_at:
            return Arrival(Claims(**claims), next_url)
    raise errors.bad_request("This sign-in is over, or took more than ten minutes.")


@_page
def join(request: HttpRequest) -> HttpResponse:
    arrival = _waiting_to_join(request)
    holder = identities.holder_of_address(arrival.claims)
    if request.user == holder:
        return _enter(request, identities.join_by_password(arrival.claims, holder), arrival)
    if "erase" in request.POST:
        return _enter(request, identities.join_by_erasing(arrival.claims), arrival)
    form = PasswordForm(request.POST or None)
    if form.is_valid():
        if user := auth.authenticate(request, username=holder.email, password=form.cleaned_data["password"]):
            # allauth asks for the second factor, if there is one, and then leads back here.
            login = Login(user, redirect_url=request.path, signal_kwargs={"after_provider": True})
            return cast(HttpResponse, perform_password_login(request, {}, login))
        form.add_error("password", "The password is wrong.")
    why_not = cells.prose(identities.why_not_erasable(holder))
    context: dict[str, Any] = {"holder": holder, "form": form, "why_not": why_not, "ticket": None}
    return render(request, "sso/join.html", title="Join your account", **context)
