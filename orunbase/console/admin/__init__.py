"""Organizations and projects. They are here, as their pages draw on every other app."""

from orunbase.console.admin import organizations, projects

__all__ = ["organizations", "projects"]
