"""Organizations, projects, storage and an entity's panels. They are here, as they draw on other apps."""

from orunbase.console.admin import entities, organizations, projects, storage

__all__ = ["entities", "organizations", "projects", "storage"]
