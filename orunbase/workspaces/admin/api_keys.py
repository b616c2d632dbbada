from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, reverse_lazy

from orunbase.accounts import key_warnings, record_scopes, tokens
from orunbase.accounts.models import Token, TokenKind
from orunbase.core.errors import ApiError
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin
from orunbase.ui.lists import Filter, OrganizationFilter, ProjectFilter, is_set
from orunbase.ui.operations import Operation
from orunbase.ui.places import Place, PlaceField
from orunbase.ui.sections import Code
from orunbase.ui.visitor import Visitor
from orunbase.workspaces import connecting
from orunbase.workspaces.admin.roles import offer_owner_only_to_owners, role_field, withhold_role

EVERYTHING = '""'
_CHECKED_AS_TYPED = {"data-check": reverse_lazy("admin:accounts_token_check"), "spellcheck": "false"}


def _scopes(field: str, text: str) -> list[str]:
    words = text.replace(",", " ").split()
    if field == "agent":
        return [scope for repository in words for scope in record_scopes.for_agent(repository)]
    return record_scopes.checked(field, (record_scopes.EVERYTHING if word == EVERYTHING else word for word in words))


def _scopes_field(label: str) -> forms.CharField:
    help_text = f"One a line, such as claims/acme/shop or heartbeats. {EVERYTHING} is everything."
    widget = forms.Textarea({"rows": 2, **_CHECKED_AS_TYPED})
    return forms.CharField(label=label, required=False, help_text=help_text, widget=widget)


class CreateKey(Operation[Token]):
    label, action = "Create an API key", "organization.api_key.create"

    name = forms.CharField(max_length=100, help_text="Runs, records and the audit trail show it.")
    where = PlaceField(label="Reaches")
    role = role_field(("", "None: records only"), required=False)
    expires_in_days = forms.IntegerField(required=False, min_value=1, help_text="Leave it empty for never.")
    agent = forms.CharField(
        label="Preset for an agent that works on",
        required=False,
        widget=forms.TextInput({"placeholder": "OWNER/REPO", **_CHECKED_AS_TYPED}),
        help_text="Adds reading and writing of that repository's claims, and of heartbeats, batches and events.",
    )
    read_scopes = _scopes_field("Records that it may read")
    write_scopes = _scopes_field("Records that it may write")

    def prepare(self) -> None:
        self.offer_places("where", depth=2, whole=" (every project)")
        offer_owner_only_to_owners(self)
        if not self.visitor.may_anywhere("state.record.write"):
            for name in ("agent", "read_scopes", "write_scopes"):
                del self.fields[name]
            withhold_role(self, "")

    def perform(
        self, where: Place, agent: str = "", read_scopes: str = "", write_scopes: str = "", **values: Any
    ) -> list[Code]:
        preset = _scopes("agent", agent)
        token, secret = tokens.create_api_key(
            self.visitor.access(where.organization),
            project=where.project,
            read_scopes=_scopes("read_scopes", read_scopes) + preset,
            write_scopes=_scopes("write_scopes", write_scopes) + preset,
            **values,
        )
        shown = [Code(f"The key {token.name}", secret, note="Copy it now. It is not stored, and never shows again.")]
        if token.role:
            project = where.project or where.organization.projects.order_by("restricted", "created_at").first()
            shown.append(Code("For orun", connecting.orun(where.organization, project, secret)))
        if token.read_scopes or token.write_scopes:
            shown.append(Code("For agent-coord", connecting.agent_coord(secret)))
        return shown


class Revoke(Operation[Token]):
    label, action, is_dangerous = "Revoke", "organization.api_key.revoke", True

    @classmethod
    def applies_to(cls, target: Token) -> bool:
        return target.state == "live"

    def explanation(self) -> str:
        return f"Whatever uses the key {self.target.name} is refused from its next request. This cannot be undone."

    def perform(self) -> str:
        # A live key may have taken a revoked one's name.
        if not self.target.revoked_at:
            tokens.revoke_api_key(self.access, self.target.name)
        return f"The key {self.target.name} is revoked."


class WarningFilter(Filter):
    title = parameter_name = "warning"
    options = (
        (key_warnings.EXPIRING, f"Expiring within {key_warnings.NOTICE.days} days"),
        (key_warnings.UNUSED, f"Unused for {key_warnings.UNUSED_AFTER.days} days"),
    )

    def narrowed(self, rows: QuerySet[Token], value: str) -> QuerySet[Token]:
        return rows.filter(key_warnings.deserving(value)) if value in dict(self.options) else rows.none()


@admin.register(Token)
class TokenAdmin(TenantAdmin[Token]):
    tab = menu.Tab(menu.TOKENS, 1)
    title, view_action, has_detail = "API keys", "organization.api_key.list", False
    empty_text = "There is no API key yet."
    list_display = ("name", "starts_with", "standing", "reaches", "role", "records", "last_used", "expires")
    list_filter = (OrganizationFilter, ProjectFilter, WarningFilter)
    search_fields, search_help_text = ("name", "hint"), "Name, or how the key starts"
    ordering = (is_set("revoked_at"), "name", "id")
    prefetch = ("organization", "project__organization")
    addition, operations = CreateKey, {"revoke": Revoke}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return key_warnings.with_warning(super().get_queryset(request).filter(kind=TokenKind.API_KEY))

    def home_notices(self, request: HttpRequest) -> list[tuple[str, Any]]:
        keys, found = Visitor.of(request).narrow(Token.objects.all(), self.view_action), []
        for warning, label in WarningFilter.options:
            if count := keys.filter(key_warnings.deserving(warning)).count():
                link = cells.anchor(cells.url_of(Token, warning=warning), cells.counted(count, "API key"))
                found.append(("wary", cells.joined([label, link], ": ")))
        return found

    def get_urls(self) -> list[URLPattern]:
        return [self.route("check/", self.check_scopes, "check"), *super().get_urls()]

    def check_scopes(self, request: HttpRequest) -> HttpResponse:
        """What is wrong with a field as it stands, or nothing."""
        try:
            _scopes("agent" if request.POST.get("name") == "agent" else "scopes", request.POST.get("value", ""))
        except ApiError as refusal:
            return HttpResponse(refusal.message.partition(": ")[2], "text/plain; charset=utf-8")
        return HttpResponse("", "text/plain")

    def starts_with(self, key: Token) -> Any:
        return cells.code(f"{key.hint}…")

    @admin.display(description="State")
    def standing(self, key: Any) -> Any:
        return cells.joined(map(cells.status, [key.state, *key.warning.split()]), " ")

    def reaches(self, key: Token) -> Any:
        return key.project or key.organization

    def records(self, key: Token) -> Any:
        read, write = (
            ", ".join(scope or "everything" for scope in held) for held in (key.read_scopes, key.write_scopes)
        )
        if read == write:
            return read
        return cells.joined([read and f"reads {read}", write and f"writes {write}"], "; ")

    def last_used(self, key: Token) -> Any:
        return key.last_used_at or cells.subtle("never")

    def expires(self, key: Token) -> Any:
        return key.expires_at or cells.subtle("never")
