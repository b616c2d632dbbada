from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from catalog import entity_page, filters, heads, owners, reading, search_keys
from catalog.models import Entity, Head
from orunbase.accounts.access import Access
from orunbase.core import search
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin
from orunbase.ui.lists import Filter, OrganizationFilter, ProjectFilter, filter_by
from orunbase.ui.sections import Facts, Section, Table

MENU_ENTRY = menu.Entry(40, "Catalog", "menu_book")
READ = "catalog.read"
NOTHING_PUSHED = "Nothing has been pushed. Run `orun catalog push` in a linked repository."


class KindFilter(Filter):
    title = parameter_name = "kind"

    def narrowed(self, rows: QuerySet[Entity], value: str) -> QuerySet[Entity]:
        return rows.filter(kind_key=search_keys.kind_key(value))


class OwnerFilter(Filter):
    title = parameter_name = "owner"

    def narrowed(self, rows: QuerySet[Entity], value: str) -> QuerySet[Entity]:
        return owners.owned_by(rows, value, or_by_a_part=True)


@admin.register(Entity)
class EntityAdmin(TenantAdmin[Entity]):
    tab = menu.Tab(MENU_ENTRY, 1)
    title, view_action, empty_text = "Catalog", READ, NOTHING_PUSHED
    list_display = ("entity", "kind", "owner", "lifecycle", "project", "environment", "about")
    list_filter = (OrganizationFilter, ProjectFilter, KindFilter, OwnerFilter, filter_by("environment"))
    search_fields, search_help_text = ("search_text",), "Name, ref, owner or description"
    ordering, prefetch = ("organization_id", *reading.ENTITY_ORDER), ("organization", "project__organization")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Entity], search_term: str
    ) -> tuple[QuerySet[Entity], bool]:
        for word in search_term.split()[: search.MAX_WORDS]:
            shown = search.holds("display_name", word) | search.holds("description", word)
            queryset = queryset.filter(filters.holding(word) | shown | search.holds("owner", word))
        return queryset, False

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        """By its lasting key, or by the row number that older links hold."""
        try:
            return self.get_queryset(request).filter(Entity.with_key(object_id)).first()
        except ValueError:
            return super().get_object(request, object_id)

    def search_hits(self, request: HttpRequest, text: str) -> list[Table]:
        return [self.listed_hits(request, text, "Catalog", "lifecycle")]

    def entity(self, entity: Entity) -> Any:
        return cells.link(entity, entity.title)

    def about(self, entity: Entity) -> Any:
        return cells.subtle(cells.clipped(entity.description, 90))

    def heading(self, row: Entity) -> str:
        return row.title

    def detail(self, request: HttpRequest, row: Entity, access: Access) -> list[Section]:
        return entity_page.sections(request, row, access)


@admin.register(Head)
class HeadAdmin(TenantAdmin[Head]):
    tab = menu.Tab(MENU_ENTRY, 2)
    title, view_action, organization_path, empty_text = "Pushes", READ, "project__organization", NOTHING_PUSHED
    list_display = ("snapshot", "project", "environment", "revision", "entities", "left_out", "by", "pushed")
    list_filter = (OrganizationFilter, ProjectFilter, filter_by("environment"))
    ordering, prefetch = ("-id",), ("project__organization", "current_in")

    def snapshot(self, head: Head) -> Any:
        is_current = hasattr(head, "current_in")
        return cells.joined([cells.link(head, cells.short(head.digest)), is_current and cells.status("current")], " ")

    def revision(self, head: Head) -> Any:
        return cells.short(head.commit, 7)

    def entities(self, head: Head) -> int:
        return head.entity_count

    def left_out(self, head: Head) -> Any:
        counts = {"file": head.skipped_count, "doc": head.skipped_doc_count}
        marks = [cells.status("skipped", cells.counted(count, noun)) for noun, count in counts.items() if count]
        return cells.joined([*marks, head.skipped_doc_count is None and cells.link(head, "Check its docs")], " ")

    def by(self, head: Head) -> str:
        return head.advancer_name

    def pushed(self, head: Head) -> Any:
        return head.advanced_at

    def heading(self, row: Head) -> str:
        return f"Push to {row.project}"

    def detail(self, request: HttpRequest, row: Head, access: Access) -> list[Section]:
        heads.count_skipped_docs(row)
        skipped = [[cells.code(each["path"]), None, each["reason"]] for each in row.skipped]
        skipped += ([cells.code(each["path"]), each["entityRef"], each["reason"]] for each in row.skipped_docs or ())
        total = row.skipped_count + (row.skipped_doc_count or 0)
        note = f"The first {len(skipped)} of {total:,}." * (total > len(skipped))
        table = Table("What it skipped", ["File", "Doc of", "Why"], skipped, "Nothing. Every file was read.", note=note)
        return [Facts("", self.columns_of(row)), table]
