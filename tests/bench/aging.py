"""Giving an installation a past, by copying its rows inside the database.

It follows Django's models and names no table, so a new table or column that runs fill is copied too.
"""

from django.apps import apps
from django.db import connection, models, transaction

from orunbase.accounts.models import Project
from orunbase.core import sql
from orunbase.server.backups import tables
from state.insights import counting
from state.runs.models import Job, Run
from tests.bench.bulk import analyze
from tests.bench.team import MARK

UNDECLARED_KEYS = {"run_key": Run, "maker_key": Job}
TOTALS = "insights"  # an app whose rows are sums, so they are worked out from the copies
COPIES_PER_COMMIT = 25
QUICKLY = {
    "postgresql": ("SET session_replication_role = replica", "SET synchronous_commit = off"),
    "sqlite": (
        *("PRAGMA foreign_keys = off", "PRAGMA synchronous = off"),
        *("PRAGMA journal_mode = off", "PRAGMA cache_size = -1000000"),
    ),
}


def row_counts():
    every = (model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy)
    return {model._meta.label: model._base_manager.count() for model in every if model._meta.managed}


def _earlier(column, seconds):
    if sql.POSTGRES:
        return f"{column} - {seconds} * interval '1 second'"
    return f"datetime(substr({column}, 1, 19), '-{seconds} seconds') || substr({column}, 20)"


class Copier:
    """Its statements have gaps for a copy's number, its age in seconds, and the digits that stand for the mark."""

    def __init__(self, model, copied):
        self.model, self.table, self._copied = model, model._meta.db_table, copied
        self.columns = {connection.ops.quote_name(field.column): field for field in tables.columns(model)}
        sql.execute(f"CREATE TEMPORARY TABLE model_{self.table} AS SELECT * FROM {self.table}")
        values = ", ".join(self._value(*pair) for pair in self.columns.items())
        self.insert = f"INSERT INTO {self.table} ({', '.join(self.columns)}) SELECT {values} FROM model_{self.table}"

    def _value(self, column, field):
        key = UNDECLARED_KEYS[field.name]._meta.pk if field.name in UNDECLARED_KEYS else field
        while key.is_relation:
            key = key.target_field
        if key.unique and key.model in self._copied:
            if isinstance(key, models.IntegerField):
                return f"{column} + {{number}} * {tables.last_id(key.model)}"
            return f"substr({column}, 1, length({column}) - {len(MARK)}) || '{{digits}}'"
        if isinstance(field, models.DateTimeField):
            return _earlier(column, "{age}")
        text = f"CAST({column} AS text)"
        if not isinstance(field, models.BinaryField) and sql.row(
            f"SELECT 1 FROM {self.table} WHERE {text} LIKE %s", f"%{MARK}%"
        ):
            return f"CAST(replace({text}, '{MARK}', '{{digits}}') AS {field.db_type(connection).split(' COLLATE')[0]})"
        return column

    def backdate_models(self, seconds):
        times = [column for column, field in self.columns.items() if isinstance(field, models.DateTimeField)]
        if times:
            sql.execute(f"UPDATE {self.table} SET {', '.join(f'{each} = {_earlier(each, seconds)}' for each in times)}")


def fill(counts_before, copies, days):
    """Copy every table that has grown since those counts, so that its rows spread evenly over these days."""
    counts = row_counts()
    grown = [apps.get_model(label) for label, count in counts.items() if count > counts_before[label] > 0]
    grown = [model for model in grown if model._meta.app_label != TOTALS]
    for setting in QUICKLY[connection.vendor]:
        sql.execute(setting)
    copiers, step = [Copier(model, grown) for model in grown], days * 86400 / (copies + 1)
    with transaction.atomic():
        for copier in copiers:
            copier.backdate_models(days * 86400)
    for first in range(1, copies + 1, COPIES_PER_COMMIT):
        with transaction.atomic():
            for number in range(first, min(first + COPIES_PER_COMMIT, copies + 1)):
                # Scattered, as run ids and commits are hashes.
                gaps = {
                    "number": number,
                    "age": round((copies + 1 - number) * step),
                    "digits": f"{number * 61_803_399 % 10**8:08}",
                }
                for copier in copiers:
                    sql.execute(copier.insert.format(**gaps))
    with transaction.atomic():
        for model in grown:
            if last := tables.last_id(model):
                tables.continue_after(model, last)
    analyze()
    for project in Project.objects.all():
        counting.count_afresh(project)
    analyze()
    sql.execute("CHECKPOINT" if sql.POSTGRES else "PRAGMA journal_mode = wal")
    return {model._meta.db_table: counts[model._meta.label] * (copies + 1) for model in grown}
