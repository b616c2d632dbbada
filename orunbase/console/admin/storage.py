from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin, table_of
from orunbase.ui.lists import OrganizationFilter
from orunbase.ui.sections import Facts, Section, Table
from orunbase.ui.visitor import Visitor
from state.gc.models import Storage
from state.gc.operations import Collect, DryRun, Report, in_objects
from state.objects import store
from state.objects.models import Ref
from state.usage import totals

LISTED_REFS = 20


def usage_facts(used: totals.Usage) -> dict[str, str]:
    objects = in_objects(used.objects.count, used.objects.bytes)
    return {
        "Objects": objects,
        "Logs": cells.size(used.logs.bytes),
        "Terraform state": cells.size(used.terraform.bytes),
        "Total": cells.size(used.total_bytes),
    }


@admin.register(Storage)
class StorageAdmin(TenantAdmin[Storage]):
    tab = menu.Tab(menu.STORAGE, 1)
    title, view_action, empty_text = "Storage", store.READ, "There is no project yet."
    list_filter = (OrganizationFilter,)
    search_fields, search_help_text = ("slug", "organization__slug"), "Project"
    ordering, prefetch = ("organization__slug", "slug"), ("organization",)
    operations = {"report": Report, "try": DryRun, "collect": Collect}

    def table(
        self, request: HttpRequest, title: str, rows: Sequence[Storage], empty: str, without: Sequence[str] = ()
    ) -> Table:
        used = totals.by_project(_projects(*rows), lately=True)
        lines: list[list[Any]] = [[row, *usage_facts(used[row.pk]).values()] for row in rows]
        return Table(title, ["Project", *usage_facts(totals.Usage())], lines, empty)

    def home_panels(self, request: HttpRequest) -> list[Section]:
        used = totals.total(Visitor.of(request).projects(self.view_action), lately=True)
        amounts = {"Objects": cells.size(used.objects.bytes), "Logs": cells.size(used.logs.bytes)}
        amounts["Terraform state"] = cells.size(used.terraform.bytes)
        return [Facts("Storage", amounts, buttons=[cells.button(cells.url_of(Storage), "By project")], half=True)]

    def heading(self, row: Storage) -> str:
        return row.full_name

    def detail(self, request: HttpRequest, row: Storage, access: Access) -> list[Section]:
        refs = table_of(request, Ref, "Refs", LISTED_REFS, "project", project=row.pk)
        return [Facts("", usage_facts(totals.total(_projects(row), lately=True))), refs]


def _projects(*rows: Storage) -> QuerySet[Project]:
    return Project.objects.filter(pk__in=[row.pk for row in rows])
