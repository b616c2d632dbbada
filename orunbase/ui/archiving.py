"""What the pages of projects and of environments share about archiving."""

from typing import Any

from django.db.models import QuerySet

from orunbase.accounts import archiving
from orunbase.accounts.models import Environment, Project
from orunbase.ui import cells
from orunbase.ui.lists import Filter
from orunbase.ui.operations import Operation


def mark(place: Project | Environment) -> Any:
    return place.archived_at and cells.status("archived")


def notice(place: Project | Environment) -> list[tuple[str, Any]]:
    text = f"{place} is archived, so it takes no new runs. All that it holds can still be read."
    return [("wary", text)] if place.archived_at else []


class StatusFilter(Filter):
    title = parameter_name = "status"
    options = (("active", "Active"), ("archived", "Archived"))

    def narrowed(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rows.filter(archived_at__isnull=value != "archived")


class Archive(Operation[Any]):
    label, action, is_dangerous = "Archive", archiving.WRITE, True

    @classmethod
    def applies_to(cls, target: Project | Environment) -> bool:
        return not target.archived_at

    def explanation(self) -> str:
        return (
            f"{self.target} takes no new runs from now on, and those under way can end. "
            "Its runs, secrets and Terraform state stay, and you can restore it."
        )

    def perform(self) -> str:
        archiving.set_archived(self.access, self.target, True)
        return f"{self.target} is archived."


class Restore(Operation[Any]):
    label, action = "Restore", archiving.WRITE

    @classmethod
    def applies_to(cls, target: Project | Environment) -> bool:
        return bool(target.archived_at)

    def explanation(self) -> str:
        return f"{self.target} takes new runs again."

    def perform(self) -> str:
        archiving.set_archived(self.access, self.target, False)
        return f"{self.target} is restored."


OPERATIONS: dict[str, type[Operation[Any]]] = {"archive": Archive, "restore": Restore}
