"""Matching text whatever its case, in any alphabet.

SQLite's LIKE ignores the case of ASCII only, and so does PostgreSQL's in a column that sorts by bytes. So each letter
is spelled out as a class, such as [üÜ], which SQLite's GLOB and PostgreSQL's regular expressions both take.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from django.db.models import BooleanField, F, Func, Q, QuerySet, Subquery, Value
from django.db.models.lookups import IsNull

from orunbase.core import sql

MAX_LETTERS = 300
MAX_WORDS = 20
# Letters whose capital and small forms do not pair up one to one: Turkish, Greek and German have them.
_KINDRED = {letter: kin for kin in ("iIıİ", "σςΣ", "ßẞ") for letter in kin}  # noqa: RUF001


def _either_case(letter: str) -> str:
    cases = {each for each in (letter, letter.lower(), letter.upper(), letter.upper().lower()) if len(each) == 1}
    cases.update(_KINDRED.get(letter, ""))
    if len(cases) > 1:
        return f"[{''.join(sorted(cases))}]"
    return re.escape(letter) if sql.POSTGRES else f"[{letter}]" if letter in "*?[" else letter


def _matching(column: str, text: str, start: str, end: str) -> Q:
    found, text = Q(), text[:MAX_LETTERS]
    # In capitals, ß is SS.
    spellings = {text, re.sub("[ßẞ]", "ss", text), re.sub("[sS]{2}", "ß", text)}
    # An accent may be stored, or typed, as part of its letter or after it.
    for form in sorted({unicodedata.normalize(form, each) for each in spellings for form in ("NFC", "NFD")}):
        pattern = Value(start + "".join(map(_either_case, form)) + end)
        operator = " ~ " if sql.POSTGRES else " GLOB "
        found |= Q(Func(F(column), pattern, function="", arg_joiner=operator, output_field=BooleanField()))
    return found


def holds(column: str, text: str) -> Q:
    return _matching(column, text, *(("", "") if sql.POSTGRES else ("*", "*")))


def equals(column: str, text: str) -> Q:
    return _matching(column, text, *(("^", "$") if sql.POSTGRES else ("", "")))


def has_any(related: QuerySet[Any]) -> Q:
    """Asked row by row. For EXISTS, PostgreSQL may first match the text against the whole of the other table."""
    return Q(IsNull(Subquery(related.values_list(Value(1))[:1]), False))


def words_of(text: str) -> list[str]:
    """A slash parts words too, as lists show names such as acme/shop. So does the … that cuts a name short."""
    return re.sub("[/…]", " ", text).split()[:MAX_WORDS]


def words_in(columns: Iterable[str], text: str) -> Q:
    """Each word is in one of the columns. A column written as "=name" must equal the word."""
    every = Q()
    for word in words_of(text):
        anywhere = Q()
        for column in columns:
            anywhere |= equals(column[1:], word) if column.startswith("=") else holds(column, word)
        every &= anywhere
    return every
