import pytest
from hypothesis import given
from hypothesis import strategies as st

from state.objects import formats
from tests.objects.helpers import blob, digest_of, tree

pytestmark = pytest.mark.one_database

HEX = b"ab" * 32


def framed(body):
    return b"tree %d\0%b" % (len(body), body)


def test_the_digest_of_a_known_tree():
    content = tree({"a.txt": blob(b"hi\n"), "docs": tree({})})
    assert formats.digest_of(content) == "sha256:118c52407162f0ca6b78e0634484fb5ecd8eed6fe0fb95fd8270ad947e2756cb"


@given(st.dictionaries(st.from_regex(r"[A-Za-z0-9_-][A-Za-z0-9._-]{0,9}", fullmatch=True), st.binary(max_size=3)))
def test_a_tree_gives_its_entries_back_and_no_part_of_it_is_a_tree(bodies):
    content = tree({name: blob(body) for name, body in bodies.items()})
    assert formats.tree_entries(content) == [("blob", name, digest_of(blob(bodies[name]))) for name in sorted(bodies)]
    assert formats.tree_entries(content[:-1]) is None
    assert formats.tree_entries(content + b"\n") is None


@pytest.mark.parametrize(
    "content",
    [
        *(b"", b"tree", b"tree 00\0", b"tree -0\0", b"tree " + b"9" * 5000 + b"\0", b"blob 0\0"),
        *(framed(b"blob %b\0%b" % (name, HEX)) for name in (b"", b".", b"..", b"a/b", b"a b", b"a\n", b"\xc3\xa9")),
        framed(b"blob a\0" + HEX.upper()),
        framed(b"link a\0" + HEX),
        framed(b"blob b\0%bblob a\0%b" % (HEX, HEX)),
        framed(b"blob a\0%bblob a\0%b" % (HEX, HEX)),
    ],
    ids=lambda content: repr(content[:24]),
)
def test_malformed_trees_are_plain_bytes(content):
    assert formats.references(content) == (False, set())


def test_only_json_objects_have_soft_references():
    digest = digest_of(b"")
    text = b'{"logsDigest":"%b"}' % digest.encode()
    assert formats.references(text) == formats.references(blob(text)) == (False, {digest})
    assert formats.references(b"see " + text) == (False, set())
