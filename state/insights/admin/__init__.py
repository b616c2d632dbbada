from state.insights.admin import page

__all__ = ["page"]
