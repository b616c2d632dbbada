"""How much work a call gives SQLite, which can count its own steps."""

import pytest
from django.db import connection

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL counts no steps")


def steps_of(work):
    taken = []
    connection.connection.set_progress_handler(lambda: taken.append(1), 1)
    try:
        work()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(taken)
