"""The sidebar, and the tabs between the lists that share one of its entries."""

from typing import Any, NamedTuple

from django.apps import apps
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse


class Link(NamedTuple):
    label: str
    url: str
    is_current: bool
    icon: str = ""


# Label, icon, and the models whose lists are its tabs. "model:page" is another page of that model's admin.
_ENTRIES = (
    ("Activity", "play_circle", "runs.Run runs.Job accounts.AuditEntry"),
    ("Terraform", "deployed_code", "tfstate.State"),
    ("Secrets", "lock", "secrets.Secret"),
    ("Catalog", "menu_book", "catalog.Entity catalog.Head"),
    ("Records", "description", "records.Record records.Record:board"),
    ("Storage", "database", "gc.Storage objects.Ref runs.Memo"),
    ("Links", "link", "links.Link links.Trigger"),
    ("Tokens", "key", "accounts.Token accounts.Login"),
    (
        "Organizations",
        "groups",
        "accounts.Organization accounts.Project accounts.Membership accounts.Invitation accounts.User",
    ),
)


def _tabs(request: HttpRequest, names: str, here: str) -> tuple[list[Link], bool]:
    """The ones that the visitor may see, and whether the page that they are on belongs to one."""
    tabs, is_inside = [], False
    for name in names.split():
        label, _, page = name.partition(":")
        model_admin: Any = admin.site.get_model_admin(apps.get_model(label))
        prefix = f"{label.lower().replace('.', '_')}_"
        if model_admin.has_view_permission(request):
            route = prefix + (page or "changelist")
            if model_admin.has_tab:
                tabs.append(Link(page.title() or model_admin.title, reverse(f"admin:{route}"), route == here))
            is_inside |= here.startswith(prefix)
    return tabs, is_inside


def menus(request: HttpRequest) -> dict[str, list[Link]]:
    if not request.user.is_authenticated:
        return {}
    here = (request.resolver_match and request.resolver_match.url_name) or ""
    sidebar, shown_tabs = [Link("Home", reverse("admin:index"), here == "index", "home")], []
    for label, icon, names in _ENTRIES:
        tabs, is_inside = _tabs(request, names, here)
        if tabs:
            sidebar.append(Link(label, tabs[0].url, is_inside, icon))
        if len(tabs) > 1 and any(tab.is_current for tab in tabs):
            shown_tabs = tabs
    sidebar.append(Link("Connect", reverse("admin:connect"), here == "connect", "terminal"))
    return {"sidebar": sidebar, "tabs": shown_tabs}
