import pytest
from hypothesis import given
from hypothesis import strategies as st

from state.secrets.references import Reference, parse

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("KEY", Reference("KEY")),
        ("acme/a.b-c@12", Reference("a.b-c", 12, "acme")),
        ("acme/shop/prod/KEY", Reference("KEY", None, "acme", "shop", "prod")),
        ("component:c/env:e/KEY", Reference("KEY", environment="e", component="c")),
        ("acme/env:e/component:c/project:p/KEY@1", Reference("KEY", 1, "acme", "p", "e", "c")),
    ],
)
def test_valid(text, expected):
    assert parse(f"secret://{text}") == expected


@pytest.mark.parametrize(
    "text",
    [
        *("", "1KEY", "KEY\n", "KEY@0", "KEY@1234567890", "K" * 129, "/KEY", "a/b/KEY", "a/b/c/d/KEY"),
        *("a/b/env:e/KEY", "env:e/acme/KEY", "env:e/env:e/KEY", "team:t/KEY", "env:/KEY", "env:a:b/KEY", "-a/KEY"),
    ],
)
def test_invalid(text):
    assert parse(f"secret://{text}") is None


@given(st.lists(st.sampled_from(["a", "K", "/", ":", "@", "1", "env:", "project:", "\0", "\ud800"])).map("".join))
def test_whatever_parses_ends_in_its_key(text):
    if reference := parse(f"secret://{text}"):
        assert text.rpartition("/")[2] == reference.key + (f"@{reference.version}" if reference.version else "")
