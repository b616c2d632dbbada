import pytest

from orunbase.core import sql


@pytest.mark.django_db
@pytest.mark.parametrize("values", [[], [2], [1, 2], [2, 70_000, 2**40]])
def test_any_number_of_values_is_a_condition_and_a_table(values):
    table, listed = sql.table_of(values, "bigint")
    assert sql.rows(f"SELECT value FROM {table}", listed) == [(value,) for value in values]
    among, parameter = sql.among(values)
    assert sql.rows(f"SELECT 1 WHERE 2 {among}", parameter) == ([(1,)] if values else [])
