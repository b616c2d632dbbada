from state.runs.admin import jobs, memos, runs

__all__ = ["jobs", "memos", "runs"]
