"""Outlining and searching a log, as the job's page asks for them."""

import random
from itertools import pairwise

import pytest

from state.runs import log_scans, log_windows
from state.runs.models import Job
from tests.console.helpers import url_of
from tests.runs.helpers import start_run


@pytest.fixture
def run(acme):
    run = start_run(acme.state, {"a": []})
    run.claim("a")
    return run


@pytest.fixture
def small_scans(monkeypatch):
    monkeypatch.setattr(log_windows, "WINDOW_BYTES", 40)
    for name, value in {"OUTLINE_BYTES": 100, "SEARCH_BYTES": 70, "SCAN_CHUNKS": 6}.items():
        monkeypatch.setattr(log_scans, name, value)


def scans(person, page, **query):
    found, job = [{"end": 0, "has_more": True}], Job.objects.get()
    while found[-1]["has_more"]:
        found.append(person.get(url_of(job, page, after=found[-1]["end"], **query)).response.json())
    return found[1:]


def blocks(person, **query):
    return [block for scan in scans(person, "outline", **query) for block in scan["blocks"]]


def lines_with(person, words, **query):
    found, line = [], 1
    for scan in scans(person, "search", q=words, **query):
        found += [line + before for before, _ in scan["hits"]]
        line += scan["lines"]
    return found


def test_a_step_begins_where_an_append_opens_with_its_heading(run, owner):
    for text in (
        "before\n",
        "=== set up ===\none\n=== echoed ===\n",
        "",
        "two",
        "=== <b>é\ud800 ===\n",
        "===== x =====\n",
    ):
        run.append("a", text)
    assert [
        (each["step"], each["start"], each["end"], each["lines"], each["ends_a_line"]) for each in blocks(owner)
    ] == [
        (None, 0, 1, 1, True),
        ("set up", 1, 4, 3, False),
        ("<b>é\ud800", 4, 6, 2, True),
    ]


def test_a_search_reads_text_as_it_is_shown(run, owner):
    lines = [
        "\x1b[31mErr\x1b[1mor\x1b[0m: x error",
        "\x1b]0;error\x07fine",
        "a.*[b\0\ud800 ÉCLAIR",
        "err",
        "or",
        "e\x07rror",
    ]
    run.append("a", "\r\n".join(lines))
    expected = {"error": [1, 6], "OR: X": [1], ".*[": [3], "éclair": [3], "31m": [], "e.r": []}
    assert {words: lines_with(owner, words) for words in expected} == expected
    too_long = owner.get(url_of(Job.objects.get(), "search", q="x" * 201), 400)
    assert "at most 200 characters" in too_long.text


@pytest.mark.parametrize("seed", range(3))
def test_it_does_not_matter_where_appends_and_scans_end(run, owner, small_scans, seed):
    chance = random.Random(seed)
    words = ["needle", "nee\x1b[1mdle", "need", "dle ", "é🍞", "\n", "\n", " "]
    text = "".join(chance.choices(words, k=200))
    cuts = [0, *sorted(chance.sample(range(len(text)), 25)), len(text)]
    for start, end in pairwise(cuts):
        run.append("a", text[start:end])
    shown = text.replace("\x1b[1m", "").split("\n")
    assert lines_with(owner, "needle") == [number for number, line in enumerate(shown, 1) if "needle" in line]
    job, outline = Job.objects.get(), blocks(owner)
    texts = [owner.get(url_of(job, "text", after=each["start"], before=each["end"])) for each in outline]
    texts = [each.response.json()["text"] for each in texts]
    assert "".join(texts) == text
    assert [(each["lines"], each["size"]) for each in outline] == [(t.count("\n"), len(t.encode())) for t in texts]


def test_a_scan_is_bounded_and_keeps_to_its_attempt(run, owner, small_scans, monkeypatch):
    for _ in range(8):
        run.append("a", "first\n")
    run.complete("a", outcome="failed")
    run.claim("a", retry=True)
    for _ in range(4):
        run.append("a", "second\n" * 10)
    assert [(scan["end"], scan["is_over"]) for scan in scans(owner, "outline", attempt=1)] == [(6, True), (8, True)]
    assert [(scan["end"], len(scan["blocks"])) for scan in scans(owner, "outline")] == [(6, 0), (10, 2), (12, 2)]
    assert (lines_with(owner, "s", attempt=1), lines_with(owner, "first")) == (list(range(1, 9)), [])
    monkeypatch.setattr(log_scans, "MAX_HITS", 3)
    assert [len(scan["hits"]) for scan in scans(owner, "search", q="second")] == [0, 3, 3, 3, 3]
    assert owner.get(url_of(Job.objects.get(), "outline", after=99)).response.json()["blocks"] == []
