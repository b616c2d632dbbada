from state.insights.admin import page, verdicts

__all__ = ["page", "verdicts"]
