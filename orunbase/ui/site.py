"""The admin site, and how its pages are drawn and refused."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.template.loader import render_to_string
from unfold.sites import UnfoldAdminSite

from orunbase.accounts.sign_in_rules import SignInAgain
from orunbase.api.views import as_refusal
from orunbase.core import disk, errors, sql
from orunbase.core.errors import ApiError
from orunbase.ui import submissions
from orunbase.ui.closures import closures, lead_back_in
from orunbase.ui.passwords import ChangeOwnPassword
from orunbase.ui.signing_in import SignInPage, again_url
from orunbase.ui.submissions import new_ticket

# Nothing uses them, and each would be one more way to ask about another tenant's rows.
_UNUSED_ROUTES = ("search", "autocomplete", "view_on_site", "app_list")
_REFUSAL_TITLES = {403: "Not allowed", 404: "Not found", 503: "Not available"}


def render(request: HttpRequest, template: str, *, status: int = 200, **context: Any) -> HttpResponse:
    html = render_to_string(template, admin.site.each_context(request) | {"ticket": new_ticket} | context, request)
    # Error text and records may hold lone surrogates.
    return HttpResponse(html.encode(errors="replace"), status=status)


def nothing_here() -> ApiError:
    return errors.not_found("There is nothing here. It may have been deleted, or you may have no access to it.")


def number_in(request: HttpRequest, name: str) -> int | None:
    """A number from a link that the console made."""
    text = request.GET.get(name)
    if text is not None and not re.fullmatch("[0-9]{1,9}", text):
        raise Http404
    return None if text is None else int(text)


def refusal_page(request: HttpRequest, refusal: ApiError) -> HttpResponse:
    title = _REFUSAL_TITLES.get(refusal.status, "That did not work")
    page = render(request, "console/refusal.html", status=refusal.status, title=title, message=refusal.message)
    page.refusal = refusal  # type: ignore[attr-defined]
    return page


def console_page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Its forms take effect once, and a refusal is shown as a page. Every admin view is one."""
    once = submissions.once(view)

    @wraps(view)
    def explained(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            if "\0" in request.path or "%00" in request.META["QUERY_STRING"]:
                raise Http404
            return once(request, *args, **kwargs)
        except Http404:
            return refusal_page(request, nothing_here())
        except SignInAgain:
            return HttpResponseRedirect(again_url(request.get_full_path()))
        except (ApiError, OSError, *sql.OUTAGES) as failure:
            return refusal_page(request, as_refusal(failure))

    return explained


class ConsoleSite(UnfoldAdminSite):
    def login(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return SignInPage.as_view(extra_context=self.each_context(request))(request)

    def each_context(self, request: HttpRequest) -> Any:
        disk_warning = disk.warning if getattr(request.user, "is_operator", False) else ""
        own = {"closures": closures(request), "disk_warning": disk_warning, "has_mail": bool(settings.EMAIL_HOST)}
        return super().each_context(request) | own

    def get_urls(self) -> list[Any]:
        return [route for route in super().get_urls() if getattr(route, "name", "") not in _UNUSED_ROUTES]

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """The sidebar has its own list."""
        return []

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return ChangeOwnPassword.as_view(extra_context=self.each_context(request) | {"ticket": new_ticket})(request)

    def admin_view(self, view: Callable[..., HttpResponseBase], cacheable: bool = False) -> Any:
        return super().admin_view(console_page(lead_back_in(view)), cacheable)
