"""Statements that are sent together, and writes that are deferred."""

from contextlib import suppress

import pytest
from django.db import IntegrityError, transaction

from orunbase.accounts.models import Organization
from orunbase.core import sql
from tests.factories import OrganizationFactory

pytestmark = pytest.mark.django_db(transaction=True)


def renaming(name):
    return "UPDATE accounts_organization SET name = %s", (name,)


@pytest.fixture(autouse=True)
def _organization():
    OrganizationFactory(name="old")


def name():
    return Organization.objects.get().name


def test_a_deferred_write_is_seen_by_the_orm_by_plain_sql_and_after_the_commit():
    with transaction.atomic():
        sql.defer(renaming("first"))
        assert name() == "first"
        sql.defer(renaming("second"))
        assert sql.rows("SELECT name FROM accounts_organization") == [("second",)]
        sql.defer(renaming("third"))
    assert name() == "third"


def test_a_deferred_write_goes_with_the_block_that_is_rolled_back():
    with suppress(KeyError), transaction.atomic():
        sql.defer(renaming("lost"))
        raise KeyError
    with transaction.atomic():
        assert name() == "old"
        sql.defer(renaming("kept"))
        with suppress(KeyError), transaction.atomic():
            sql.defer(renaming("lost"))
            raise KeyError
    assert name() == "kept"


def test_a_failure_among_statements_undoes_them_all_and_those_after_it_work_later():
    after_it = ("SELECT length(name) + %s FROM accounts_organization", (1,))
    with pytest.raises(IntegrityError), transaction.atomic():
        sql.rows_of_each([renaming("lost"), renaming(None), after_it])
    assert sql.rows_of_each([after_it]) == [[(len("old") + 1,)]]


def test_more_than_one_round_trip_takes_comes_back_in_order():
    texts = [f"{number}" * 3000 for number in range(40)] + ["x" * 3_000_000]
    assert sql.rows_of_each([("SELECT CAST(%s AS text)", (text,)) for text in texts]) == [[(text,)] for text in texts]
