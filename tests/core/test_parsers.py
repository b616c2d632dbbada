"""Every parser that is ours either understands its input or refuses it in its own way. None crashes."""

import io
import json
from contextlib import suppress
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog import manifests, markdown, reading
from catalog.models import Entity
from links import events, remotes
from orunbase.accounts import record_scopes, slugs
from orunbase.api import paging
from orunbase.core import keyset
from orunbase.core.errors import ApiError
from orunbase.core.jsontext import parse_json
from state.objects import formats
from state.records import transfer
from state.records.models import Record
from state.runs import plans
from state.runs.models import Run
from state.secrets import references
from state.tfstate import comparing, documents, structure
from tests.catalog.helpers import component, doc
from tests.console.helpers import Person, url_of
from tests.links import github
from tests.objects.helpers import blob, tree
from tests.records.helpers import Agent
from tests.tfstate.backend import document, lock_json

ODD_TEXT = st.text(st.characters() | st.sampled_from('\0\ud800\udfff"\\/:@|%. \n[]{}٣9'), max_size=12)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**30) | st.floats() | ODD_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ODD_TEXT, inner, max_size=3),
    max_leaves=5,
)


@st.composite
def spliced(draw, valid):
    """A valid text with a stretch of it replaced, which reaches deeper than noise does."""
    start = draw(st.integers(0, len(valid)))
    return valid[:start] + draw(ODD_TEXT) + valid[start + draw(st.integers(0, 8)) :]


@st.composite
def altered(draw, valid):
    """A valid JSON value with any one part replaced."""
    if not (valid and isinstance(valid, dict | list)) or not draw(st.integers(0, 4)):
        return draw(ANY_JSON)
    changed, key = valid.copy(), draw(st.sampled_from(list(valid) if isinstance(valid, dict) else range(len(valid))))
    changed[key] = draw(altered(valid[key]))
    return changed


def as_text(valid):
    return altered(valid).map(json.dumps) | spliced(json.dumps(valid))


def as_bytes(texts):
    return texts.map(lambda text: text.encode(errors="surrogatepass"))


MANIFEST = component(
    "api",
    metadata={"description": "x", "tags": ["a"], "links": [{"url": "https://example.com", "title": "x"}]},
    ownership={"owner": "group:a"},
    relations=[{"type": "dependsOn", "to": "default/shop/db", "toKind": "Component"}],
    docs={"overview": doc("text", size=4), "pages": [doc("more", key="more", title="More")]},
)
STATE = document(1, oven={"heat": [1, {"unit": "C"}]})
PLAN = [{"jobId": "a.b.c", "component": "a"}, {"jobId": "d", "deps": ["a.b.c"]}]
RECORD = {
    "path": "claims/acme/shop/7.json",
    "version": 1,
    "updated_by": "a",
    "data": {"agent_id": "a", "status": "active"},
}
HEARTBEAT = {"agent_id": "a", "updated_at": "2026-06-20T12:00:00Z", "expires_at": "2026-06-20T12:15:00Z"}

compare_with_state = partial(comparing.compare, STATE, with_values=True)

# Its input, the parser, and what it may raise besides ApiError.
PARSERS = {
    "JSON body": (as_bytes(as_text(PLAN)), parse_json, ValueError),
    "number": (spliced("100"), lambda text: paging.whole_number("limit", text, default=0)),
    "slug": (spliced("my-shop"), lambda text: slugs.checked_slug(slugs.derive(slugs.checked_name(text)))),
    "scope": (spliced("archive/claims/acme/shop/7.json"), lambda text: record_scopes.checked("scopes", [text])),
    "agent preset": (spliced("acme/shop"), record_scopes.for_agent),
    "remote URL": (spliced("ssh://git:pw@git.example.com:2222/a/b%20c.git"), remotes.normalise),
    "scp remote": (spliced("git@ssh.dev.azure.com:v3/o/p/r"), remotes.normalise),
    "secret reference": (spliced("secret://acme/shop/staging/KEY@2"), references.parse),
    "plan": (altered(PLAN), plans.checked_jobs),
    "tree": (as_bytes(spliced(tree({"a": blob(b""), "b": tree({})}).decode())), formats.references),
    "Terraform state": (as_bytes(as_text(json.loads(STATE))), documents.summarize),
    "Terraform lock": (as_bytes(as_text(json.loads(lock_json()))), documents.parse_lock),
    "Terraform comparison": (as_bytes(as_text(json.loads(STATE))), compare_with_state, structure.Unreadable),
    "manifest": (as_bytes(as_text(MANIFEST)), partial(manifests.parse, is_component=True), manifests.Unusable),
    "push": (altered(github.push()), partial(events.trigger_of, "push")),
    "pull request": (altered(github.pull_request("closed")), partial(events.trigger_of, "pull_request")),
    "Markdown": (spliced("# A\n\n[b](https://c) ![d](e) <f>\n\n| g |\n|---|\n| h |\n"), markdown.to_html),
}


@pytest.mark.slow
@pytest.mark.one_database
@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=200)
@given(st.data())
def test_no_input_crashes_a_parser(name, data):
    inputs, parse, *refusals = PARSERS[name]
    with suppress(ApiError, *refusals):
        parse(data.draw(inputs))


@given(text=as_text(RECORD) | as_text({"entries": [RECORD]}))
def test_no_file_crashes_an_import(acme, text):
    # A file is decoded before it is parsed, so it cannot hold a bare surrogate.
    with suppress(ApiError):
        transfer.import_lines(acme.access, io.StringIO(text.encode(errors="replace").decode()))


@given(cursor=spliced("2026-06-20T12:00:00.000Z|17") | spliced(f"2026-06-20T12:00:00.000Z|{keyset.encoded('abcd')}"))
def test_no_cursor_crashes_a_list(db, cursor):
    query = {"cursor": cursor.encode(errors="replace").decode()}
    with suppress(ApiError):
        paging.in_order(query, Entity.objects.all(), reading.ENTITY_ORDER, time="scope.head.advanced_at")
    with suppress(ApiError):
        paging.newest_first(query, Run.objects.all())


def test_no_record_crashes_the_board(acme):
    agent, admin = Agent(acme), Person(acme.member("admin"))

    @given(altered(RECORD["data"]), altered(HEARTBEAT))
    def draw_board(claim, heartbeat):
        Record.objects.all().delete()
        agent.put(RECORD["path"], claim)
        agent.put("heartbeats/a.json", heartbeat)
        assert "Active claims" in admin.get(url_of(Record, "board")).text

    draw_board()
