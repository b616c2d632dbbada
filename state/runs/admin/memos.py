import re
from collections.abc import Callable, Sequence
from typing import Any

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponseBase

from links.providers import Repository
from orunbase.ui import cells, menu
from orunbase.ui.admins import TenantAdmin
from orunbase.ui.lists import OrganizationFilter, ProjectFilter
from orunbase.ui.operations import Operation
from orunbase.ui.sections import Table
from orunbase.ui.submissions import Done
from state.runs import memos
from state.runs.admin import makers, origins
from state.runs.admin.runs import READ
from state.runs.models import Memo


class Clear(Operation[Memo]):
    label, action = "Clear", memos.CLEAR

    def explanation(self) -> str:
        return f"The next run with these inputs runs {self.target.job_name} again."

    def perform(self) -> str:
        memos.clear(self.access, self.target.project, self.target.input_hash)
        return "The result is forgotten."


@admin.register(Memo)
class MemoAdmin(TenantAdmin[Memo]):
    tab = menu.Tab(menu.STORAGE, 3)
    title, view_action, organization_path = "Memoized results", READ, "project__organization"
    empty_text, has_detail = "None yet. A hermetic job leaves one when it succeeds.", False
    list_display = ("job_name", "project", "made_by", "commit", "log", "inputs", "result", "stored")
    list_filter = (OrganizationFilter, ProjectFilter)
    search_fields, search_help_text = ("job_name", "input_hash", "result_digest"), "Job id or hash"
    ordering, prefetch = ("-id",), ("project__organization",)
    operations = {"delete": Clear}

    def _on_row(self, view: Callable[..., HttpResponseBase], request: HttpRequest, object_id: str) -> HttpResponseBase:
        """An entry that is gone has been cleared, perhaps from another tab, which is what the person wants."""
        try:
            return super()._on_row(view, request, object_id)
        except Http404:
            if re.fullmatch("[0-9]{1,18}", object_id) and not Memo.objects.filter(pk=int(object_id)).exists():
                return Done(cells.url_of(Memo), "The result is already forgotten.")
            raise

    def table(
        self, request: HttpRequest, title: str, rows: Sequence[Memo], empty: str, without: Sequence[str] = ()
    ) -> Table:
        jobs, repositories = makers.of_entries(rows), Repository.of_projects({memo.project_id for memo in rows})
        for memo in rows:
            vars(memo).update(maker=jobs[memo.pk], repository=repositories[memo.project_id])
        return super().table(request, title, rows, empty, without)

    def made_by(self, memo: Any) -> Any:
        return origins.link(memo.maker.run) if memo.maker else memo.maker_key and cells.subtle(makers.REMOVED)

    def commit(self, memo: Any) -> Any:
        return makers.commit_of(memo, memo.maker, memo.repository)

    def log(self, memo: Any) -> Any:
        return memo.maker and cells.link(memo.maker, cells.size(memo.maker.log_bytes))

    def inputs(self, memo: Memo) -> Any:
        return cells.short(memo.input_hash)

    def result(self, memo: Memo) -> Any:
        return cells.short(memo.result_digest)

    def stored(self, memo: Memo) -> Any:
        return memo.created_at
