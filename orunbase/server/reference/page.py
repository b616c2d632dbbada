"""The API reference, which needs no sign-in: a list of the routes, and a page for each."""

from itertools import groupby
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html

from orunbase.accounts.models import Organization, Token
from orunbase.console import connect_page
from orunbase.core import search
from orunbase.server.reference import examples, routes, variables
from orunbase.server.reference.routes import Field, Route
from orunbase.ui import cells
from orunbase.ui.sections import Code, Drawn, Section, Table
from orunbase.ui.site import console_page, render
from orunbase.ui.visitor import Visitor
from orunbase.workspaces import connecting

TITLE = "API reference"
TOKEN_NOTE = cells.prose(
    "An admin makes an API key under Tokens in the console, or on the server with `orunbase token create ORG NAME`. "
    "To act as yourself instead, run `orun auth login`, and `orun auth token` prints a token that lasts 15 minutes. "
    "Every example uses these variables."
)


def _link(route: Route) -> Any:
    return cells.anchor(reverse("api-reference", query={"route": route.name}), cells.prose(route.summary))


def _getting_a_token(request: HttpRequest) -> Code:
    is_known = request.user.is_authenticated
    project = connect_page.usual_project(request) if is_known else None
    lines = connecting.orun(project.organization if project else Organization(slug="ORG"), project, "YOUR_API_KEY")
    may_mint = not is_known or Visitor.of(request).may_anywhere("organization.api_key.create")
    buttons = [cells.button(cells.url_of(Token, "add"), "Create an API key")] * may_mint
    return Code("Where a token comes from", lines, note=TOKEN_NOTE, buttons=buttons)


def _listed(title: str, found: list[Route]) -> Drawn:
    def short(path: str) -> str:
        return path.replace("/v1/organizations/{org}/", "…/").replace("…/projects/{project}/", "…/{project}/")

    lines = [{"method": route.method, "link": _link(route), "path": short(route.path)} for route in found]
    return Drawn(title, "reference/routes.html", {"routes": lines})


def _index(request: HttpRequest) -> HttpResponse:
    text = request.GET.get("q", "").strip()[: search.MAX_LETTERS]
    named, others = routes.matching(text)
    groups = [_listed(tag, list(found)) for tag, found in groupby(named, lambda route: route.tag)]
    groups += [_listed("Found in their fields", others)] * bool(others)
    sections: list[Section] = [*groups] if text else [_getting_a_token(request), *groups]
    buttons = [cells.button("/v1/openapi.json", "OpenAPI document")]
    context: dict[str, Any] = {"text": text, "groups": groups, "count": len(named) + len(others), "buttons": buttons}
    return render(request, "reference/index.html", title=TITLE, sections=sections, remark=routes.remark(), **context)


def _source(route: Route, variable: str) -> list[Any]:
    about, name = variables.SOURCES[variable]
    # Secrets and webhooks have a list at each level, whose name ends as the route's does.
    source = routes.by_name().get(name) or routes.by_name().get(f"{name}_{route.name.rpartition('_')[2]}")
    return [cells.code(variable), cells.prose(about), source and _link(source)]


def _table(title: str, fields: list[Field]) -> list[Table]:
    rows = [
        [
            cells.joined([cells.code(each.name), not each.is_required and cells.subtle("optional")], " "),
            cells.lines([each.kind, each.about and cells.subtle(cells.prose(each.about))]),
        ]
        for each in fields
    ]
    return [Table(title, ["Name", "Holds"], rows)] if rows else []


def _replies(route: Route) -> list[Table]:
    """Statuses with the same content share a table."""
    tables = []
    for content, alike in groupby(route.replies.items(), lambda reply: reply[1]):
        title = f"Reply {' or '.join(status for status, _ in alike)}"
        plain = f"A body of {' or '.join(content)}." if content else "It has no body."
        tables += _table(title, routes.fields_of(content)) or [Table(title, [], [], plain)]
    return tables


def _one(request: HttpRequest, route: Route) -> HttpResponse:
    command = examples.command(route)
    needed = [_source(route, name) for name in examples.variables_in(command) if name not in variables.COMMON]
    address = format_html('<span class="ob-method {0}">{0}</span> <code>{1}</code>', route.method, route.path)
    lead = cells.lines([address, cells.prose(route.operation.get("description", ""))])
    sections = [
        Code("Example", command),
        *[Table("Set these first", ["Variable", "Holds", "From"], needed)] * bool(needed),
        *_table("Query", route.parameters("query")),
        *_table("Headers", route.parameters("header")),
        *_table("Body", routes.fields_of(route.body)),
        *_replies(route),
        *_table("A refusal", routes.fields_of(route.operation["responses"]["4XX"].get("content", {}))),
        _getting_a_token(request),
    ]
    index = reverse("api-reference")
    crumbs = [cells.anchor(index, TITLE), route.tag]
    title = route.summary.replace("`", "")
    return render(request, "reference/route.html", title=title, crumbs=crumbs, lead=lead, sections=sections)


@console_page
def respond(request: HttpRequest) -> HttpResponse:
    if "route" not in request.GET:
        return _index(request)
    if route := routes.by_name().get(request.GET["route"]):
        return _one(request, route)
    raise Http404
