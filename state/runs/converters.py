"""Importing this registers `<run:run_id>`, which takes a run's id or its `--exec-id`, and gives the id."""

from django.urls import register_converter
from django.urls.converters import StringConverter

from orunbase.core.run_ids import RUN_ID, run_id_for


class RunName(StringConverter):
    def to_python(self, value: str) -> str:
        return value if RUN_ID.fullmatch(value) else run_id_for(value)


register_converter(RunName, "run")
