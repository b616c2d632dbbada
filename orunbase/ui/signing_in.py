"""The sign-in page. A right password only begins allauth's login, whose stages may ask for more."""

from typing import Any

from allauth.account.internal.flows.login import perform_password_login
from allauth.account.models import Login
from django.contrib import auth
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import urlencode
from unfold.forms import AuthenticationForm

from orunbase.accounts import security_events


def again_url(back_to: str) -> str:
    """Where someone who is signed in proves once more who they are."""
    return f"{reverse('admin:login')}?{urlencode({'again': '1', 'next': back_to})}"


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "The email or the password is wrong."}


class SignInPage(LoginView):
    form_class, template_name = SignInForm, "admin/login.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.user.is_authenticated and "again" not in request.GET:
            return HttpResponseRedirect(self.get_success_url())
        return super().get(request, *args, **kwargs)

    def get_initial(self) -> dict[str, Any]:
        return {"username": self.request.user.get_username()}

    def form_invalid(self, form: Any) -> HttpResponse:
        # Only a guess that django-axes has counted, so that its lock also bounds what a stranger can have written.
        if getattr(self.request, "axes_failures_since_start", None):
            security_events.note_failure(self.request, form.cleaned_data["username"].lower(), "wrong password")
        return super().form_invalid(form)

    def form_valid(self, form: Any) -> Any:
        # allauth's stages let whoever is signed in pass, and count the steps of an earlier attempt.
        auth.logout(self.request)
        return perform_password_login(self.request, {}, Login(form.get_user(), redirect_url=self.get_success_url()))
