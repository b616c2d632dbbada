"""Where a one-time link leads."""

from allauth.account.adapter import get_adapter
from django import forms
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.cache import never_cache

from orunbase.accounts import invitations
from orunbase.accounts.models import Invitation, User
from orunbase.core.errors import ApiError
from orunbase.signin.new_password import NewPasswordForm
from orunbase.ui.operations import RefusableForm
from orunbase.ui.site import console_page, render
from orunbase.ui.submissions import Done


class NewAccountForm(NewPasswordForm):
    field_order = ["display_name"]

    display_name = forms.CharField(label="Your name", max_length=100, required=False)


def _accept(request: HttpRequest, invitation: Invitation, form: RefusableForm) -> None:
    if isinstance(request.user, User):
        invitations.accept(invitation, request.user)
    else:
        name, password = form.cleaned_data["display_name"], form.cleaned_data["password"]
        user = invitations.accept_with_new_account(invitation, display_name=name, password=password)
        get_adapter().login(request, user)  # a new account has no second factor to ask for


@never_cache
@console_page
def join(request: HttpRequest) -> HttpResponse:
    """A GET changes nothing, as chat programs open the links that pass through them."""
    try:
        invitation = invitations.find(request.GET.get("code", ""))
        if isinstance(request.user, User):
            invitations.check_invitee(invitation, request.user)
    except ApiError as refusal:
        return render(request, "signin/join.html", status=refusal.status, title="Cannot join", refusal=refusal)
    is_known = request.user.is_authenticated
    if not is_known and User.objects.filter(email=invitation.email).exists():
        return redirect_to_login(request.get_full_path(), "admin:login")
    form = (RefusableForm if is_known else NewAccountForm)(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            _accept(request, invitation, form)
            return Done(reverse("admin:index"), f"You have joined {invitation.organization.name}.")
        except ApiError as refusal:
            form.show_refusal(refusal)
    return render(
        request, "signin/join.html", title=f"Join {invitation.organization.name}", invitation=invitation, form=form
    )
