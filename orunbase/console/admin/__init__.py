"""Organizations, projects and storage. They are here, as their pages draw on every other app."""

from orunbase.console.admin import organizations, projects, storage

__all__ = ["organizations", "projects", "storage"]
