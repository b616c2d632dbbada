"""The pages for a forgotten password. allauth's would log the link's code, as they have it in the path."""

from django import forms
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.cache import never_cache

from orunbase.accounts import password_resets
from orunbase.api import rate_limits
from orunbase.core.errors import ApiError
from orunbase.signin.new_password import NewPasswordForm
from orunbase.ui.operations import RefusableForm
from orunbase.ui.site import console_page, render
from orunbase.ui.submissions import Done

ON_ITS_WAY = "If that address has an account with a password, a link is on its way to it."


class AskForm(RefusableForm):
    is_repeatable = True  # a receipt for each try would let anyone fill the database

    email = forms.EmailField(widget=forms.EmailInput({"autocomplete": "username", "autofocus": True}))


@never_cache
@console_page
def forgot(request: HttpRequest) -> HttpResponse:
    if not settings.EMAIL_HOST:
        raise Http404
    form = AskForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        rate_limits.PASSWORD_RESETS.count(request.META["REMOTE_ADDR"])
        try:
            password_resets.ask(form.cleaned_data["email"])
            return Done(reverse("admin:login"), ON_ITS_WAY)
        except ApiError as refusal:
            form.show_refusal(refusal)
    page = {"lead": "You get a link by mail, with which to choose a new one.", "button": "Send the link"}
    return render(request, "signin/reset.html", status=200, title="Forgot your password?", form=form, **page)


@never_cache
@console_page
def reset(request: HttpRequest) -> HttpResponse:
    """A GET changes nothing, as mail filters open links. It signs nobody in, so a second factor is still asked for."""
    code = request.GET.get("code", "")
    try:
        user = password_resets.find(code)
    except ApiError as refusal:
        return render(request, "signin/reset.html", status=refusal.status, title="No new password", refusal=refusal)
    form = NewPasswordForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            password_resets.finish(code, form.cleaned_data["password"])
            return Done(reverse("admin:login"), "Your password is changed. Sign in with it.")
        except ApiError as refusal:
            form.show_refusal(refusal)
    page = {"lead": f"This ends every session and CLI login of {user.email}.", "button": "Change password"}
    return render(request, "signin/reset.html", status=200, title="Choose a new password", form=form, **page)
