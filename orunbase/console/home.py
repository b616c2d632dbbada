"""The first page, and the others that belong to no model."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import path

from orunbase.console import checklist, connect_page, search_page
from orunbase.ui import menu
from orunbase.ui.sections import Table, notices
from orunbase.ui.site import ConsoleSite, render
from orunbase.ui.visitor import Visitor
from state.runs.models import Run


class HomeSite(ConsoleSite):
    def get_urls(self) -> list[Any]:
        pages = {"connect": connect_page.respond, "search": search_page.respond}
        own = [path(f"{name}/", self.admin_view(view), name=name) for name, view in pages.items()]
        return [*own, *super().get_urls()]

    def index(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        visitor = Visitor.of(request)
        admins = menu.visible_admins(request)
        warnings = notices([notice for each in admins for notice in each.home_notices(request)])
        steps = checklist.sections(visitor)
        panels = [panel for each in admins for panel in each.home_panels(request)]
        if not visitor.narrow(Run.objects.all(), connect_page.READ).exists():
            # A team may keep only Terraform state here, so a panel that lists something stays.
            panels = [panel for panel in panels if isinstance(panel, Table) and panel.rows]
            panels += [] if steps else connect_page.sections(request)
        return render(request, "console/page.html", title="Home", sections=[*warnings, *steps, *panels], is_live=True)
