"""The cases. Each takes a Bench, and adds its figures and verdicts to the report."""
